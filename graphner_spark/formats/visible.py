"""Offsets that skip white space. BC2GM uses them, and they carry a span between two spacings of one text."""

from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np

_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])  # U+3000 is the last white space


class Visible:
    """Converts spans, end exclusive, between a text's offsets and offsets among its visible characters."""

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
