"""Sentence splitting for biomedical prose. A line break always ends a sentence."""

import numpy as np

from graphner_spark.compiled import I64, Array, kernel
from graphner_spark.text.characters import DIGIT, UPPER
from graphner_spark.text.words import Words

TOUCHING, SPACED, LINE = range(3)  # what stands before a token

_STOP, _OPEN, _CLOSE, _QUOTE, _STARTER, _SHORT, _COUNTER, _NUMBER, _LETTER = (1 << bit for bit in range(9))
_FLAGS = {
    _STOP: Words.of(".?!。"),
    _OPEN: Words.of("(["),
    _CLOSE: Words.of(")]"),
    _QUOTE: Words.of("\"'"),
    # Abbreviations that end no sentence, and those that end none before a number.
    _SHORT: Words.of("al approx cf dr eq eqs fig figs mr mrs prof ref refs sp spp ssp st subsp var viz vs".split()),
    _COUNTER: Words.of("ca no nos p pp resp suppl tab v ver vol".split()),
}
_BRACKET_REACH = 60  # a bracket that stays open for more tokens than this is a typing error


def sentence_starts(word: Array, gap: Array, words: Words) -> Array:
    """word, gap [tokens] -> token offsets [sentences + 1]"""
    flags = _spelling_flags(words.kinds, words.offsets)
    for flag, members in _FLAGS.items():
        flags[words.among(members)] |= flag
    starts = np.empty(len(word) + 1, np.int64)
    return starts[: _split(word, gap, flags, starts)].copy()


@kernel
def _spelling_flags(kinds: Array, offsets: Array) -> Array:
    """A word with a capital or a digit anywhere can start a sentence: "The", "p53", "mRNA"."""
    flags = np.zeros(len(offsets) - 1, np.uint16)
    for word in range(1, len(flags)):
        first, stop = offsets[word], offsets[word + 1]
        for i in range(first, stop):
            if kinds[i] == UPPER or kinds[i] == DIGIT:
                flags[word] |= _STARTER
        if kinds[first] == DIGIT:
            flags[word] |= _NUMBER
        elif stop - first == 1 and kinds[first] > DIGIT:
            flags[word] |= _LETTER
    return flags


@kernel
def _split(word: Array, gap: Array, flags: Array, starts: Array) -> int:
    count, sheltered, size = 0, -1, len(word)
    for i in range(size):
        if gap[i] == LINE:
            starts[count] = i
            count += 1
        flag = flags[word[i]]
        if not flag & (_STOP | _OPEN) or i <= sheltered:
            continue
        if flag & _OPEN:
            depth = 1
            for j in range(i + 1, min(i + _BRACKET_REACH, size)):
                if gap[j] == LINE:
                    break
                depth += I64((flags[word[j]] & _OPEN) != 0) - I64((flags[word[j]] & _CLOSE) != 0)
                if depth == 0:
                    sheltered = j
                    break
            continue
        after = i + 1
        while after < size and gap[after] == TOUCHING and flags[word[after]] & (_CLOSE | _QUOTE):
            after += 1
        if after == size or gap[after] != SPACED:
            continue
        following = flags[word[after]]
        if after + 1 < size and gap[after + 1] == TOUCHING and not following & _STOP:
            following |= flags[word[after + 1]] & _STARTER  # "(A", "p53" in two tokens
        if not following & _STARTER:
            continue
        if gap[i] == TOUCHING:
            previous = flags[word[i - 1]]
            if previous & _SHORT or (previous & _COUNTER and following & _NUMBER):
                continue
            dotted = i >= 3 and gap[i - 1] == TOUCHING and flags[word[i - 2]] & _STOP and flags[word[i - 3]] & _LETTER
            if previous & _LETTER and dotted:  # "e.g.", "i.v."
                continue
        starts[count] = after
        count += 1
    starts[count] = size
    return count + 1
