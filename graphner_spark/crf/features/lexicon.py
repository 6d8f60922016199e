"""Gazetteers: multi-word names, matched in compiled code through their spelling variants.

A name is a sequence of pieces: runs of letters, runs of digits, and symbols. Letter case, hyphens, spaces and a
plural s do not count, and a Greek letter equals its name, so "IL-1β" matches "il1 beta".
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import I64, U64, Array, kernel, ranges
from graphner_spark.crf.features.base import Features, template
from graphner_spark.errors import InputError
from graphner_spark.hashing import SEED, Index, find, mix, number, pair, step
from graphner_spark.text import Tokens, tokenise
from graphner_spark.text.characters import DIGIT, LOWER, UPPER
from graphner_spark.text.words import Words

MAX_LISTS = 16
_LONGEST = 64  # tokens tried from one place
_MATCH, _CASED_MATCH, _PART = map(template, ["lexicon match", "lexicon match and case", "lexicon part"])
_ALPHA, _OMEGA = ord("α"), ord("ω")
_GREEK = Words.of(
    unicodedata.name(chr(point)).split()[-1].replace("LAMDA", "LAMBDA") for point in range(_ALPHA, _OMEGA + 1)
)


@dataclass(frozen=True)
class Lexicon:
    names: Array  # [names] hashes
    lists: Array  # [names + 1] a bit for each list that holds the name; row 0 is 0
    prefixes: Array  # a bit set of the names' beginnings; a false bit costs only a look-up
    parts: Array  # [parts] hashes of the words that names are made of
    roles: Array  # [parts + 1] two bits a list: how many of its names hold the word; row 0 is 0

    @cached_property
    def _indexes(self) -> tuple[Index, Index]:
        return Index(self.names), Index(self.parts)

    def __call__(self, tokens: Tokens, features: Features) -> None:
        words, (names, parts) = tokens.words, self._indexes
        out = np.zeros((2, len(tokens)), np.uint64)
        spelling = _spelling(words.kinds, words.offsets)
        _match(tokens.word, tokens.sentences, *_pieces(words), spelling, names.slots, self.lists, self.prefixes, out)
        features.token += list(out)
        features.window.append(_name_parts(self.roles[parts.rows(words.lower)]))


def compile_lexicon(lists: Sequence[pa.Array]) -> Lexicon:
    """Each list is an array of names, and gets features of its own."""
    if len(lists) > MAX_LISTS:
        raise InputError(f"there are {len(lists)} lexicons and at most {MAX_LISTS} fit; join those of one kind")
    beginnings, names, bits, parts, roles = [], [], [], [], []
    for place, entries in enumerate(lists):
        tokens = tokenise(entries, split=False)
        pieces, offsets = _pieces(tokens.words)
        sequence = pieces[ranges(offsets[tokens.word], offsets[tokens.word + 1])]
        bounds = np.unique(np.append(0, np.cumsum(np.diff(offsets)[tokens.word]))[tokens.sentences])
        _chain(sequence, bounds)
        names.append(sequence[bounds[1:] - 1])
        beginnings.append(np.delete(sequence, bounds[1:] - 1))
        bits.append(np.full(len(bounds) - 1, 1 << place, np.uint16))
        word, first = number(tokens.words.lower)
        level = np.digitize(np.bincount(word[tokens.word], minlength=len(first)), [2, 8, 64]).astype(np.uint32)
        parts.append(tokens.words.lower[first][level > 0])
        roles.append(level[level > 0] << np.uint32(2 * place))
    known, held_by = _merged(names, bits)
    hashes = np.concatenate([*beginnings, known])
    prefixes = np.zeros(1 << (8 * len(number(hashes)[1]) + 63).bit_length(), bool)
    prefixes[hashes & U64(len(prefixes) - 1)] = True
    return Lexicon(known, held_by, np.packbits(prefixes, bitorder="little"), *_merged(parts, roles))


def _merged(keys: list[Array], bits: list[Array]) -> tuple[Array, Array]:
    hashes = np.concatenate(keys)
    row, first = number(hashes)
    merged = np.zeros(len(first) + 1, bits[0].dtype)
    np.bitwise_or.at(merged, row + 1, np.concatenate(bits))
    return hashes[first], merged


def _pieces(words: Words) -> tuple[Array, Array]:
    out, offsets = np.empty(len(words.characters), np.uint64), np.zeros(len(words) + 1, np.int64)
    _cut(words.folded, words.kinds, words.offsets, _GREEK.lower, out, offsets)
    return out[: offsets[-1]], offsets


@kernel
def _cut(folded: Array, kinds: Array, bounds: Array, greek: Array, out: Array, offsets: Array) -> None:
    count = 0
    for word in range(len(bounds) - 1):
        at, stop = bounds[word], bounds[word + 1]
        while at < stop and folded[at] != ord("-"):
            end = at + 1
            if _ALPHA <= folded[at] <= _OMEGA:
                out[count] = greek[folded[at] - _ALPHA]
            else:
                while (
                    end < stop and (kinds[end] == DIGIT) == (kinds[at] == DIGIT) and not _ALPHA <= folded[end] <= _OMEGA
                ):
                    end += 1
                plural = folded[end - 1] == ord("s") and kinds[end - 1] == LOWER and end - at > 3
                state = SEED
                for i in range(at, end - plural):
                    state = step(state, folded[i])
                out[count] = mix(state)
            count, at = count + 1, end
        offsets[word + 1] = count


@kernel
def _chain(pieces: Array, bounds: Array) -> None:
    """Replace each piece by the hash of its name so far."""
    for name in range(len(bounds) - 1):
        state = SEED
        for i in range(bounds[name], bounds[name + 1]):
            pieces[i] = state = pair(state, pieces[i])


@kernel
def _spelling(kinds: Array, offsets: Array) -> Array:
    """[words] case and length in a few classes: "CAT" in a gene list means more than "cat" does"""
    out = np.zeros(len(offsets) - 1, np.uint8)
    for word in range(len(out)):
        size = offsets[word + 1] - offsets[word]
        for i in range(offsets[word], offsets[word + 1]):
            out[word] |= (kinds[i] == DIGIT) + (kinds[i] == UPPER) * (2 if i == offsets[word] else 4)
        out[word] |= 8 * ((size > 2) + (size > 4) + (size > 7))
    return out


@kernel
def _name_parts(roles: Array) -> Array:
    out = np.empty(len(roles), np.uint64)
    for word in range(len(roles)):
        out[word] = pair(_PART, roles[word])
    return out


@kernel
def _match(
    word: Array,
    sentences: Array,
    pieces: Array,
    offsets: Array,
    spelling: Array,
    slots: Array,
    lists: Array,
    prefixes: Array,
    out: Array,
) -> None:
    """Leftmost longest matches. out [2, tokens]: the lists and the place in the match; the same with the spelling"""
    mask = U64(8 * len(prefixes) - 1)
    # What a word gives on its own is worked out once: its hash if a name may start so, and the lists that hold it.
    opening, alone = np.zeros(len(spelling), np.uint64), np.zeros(len(spelling), np.uint16)
    for w in range(len(spelling)):
        state = SEED
        for i in range(offsets[w], offsets[w + 1]):
            state = pair(state, pieces[i])
        if offsets[w] < offsets[w + 1] and prefixes[(state & mask) >> U64(3)] >> (state & U64(7)) & 1:
            opening[w], alone[w] = state, lists[find(slots, state)]
    for sentence in range(len(sentences) - 1):
        first, stop = sentences[sentence], sentences[sentence + 1]
        while first < stop:
            state, found, end = opening[word[first]], alone[word[first]], first + 1
            for token in range(first + 1, min(stop, first + _LONGEST) if state else 0):
                if offsets[word[token]] == offsets[word[token] + 1]:
                    continue
                for i in range(offsets[word[token]], offsets[word[token] + 1]):
                    state = pair(state, pieces[i])
                if not prefixes[(state & mask) >> U64(3)] >> (state & U64(7)) & 1:
                    break
                row = find(slots, state)
                if row:
                    found, end = lists[row], token + 1
            for token in range(first, end if found else 0):
                place = 4 * I64(found) + 2 * (token > first) + (token < end - 1)
                out[0, token] = pair(_MATCH, place)
                out[1, token] = pair(_CASED_MATCH, 32 * place + spelling[word[token]])
            first = end
