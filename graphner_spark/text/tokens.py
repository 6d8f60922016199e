"""The tokeniser that every model shares. It works on Arrow's UTF-8 buffers and never alters the text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import (
    I64,
    U64,
    Array,
    kernel,
    leaf,
    offsets_of,
    one_array,
    owners,
    ranges,
    string_buffers,
    substrings,
)
from graphner_spark.hashing import SEED, mix, number, step
from graphner_spark.text.characters import BREAK, DIGIT, KINDS, MARK, SPACE, SYMBOL, TABLE_SIZE
from graphner_spark.text.sentences import LINE, SPACED, TOUCHING, sentence_starts
from graphner_spark.text.words import Words

T = TypeVar("T")
# [kind, next kind] whether the next character continues the token. A combining mark stays with what it marks.
_JOINS = np.zeros((8, 8), np.bool_)
_JOINS[MARK:, MARK:] = _JOINS[SYMBOL, MARK] = True


@dataclass(frozen=True)
class Tokens:
    """A batch of documents, cut up. Token numbers run through the whole batch."""

    data: Array  # [bytes] UTF-8
    byte: Array  # [tokens] where each token starts in `data`
    start: Array  # [tokens] where it starts in its document, in code points
    gap: Array  # [tokens] what stands before it: TOUCHING, SPACED or LINE
    word: Array  # [tokens] its number in `words`
    words: Words
    word_bytes: Array  # [words] length in UTF-8
    sentences: Array  # [sentences + 1] token offsets; no sentence is empty
    documents: Array  # [documents + 1] token offsets
    given: Mapping[str, pa.Array] = field(default_factory=dict)  # [documents] columns that came with the text

    def __len__(self) -> int:
        return len(self.word)

    def shared(self, function: Callable[["Tokens"], T]) -> T:
        """`function(self)`, worked out once for all the models that read this batch."""
        if function not in self._results:
            self._results[function] = function(self)
        return self._results[function]

    @cached_property
    def _results(self) -> dict[object, Any]:
        return {}

    @cached_property
    def end(self) -> Array:
        """[tokens] where each token ends in its document, in code points, exclusive"""
        return self.end_of(slice(None))

    def end_of(self, tokens: Array | slice) -> Array:
        word = self.word[tokens]
        return self.start[tokens] + (self.words.offsets[word + 1] - self.words.offsets[word]).astype(np.int32)

    def document_of(self, tokens: Array) -> Array:
        return np.searchsorted(self.documents, tokens, "right") - 1

    def sentence_of(self, tokens: Array) -> Array:
        return np.searchsorted(self.sentences, tokens, "right") - 1

    @cached_property
    def document_sentences(self) -> Array:
        """[documents + 1] sentence offsets"""
        return np.searchsorted(self.sentences, self.documents)

    def text(self, first: Array, stop: Array) -> pa.Array:
        """The text of each run of tokens first..stop, exclusive."""
        last = stop - 1
        return substrings(self.data, self.byte[first], self.byte[last] + self.word_bytes[self.word[last]])

    def sentences_holding(self, tokens: Array) -> Array:
        """Each once, in order."""
        return np.flatnonzero(np.bincount(self.sentence_of(tokens)))

    def members_of(self, chosen: Array) -> tuple[Array, Array]:
        """The tokens of some sentences, and offsets [chosen + 1] into those."""
        first, stop = self.sentences[chosen], self.sentences[chosen + 1]
        return ranges(first, stop), offsets_of(stop - first)

    def around(self, tokens: Array) -> tuple["Tokens", Array]:
        """The sentences that hold these tokens, each as a document of its own, and their tokens' numbers here."""
        members, sentences = self.members_of(self.sentences_holding(tokens))
        kept = {name: getattr(self, name)[members] for name in ("byte", "start", "gap", "word")}
        return replace(self, sentences=sentences, documents=sentences, given={}, **kept), members

    def keep_together(self, first: Array, stop: Array) -> "Tokens":
        """Undo the sentence breaks that fall inside runs of tokens, except at line ends."""
        inside = np.zeros(len(self) + 2, np.int32)
        np.add.at(inside, first + 1, 1)
        np.add.at(inside, stop, -1)
        at_line = np.append(self.gap, LINE)[self.sentences] == LINE
        return replace(self, sentences=self.sentences[(np.cumsum(inside)[self.sentences] == 0) | at_line])

    def covering(self, document: Array, start: Array, end: Array) -> tuple[Array, Array]:
        """The tokens first..stop that each span of characters touches; first >= stop if it is all white space."""
        base = owners(self.documents) << 32
        document = document.astype(np.int64) << 32
        first = np.searchsorted(base + self.end, document + start, "right")
        return first, np.searchsorted(base + self.start, document + end, "left")


