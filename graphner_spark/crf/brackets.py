"""The bracket filter: a mention with unbalanced brackets is nearly always wrong."""

import numpy as np

from graphner_spark.compiled import Array, kernel
from graphner_spark.crf.labels import Spans
from graphner_spark.text import Tokens

_DEPTH = np.zeros(129, np.int8)
_DEPTH[[ord(bracket) for bracket in "([{"]], _DEPTH[[ord(bracket) for bracket in ")]}"]] = 1, -1


def balanced(tokens: Tokens, spans: Spans) -> Array:
    """[spans] whether each closes the brackets it opens, and no others"""
    return _balanced(_DEPTH.take(tokens.words.initial, mode="clip"), tokens.word, spans.first, spans.stop)


@kernel
def _balanced(change: Array, word: Array, first: Array, stop: Array) -> Array:
    out = np.empty(len(first), np.bool_)
    for span in range(len(first)):
        depth = 0
        for token in range(first[span], stop[span]):
            depth += change[word[token]]
            if depth < 0:
                break
        out[span] = depth == 0
    return out
