"""Label schemes: mentions to token labels and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from graphner_spark.compiled import Array, ranges

OUTSIDE = 0


class Spans(NamedTuple):
    """Mentions as runs of tokens."""

    first: Array
    stop: Array  # exclusive
    type: Array  # numbers of entity types

    def where(self, chosen: Array | slice) -> "Spans":
        return Spans(self.first[chosen], self.stop[chosen], self.type[chosen])

    def shifted(self, by: Array | int) -> "Spans":
        return Spans(self.first + by, self.stop + by, self.type)


@dataclass(frozen=True)
class Labels:
    """O, then the scheme's letters for each entity type in turn."""

    types: tuple[str, ...]
    scheme: Literal["BIO", "BIOES"] = "BIOES"

    def __len__(self) -> int:
        return len(self.names)

    @property
    def letters(self) -> str:
        return self.scheme.replace("O", "")

    @cached_property
    def names(self) -> list[str]:
        return ["O", *(f"{letter}-{name}" for name in self.types for letter in self.letters)]

    @cached_property
    def type_of(self) -> Array:
        """[labels] entity type, -1 for O"""
        return (np.arange(len(self)) - 1) // len(self.letters)

    def _lettered(self, letters: str) -> Array:
        return np.array([name[0] in letters for name in self.names])

    @cached_property
    def opens(self) -> Array:
        """[labels] whether a sentence may start with it"""
        return self._lettered("OBS")

    @cached_property
    def closes(self) -> Array:
        """[labels] whether a sentence may end with it"""
        return self._lettered("OES" if self.scheme == "BIOES" else "OBI")

    @cached_property
    def follows(self) -> Array:
        """[labels, labels] whether the second may follow the first"""
        continues = np.outer(self._lettered("BI"), ~self.opens) & (self.type_of[:, None] == self.type_of)
        return np.outer(self.closes, self.opens) | continues

    def of_spans(self, spans: Spans) -> Array:
        """The labels of the spans' tokens, span after span."""
        lengths = spans.stop - spans.first
        place = ranges(np.zeros_like(lengths), lengths)
        letter = (place > 0).astype(np.int64)
        if self.scheme == "BIOES":
            last = place == np.repeat(lengths, lengths) - 1
            letter[last] = 3 - letter[last]
        return (1 + len(self.letters) * np.repeat(spans.type, lengths) + letter).astype(np.uint16)

    def encode(self, spans: Spans, tokens: int) -> Array:
        """[tokens] labels, for spans that do not overlap"""
        path = np.zeros(tokens, np.uint16)
        path[ranges(spans.first, spans.stop)] = self.of_spans(spans)
        return path

    def decode(self, path: Array) -> Spans:
        """The mentions on a legal path."""
        inside = np.flatnonzero(path)
        heads = np.flatnonzero(self.opens[path[inside]])
        first = inside[heads]
        return Spans(first, first + np.diff(heads, append=len(inside)), self.type_of[path[first]])
