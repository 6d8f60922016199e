"""The keys under which a word's vector is kept, from the word itself down to a guess from its spelling."""

import numpy as np

from graphner_spark.compiled import U64, Array, kernel
from graphner_spark.hashing import SEED, mix, step
from graphner_spark.text.characters import DIGIT, UPPER
from graphner_spark.text.words import Words

KEYS = 4


def keys_of(words: Words) -> Array:
    """[KEYS, words] the word; in lower case; with numbers folded; its last letters and kind of spelling"""
    out = np.empty((KEYS, len(words)), np.uint64)
    _keys(words.folded, words.kinds, words.offsets, words.identity, words.lower, out)
    return out


@kernel
def _keys(folded: Array, kinds: Array, offsets: Array, identity: Array, lower: Array, out: Array) -> None:
    for word in range(len(lower)):
        first, stop = offsets[word], offsets[word + 1]
        numbers, ending, capital, digit = SEED + U64(1), SEED + U64(2), False, False
        for i in range(first, stop):
            capital |= kinds[i] == UPPER and i > first
            digit |= kinds[i] == DIGIT
            if kinds[i] != DIGIT:
                numbers = step(numbers, folded[i])
            elif i == first or kinds[i - 1] != DIGIT:
                numbers = step(numbers, DIGIT)
        if not capital and not digit:
            for i in range(max(first, stop - 4), stop):
                ending = step(ending, folded[i])
        out[0, word], out[1, word] = identity[word], lower[word]
        out[2, word], out[3, word] = mix(numbers), mix(step(ending, capital + 2 * digit))
