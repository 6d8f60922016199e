"""Abbreviations and their long forms, by the algorithm of Schwartz and Hearst (2003)."""

from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import I64, Array, kernel, leaf
from graphner_spark.text.characters import DIGIT, LOWER
from graphner_spark.text.sentences import TOUCHING
from graphner_spark.text.tokens import Tokens

_REACH = 60  # tokens; bounds the work at each bracket


class Abbreviations(NamedTuple):
    """Definitions, as runs of tokens within one sentence."""

    short_first: Array
    short_stop: Array
    long_first: Array
    long_stop: Array


def abbreviations(tokens: Tokens) -> Abbreviations:
    """Every "long form (short form)" and "short form (long form)"."""
    words = tokens.words
    brackets = np.flatnonzero((words.initial == ord("("))[tokens.word] & (tokens.gap != TOUCHING))
    sentence = tokens.sentence_of(brackets)
    text = _Text(tokens.word, tokens.gap, words.offsets, words.folded, words.kinds)
    found = _definitions(text, brackets, tokens.sentences[sentence], tokens.sentences[sentence + 1])
    return Abbreviations(*np.ascontiguousarray(found.T))


class _Text(NamedTuple):
    word: Array
    gap: Array
    offsets: Array
    folded: Array
    kinds: Array


@kernel
def _definitions(text: _Text, brackets: Array, starts: Array, stops: Array) -> Array:
    """[definitions, 4]"""
    out, count = np.empty((len(brackets), 4), np.int64), 0
    for i in range(len(brackets)):
        opening, close, depth, spaces = brackets[i], -1, 0, 0
        for token in range(opening + 1, min(stops[i], opening + _REACH)):
            character = text.folded[text.offsets[text.word[token]]]
            pause = token + 1 < stops[i] and text.gap[token + 1] != TOUCHING and character in (ord(";"), ord(","))
            if depth == 0 and (character == ord(")") or pause):
                close = token
                break
            depth += I64(character == ord("(")) - I64(character == ord(")"))
            spaces += token > opening + 1 and text.gap[token] != TOUCHING
        if close <= opening + 1 or opening == starts[i]:
            continue
        short_first, short_stop, earliest, long_stop = opening + 1, close, max(starts[i], opening - _REACH), opening
        if spaces > 1:
            short_first, short_stop, long_stop = opening - 1, opening, close
            while short_first > earliest and text.gap[short_first] == TOUCHING:
                short_first -= 1
            earliest = opening + 1
        long_first = _long_form(text, short_first, short_stop, earliest, long_stop)
        if long_first >= 0 and (spaces <= 1 or long_first == earliest):
            out[count, 0], out[count, 1], out[count, 2], out[count, 3] = short_first, short_stop, long_first, long_stop
            count += 1
    return out[:count]


@leaf
def _long_form(text: _Text, first: int, stop: int, earliest: int, long_stop: int) -> int:
    """The first token of the shortest run before `long_stop` that spells the short form from a word's start, or -1."""
    offsets, size, letters = text.offsets, 0, 0
    for token in range(first, stop):
        size += offsets[text.word[token] + 1] - offsets[text.word[token]]
        for i in range(offsets[text.word[token]], min(offsets[text.word[token] + 1], offsets[text.word[token]] + 10)):
            letters += text.kinds[i] >= LOWER
    if not 2 <= size <= 10 or letters == 0 or text.kinds[offsets[text.word[first]]] < DIGIT:
        return -1
    at, words, passed = long_stop - 1, 1, 0
    place = offsets[text.word[at] + 1]
    for token in range(stop - 1, first - 1, -1):
        for i in range(offsets[text.word[token] + 1] - 1, offsets[text.word[token]] - 1, -1):
            if text.kinds[i] < DIGIT:
                continue
            leading = token == first and i == offsets[text.word[token]]
            while True:
                if place == offsets[text.word[at]]:
                    words += text.gap[at] != TOUCHING
                    at -= 1
                    if at < earliest or words > min(size + 5, 2 * size):
                        return -1
                    place = offsets[text.word[at] + 1]
                place, passed = place - 1, passed + 1
                if text.folded[place] == text.folded[i] and (not leading or place == offsets[text.word[at]]):
                    break
    if passed <= size:
        return -1
    for token in range(at, long_stop):
        if stop - first == 1 and text.word[token] == text.word[first]:
            return -1
    # "N-methyl-D-aspartate (MDA)" keeps its first part, but a bracket or a slash before it is no part of it.
    while (
        at > earliest
        and text.gap[at] == TOUCHING
        and text.folded[offsets[text.word[at - 1]]] not in (ord("("), ord("/"))
    ):
        at -= 1
    return at