def tokenise(texts: pa.Array | pa.ChunkedArray, *, split: bool = True) -> Tokens:
    """Cut strings into tokens and sentences. Without `split`, each string is one sentence.

    A token is a run of letters and digits, or any other visible character alone. A null is an empty text.
    """
    data, bounds = string_buffers(one_array(texts))
    data, bounds = data[bounds[0] : bounds[-1]], bounds - bounds[0]
    if len(data) >= 2**31:
        raise ValueError("a batch of text must be under 2 GiB")
    # There is at most one token a byte, and pages that stay untouched cost nothing.
    byte, start = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    gap, hashes = np.empty(len(data), np.uint8), np.empty(len(data) + 1, np.uint64)
    documents = np.zeros(len(bounds), np.int64)
    hashes[0] = 0  # the boundary word
    _scan(data, bounds, KINDS, _JOINS, byte, start, gap, hashes[1:], documents)
    count = documents[-1]
    byte, start, gap = byte[:count], start[:count], gap[:count]
    word, first = number(hashes[: count + 1])
    word, first = word[1:], first[1:] - 1
    limits = bounds[np.searchsorted(documents, first, "right")]
    characters, lengths, word_bytes = _spell(data, byte[first], limits, KINDS, _JOINS)
    words = Words(characters, offsets_of(lengths))
    sentences = sentence_starts(word, gap, words) if split else np.unique(documents)
    return Tokens(data, byte, start, gap, word, words, word_bytes, sentences, documents)


@leaf
def _decode(data: Array, at: int) -> tuple[int, int]:
    """The code point at a byte of valid UTF-8, and its length."""
    lead = I64(data[U64(at)])
    if lead < 0x80:
        return lead, 1
    length = min(2 + (lead >= 0xE0) + (lead >= 0xF0), len(data) - at)
    point = lead & (0xFF >> (length + 1))
    for i in range(1, length):
        point = (point << 6) | (data[at + i] & 0x3F)
    return point, length


@leaf
def _scan(
    data: Array,
    bounds: Array,
    kinds: Array,
    joins: Array,
    byte: Array,
    start: Array,
    gap: Array,
    hashes: Array,
    documents: Array,
) -> None:
    """data [bytes], bounds [documents + 1] -> byte, start, gap, hashes [tokens]; documents [documents + 1]"""
    count = 0
    for document in range(len(bounds) - 1):
        at, limit = bounds[document], bounds[document + 1]
        origin, before = at, LINE  # `origin` moves on by the extra bytes of each wide character
        while at < limit:
            point, length = _decode(data, at)
            kind = kinds[U64(min(point, TABLE_SIZE - 1))]
            if kind <= BREAK:
                before = max(before, SPACED if kind == SPACE else LINE)
                at, origin = at + length, origin + length - 1
                continue
            token = U64(count)
            byte[token], start[token], gap[token] = at, at - origin, before
            state = SEED
            while True:
                state = step(state, point)
                at, origin = at + length, origin + length - 1
                # ASCII letters and digits, which are nearly all of a word, need no decoding.
                while kind > SYMBOL and at < limit and data[U64(at)] < 0x80 and kinds[data[U64(at)]] >= DIGIT:
                    state = step(state, data[U64(at)])
                    at += 1
                if at >= limit:
                    break
                point, length = _decode(data, at)
                following = kinds[U64(min(point, TABLE_SIZE - 1))]
                if not joins[kind, following]:
                    break
                kind = following
            hashes[token] = mix(state)
            count += 1
            # Most tokens are followed by one plain space: passing it here saves a hard-to-predict branch.
            spaced = point == 32 and at < limit
            at += spaced
            before = SPACED if spaced else TOUCHING
        documents[document + 1] = count


@kernel
def _spell(data: Array, starts: Array, limits: Array, kinds: Array, joins: Array) -> tuple[Array, Array, Array]:
    """Decode the tokens at starts [words - 1] -> characters; lengths in code points and in bytes [words]"""
    characters = np.empty(len(data), np.uint32)
    lengths, sizes = np.zeros(len(starts) + 1, np.int64), np.zeros(len(starts) + 1, np.int32)
    count = 0
    for i in range(len(starts)):
        at, kind = I64(starts[i]), 0
        while at < limits[i]:
            point, length = _decode(data, at)
            following = kinds[min(point, TABLE_SIZE - 1)]
            if at > starts[i] and not joins[kind, following]:
                break
            characters[count] = point
            count, at, kind = count + 1, at + length, following
            lengths[i + 1] += 1
        sizes[i + 1] = at - starts[i]
    return characters[:count].copy(), lengths, sizes
