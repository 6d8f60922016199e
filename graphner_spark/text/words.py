"""The distinct words (word types) of a batch. Whatever depends on the word alone is computed once for each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphner_spark.compiled import Array, kernel, offsets_of
from graphner_spark.hashing import hash_ranges
from graphner_spark.text.characters import FOLDED, KINDS, TABLE_SIZE, UPPER

BOUNDARY = 0  # word 0 is empty, and stands before and after each sentence


@dataclass(frozen=True)
class Words:
    characters: Array  # [characters] code points, word after word
    offsets: Array  # [words + 1]

    @classmethod
    def of(cls, words: Iterable[str]) -> "Words":
        listed = list(words)
        characters = np.frombuffer("".join(listed).encode("utf-32-le"), np.uint32).copy()
        return cls(characters, offsets_of(np.array([len(word) for word in listed], np.int64)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def kinds(self) -> Array:
        """[characters] as in `characters.py`"""
        return KINDS.take(self.characters, mode="clip")

    @cached_property
    def folded(self) -> Array:
        """[characters] in lower case, with plain hyphens and quotes"""
        return np.where(self.characters < TABLE_SIZE, FOLDED.take(self.characters, mode="clip"), self.characters)

    @cached_property
    def cased(self) -> Array:
        """[words] hash of the word as written"""
        return hash_ranges(self.characters, self.offsets)

    @cached_property
    def lower(self) -> Array:
        """[words] hash of the folded word"""
        return hash_ranges(self.folded, self.offsets)

    @cached_property
    def identity(self) -> Array:
        """[words] hash in which case counts only if a capital follows the first letter, as in the gene WAS"""
        return np.where(_inner_capitals(self.kinds, self.offsets), self.cased, self.lower)

    @cached_property
    def initial(self) -> Array:
        """[words] first folded character, 0 for the boundary"""
        return np.where(np.diff(self.offsets) > 0, np.append(self.folded, np.uint32(0))[self.offsets[:-1]], 0)

    def among(self, others: "Words") -> Array:
        """[words] whether each is one of a few others, in any letter case"""
        return _among(self.lower, others.lower)


@kernel
def _among(hashes: Array, known: Array) -> Array:
    out, maybe = np.zeros(len(hashes), np.bool_), np.zeros(4096, np.bool_)
    maybe[known & np.uint64(4095)] = True
    for i in range(len(hashes)):
        if maybe[hashes[i] & np.uint64(4095)]:
            out[i] = hashes[i] in known
    return out


@kernel
def _inner_capitals(kinds: Array, offsets: Array) -> Array:
    out = np.zeros(len(offsets) - 1, np.bool_)
    for word in range(len(out)):
        for i in range(offsets[word] + 1, offsets[word + 1]):
            out[word] |= kinds[i] == UPPER
    return out
