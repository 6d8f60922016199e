"""Building blocks for feature templates."""

import numpy as np

from graphner_spark.compiled import U64, Array, kernel
from graphner_spark.crf.features.base import template
from graphner_spark.hashing import mix, pair, step
from graphner_spark.text import Tokens
from graphner_spark.text.words import BOUNDARY, Words

LONGEST = 40  # characters of a word that give n-grams and shapes; a DNA sequence needs no more


def named(name: str, values: Array) -> Array:
    """Hashes, set apart from those of other templates."""
    return _named(template(name), values)


def at_offsets(name: str, tokens: Tokens, values: Array, *offsets: int) -> Array:
    """[tokens] a feature of the values [words] that stand at these offsets from each token, taken together"""
    out = np.full(len(tokens), template(name))
    for offset in offsets:
        _join(tokens.word, tokens.sentences, values, offset, out)
    return out


def ngrams(words: Words, shortest: int, longest: int, *, inner: bool) -> tuple[Array, Array]:
    """Each word's prefixes and suffixes of these lengths and, if `inner`, its other n-grams: values and offsets"""
    room = np.minimum(np.diff(words.offsets), LONGEST).sum() if inner else 0
    out = np.empty((room + 2 * len(words)) * (longest - shortest + 1), np.uint64)
    offsets = np.zeros(len(words) + 1, np.int64)
    _ngrams(template("ngram"), words.characters, words.offsets, shortest, longest, inner, out, offsets)
    return out[: offsets[-1]], offsets


@kernel
def _named(seed: U64, values: Array) -> Array:
    out = np.empty(len(values), np.uint64)
    for i in range(len(values)):
        out[i] = pair(seed, values[i])
    return out


@kernel
def _join(word: Array, sentences: Array, values: Array, offset: int, out: Array) -> None:
    for sentence in range(len(sentences) - 1):
        first, stop = sentences[sentence], sentences[sentence + 1]
        for token in range(first, stop):
            other = word[U64(token + offset)] if first <= token + offset < stop else np.uint32(BOUNDARY)
            out[U64(token)] = pair(out[U64(token)], values[other])


@kernel
def _ngrams(
    seed: U64, characters: Array, bounds: Array, shortest: int, longest: int, inner: bool, out: Array, offsets: Array
) -> None:
    count = 0
    for word in range(len(bounds) - 1):
        first, stop = bounds[word], min(bounds[word + 1], bounds[word] + LONGEST)
        for start in range(first, stop):
            state = seed + U64(start == first)
            for end in range(start + 1, min(start + longest, stop) + 1):
                state = step(state, characters[end - 1])
                if end - start >= shortest and (inner or start == first or end == stop):
                    out[count] = mix(state + U64(end == stop))
                    count += 1
        offsets[word + 1] = count
