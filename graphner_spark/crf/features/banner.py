"""BANNER-class features: spelling, shape and affixes in a window, character n-grams, and word bigrams."""

from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import I64, U64, Array, kernel, leaf, offsets_of
from graphner_spark.crf.features.base import Features, template
from graphner_spark.crf.features.context import LONGEST
from graphner_spark.hashing import mix, pair, step
from graphner_spark.text import Tokens
from graphner_spark.text.characters import DIGIT, LOWER, UPPER
from graphner_spark.text.sentences import TOUCHING
from graphner_spark.text.words import BOUNDARY, Words

_LOWER, _LEMMA, _SHAPE, _BRIEF, _DIGITS, _PREFIX, _SUFFIX, _CLASS, _CASED, _LENGTH, _AFFIX, _GRAM = map(
    template, "lower lemma shape brief digits prefix suffix class cased length affix gram".split()
)
_BEFORE, _AFTER, _SHAPES, _SPACES = map(template, ["before", "after", "shapes", "spaces"])
_GREEK = Words.of(
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau upsilon phi chi "
    "psi omega α β γ δ ε ζ η θ ι κ λ μ ν ξ ο π ρ σ τ υ φ χ ψ ω".split()
)
_ROMAN = Words.of("i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx".split())
LEMMA, BRIEF_SHAPE = 1, 3  # rows of `HashedText.window`


class HashedText(NamedTuple):
    """Sentences with each word replaced by its features: all that these features need, with no text."""

    word: Array  # [tokens]
    gap: Array  # [tokens]
    sentences: Array  # [sentences + 1]
    lower: Array  # [words]
    window: Array  # [8, words] lower case, lemma, shape, collapsed shape, digits folded, prefix, suffix, class
    own: Array  # cased word, length, affixes and n-grams, word after word
    own_offsets: Array  # [words + 1]

    @classmethod
    def of(cls, tokens: Tokens) -> "HashedText":
        words, window = tokens.words, word_features(tokens.words)
        return cls(tokens.word, tokens.gap, tokens.sentences, words.lower, window, *_own_features(words))

    def add_to(self, features: Features) -> Features:
        across = np.empty((4, len(self.word)), np.uint64)
        _across(self.word, self.gap, self.sentences, self.lower, self.window[BRIEF_SHAPE], across)
        features.window += list(self.window)
        features.own.append((self.own, self.own_offsets))
        features.token += list(across)
        return features


def banner(tokens: Tokens, features: Features) -> None:
    features.extend(tokens.shared(_all_features))


def _all_features(tokens: Tokens) -> Features:
    return HashedText.of(tokens).add_to(Features())


def word_features(words: Words) -> Array:
    """As `HashedText.window`."""
    out = np.empty((8, len(words)), np.uint64)
    _window(words.folded, words.kinds, words.offsets, words.lower, words.among(_GREEK), words.among(_ROMAN), out)
    return out


def _own_features(words: Words) -> tuple[Array, Array]:
    size = np.minimum(np.diff(words.offsets), LONGEST)
    grams = sum(np.maximum(size - n + 1, 0) for n in (2, 3, 4))
    offsets = offsets_of(2 + np.minimum(size, 4) + np.minimum(size, 5) + grams)
    values = np.empty(offsets[-1], np.uint64)
    _own(words.folded, words.offsets, words.cased, offsets, values)
    return values, offsets


@leaf
def _hash(seed: U64, characters: Array, first: int, stop: int) -> U64:
    state = seed
    for i in range(first, stop):
        state = step(state, characters[U64(i)])
    return mix(state)


@leaf
def _lemma_end(folded: Array, first: int, stop: int) -> int:
    """Where a word ends without its -s, -ed, -ing and final -e or -y: crude, but the same for a word's forms."""
    size = stop - first
    if size > 3 and folded[stop - 1] == ord("s") and folded[stop - 2] != ord("s"):
        stop -= 1
    elif size > 4 and folded[stop - 2] == ord("e") and folded[stop - 1] == ord("d"):
        stop -= 2
    elif size > 5 and folded[stop - 3] == ord("i") and folded[stop - 2] == ord("n") and folded[stop - 1] == ord("g"):
        stop -= 3
    while stop - first > 3 and (
        folded[stop - 1] == ord("e") or folded[stop - 1] == ord("i") or folded[stop - 1] == ord("y")
    ):
        stop -= 1
    return stop


@kernel
def _window(folded: Array, kinds: Array, offsets: Array, lower: Array, greek: Array, roman: Array, out: Array) -> None:
    for word in range(len(lower)):
        first, stop = offsets[word], offsets[word + 1]
        shape, brief, digits = _SHAPE, _BRIEF, _DIGITS
        last, has_digit, inner_capital = 0, False, False
        for i in range(first, min(stop, first + LONGEST)):
            kind = kinds[i]
            symbol = I64(kind) if kind in (DIGIT, LOWER, UPPER) else I64(folded[i])
            shape = step(shape, symbol)
            if symbol != last:
                brief = step(brief, symbol)
            if kind != DIGIT:
                digits = step(digits, folded[i])
            elif symbol != last:
                digits = step(digits, DIGIT)
            last = symbol
            has_digit |= kind == DIGIT
            inner_capital |= kind == UPPER and i > first
        out[0, word] = pair(_LOWER, lower[word])
        out[1, word] = _hash(_LEMMA, folded, first, _lemma_end(folded, first, stop))
        out[2, word], out[3, word], out[4, word] = mix(shape), mix(brief), mix(digits)
        out[5, word] = _hash(_PREFIX, folded, first, min(first + 3, stop))
        out[6, word] = _hash(_SUFFIX, folded, max(stop - 3, first), stop)
        out[7, word] = pair(_CLASS, greek[word] + 2 * roman[word] + 4 * has_digit + 8 * inner_capital)


@kernel
def _own(folded: Array, offsets: Array, cased: Array, starts: Array, out: Array) -> None:
    for word in range(len(cased)):
        first, stop, at = offsets[word], offsets[word + 1], starts[word]
        size = min(stop - first, LONGEST)
        out[at], out[at + 1] = pair(_CASED, cased[word]), pair(_LENGTH, min(size, 16))
        at += 2
        for n in range(1, min(size, 4) + 1):
            out[at] = _hash(_AFFIX, folded, first, first + n)
            at += 1
        for n in range(1, min(size, 5) + 1):
            out[at] = _hash(~_AFFIX, folded, stop - n, stop)
            at += 1
        for i in range(first, first + size - 1):
            state = step(_GRAM, folded[i])
            for j in range(i + 1, min(i + 4, first + size)):
                state = step(state, folded[j])
                out[at] = mix(state)
                at += 1


@kernel
def _across(word: Array, gap: Array, sentences: Array, lower: Array, brief: Array, out: Array) -> None:
    """out [4, tokens]: both word bigrams, the shape trigram, and the spaces around a token of this shape"""
    for sentence in range(len(sentences) - 1):
        stop, before = U64(sentences[sentence + 1]), np.uint32(BOUNDARY)
        for i in range(U64(sentences[sentence]), stop):
            here, inner = word[i], i + U64(1) < stop
            after = word[i + U64(1)] if inner else np.uint32(BOUNDARY)
            out[0, i] = pair(lower[before] ^ _BEFORE, lower[here])
            out[1, i] = pair(lower[here] ^ _AFTER, lower[after])
            out[2, i] = pair(brief[before] * _SHAPES + brief[here], brief[after])
            touching = (gap[i] == TOUCHING) + 2 * (inner and gap[i + U64(1)] == TOUCHING)
            out[3, i] = pair(brief[here] ^ _SPACES, touching)
            before = here
