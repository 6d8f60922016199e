"""Other ways to count offsets: without white space, and through a whole batch."""

from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])  # U+3000 is the last white space


class Visible:
    """Converts spans, end exclusive, between a text's offsets and offsets among its visible characters.

    BC2GM counts so, and it carries a span between two spacings of one text.
    """

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _spaces(self) -> np.ndarray:
        codes = np.frombuffer(self._text.encode("utf-32-le"), np.uint32)
        return _IS_SPACE.take(codes, mode="clip").nonzero()[0]

    @cached_property
    def _offsets(self) -> list[int]:
        return self._spaces.tolist()

    @cached_property
    def _visible_before(self) -> list[int]:
        return (self._spaces - np.arange(len(self._spaces))).tolist()

    def from_text(self, start: int, end: int) -> tuple[int, int]:
        return start - bisect_left(self._offsets, start), end - bisect_left(self._offsets, end)

    def to_text(self, start: int, end: int) -> tuple[int, int]:
        """A span that is empty or out of range stays so."""
        if start >= end:
            return start, end
        return start + bisect_right(self._visible_before, start), end + bisect_left(self._visible_before, end)


def end_to_end(texts: pa.Array) -> np.ndarray:
    """[texts + 1] where each text starts, in code points, when all are laid end to end"""
    return np.r_[0, np.cumsum(pc.utf8_length(texts).to_numpy(), dtype=np.int64)]


def slices(texts: pa.Array, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """Substrings of the texts laid end to end, by offsets in code points."""
    offsets = np.frombuffer(texts.buffers()[1], np.int32)[texts.offset :]
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[len(texts)]]
    trailing = np.flatnonzero((data & 0xC0) == 0x80)
    characters_before = trailing - np.arange(len(trailing))
    first, last = (edge + np.searchsorted(characters_before, edge, "right") for edge in (starts, ends))
    bounds = np.r_[0, np.cumsum(last - first)]
    picked = data[np.arange(bounds[-1]) + np.repeat(first - bounds[:-1], last - first)]
    return pa.StringArray.from_buffers(len(starts), pa.py_buffer(bounds.astype(np.int32)), pa.py_buffer(picked))
