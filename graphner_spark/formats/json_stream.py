"""The documents of a JSON file of any size, one at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from graphner_spark.errors import InputError
from graphner_spark.formats import files, lines
from graphner_spark.formats.settings import InputSettings

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODE = json.JSONDecoder().raw_decode


def documents(path: str, lists: tuple[str, ...], settings: InputSettings) -> Iterator[tuple[Any, str]]:
    """Each object at the top or in an array there, with its place. A key in `lists` gives that list's items."""
    with files.open_text(path, settings.encoding) as stream:
        walker = _Walker(stream, path, lists, settings)
        for document in walker.documents():
            walker.count += 1
            yield document, f"document {walker.count}"


class _Walker:
    """Steps through the outer levels of a JSON file, so that `json` need only ever hold one document."""

    def __init__(self, stream: IO[str], path: str, lists: tuple[str, ...], settings: InputSettings) -> None:
        self._stream, self._path, self._lists, self._settings = stream, path, lists, settings
        self._text, self._at = "", 0
        self.count = 0  # of documents so far

    def documents(self) -> Iterator[Any]:
        while self._peek():
            if self._peek() == "[":
                for _ in self._each("[", "]"):
                    yield from self._object()
            else:
                yield from self._object()

    def _object(self) -> Iterator[Any]:
        members, is_collection = {}, False
        for _ in self._each("{", "}"):
            key = str(self._value())
            self._expect(":")
            if key in self._lists:
                is_collection = True
                yield from (self._value() for _ in self._each("[", "]"))
            else:
                members[key] = self._value()
        if not is_collection:
            yield members

    def _each(self, opening: str, closing: str) -> Iterator[None]:
        """Pauses before each element of an array or member of an object."""
        self._expect(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self._at += 1
                yield
        self._expect(closing)

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODE(self._text, self._at)
            except RecursionError:
                raise self._broken("it is nested too deeply") from None
            except ValueError as error:
                if not self._fill():
                    raise self._broken(getattr(error, "msg", "unreadable value")) from error
                continue
            if end < len(self._text) or not self._fill():  # a number may go on in the next chunk
                self._at = end
                return value

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._broken(f"expected {mark!r}")
        self._at += 1

    def _fill(self) -> bool:
        held = len(self._text) - self._at
        self._settings.check_size(held, self._path, f"document {self.count + 1}")
        if more := self._stream.read(max(lines.CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _broken(self, cause: str) -> InputError:
        return InputError(f"{self._path}, document {self.count + 1}: the JSON is truncated or broken ({cause})")
