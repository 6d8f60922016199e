"""What a format is, and what it is given to work on."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import pyarrow as pa
from lxml import etree

from graphner_spark.formats import files
from graphner_spark.formats.records import Note, Record
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import Span

HEAD_BYTES = 8192
# No DTD, no network and no entities; libxml2's limits on nesting and on the size of a text stay on.
SAFE_XML = {"load_dtd": False, "no_network": True, "resolve_entities": False, "huge_tree": False}


@dataclass(frozen=True, slots=True)
class Source:
    """One task's share of the input: a file, or a part of a large one."""

    path: str
    size: int
    format: str
    name: str  # the path below the input folder without its extensions, from which ids are made
    companions: tuple[tuple[str, str], ...] = ()  # (role, path)
    part: int = 0
    start: int = 0  # of the part, in the format's own unit: bytes or row groups
    stop: int | None = None
    stamp: str = ""  # changes when the file, a companion or the way that it is read does

    def companion(self, role: str) -> str | None:
        return dict(self.companions).get(role)


class Candidate:
    """A file whose format is to be recognised. Its first bytes are read only if a format asks for them."""

    def __init__(self, path: str, siblings: Mapping[str, list[str]], settings: InputSettings) -> None:
        self.path = path
        self.siblings = siblings  # the paths of its folder's files, by plain_name
        self.settings = settings
        self.name = plain_name(path)
        stem, dot, extension = self.name.rpartition(".")
        self.stem, self.suffix = (stem, dot + extension) if stem else (self.name, "")

    def beside(self, *names: str) -> str | None:
        """The first of these files that lies in the same folder, in any letter case; in this file's, given a choice."""
        for name in names:
            if name != self.name and name in self.siblings:
                return max(self.siblings[name], key=lambda path: sum(map(str.__eq__, path, self.path)))
        return None

    @cached_property
    def data(self) -> bytes:
        with files.open_bytes(self.path) as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head(self) -> str:
        """The start of the text, with line feeds for line ends and no white space in front."""
        text = self.data.decode(self.settings.encoding, "replace").removeprefix("\ufeff").lstrip()
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def folded(self) -> str:
        return self.head.casefold()

    @cached_property
    def lines(self) -> list[str]:
        """The first lines that are not blank, without one that the head's end may have cut."""
        lines = self.head.split("\n")
        if len(self.data) == HEAD_BYTES and len(lines) > 1:
            lines.pop()
        return [line for line in lines if line.strip()][:20]

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        """Whether at least half of the first lines match, which allows for a title or a broken line."""
        matches = sum(1 for line in self.lines if pattern.fullmatch(line))
        return matches > 0 and 2 * matches >= len(self.lines)

    @cached_property
    def root(self) -> str | None:
        """The name of the root element, if this is XML."""
        if not (self.head.startswith("<") or self.suffix in (".xml", ".nxml")):
            return None
        parser = etree.XMLPullParser(["start"], recover=True, **SAFE_XML)
        with suppress(etree.XMLSyntaxError):
            parser.feed(self.head.encode(errors="replace") if self.head.startswith("<") else self.data)
        with suppress(UnicodeError):
            return next((element.tag for _, element in parser.read_events()), None)
        return None


def plain_name(path: str) -> str:
    return path.rpartition("/")[2].lower().removesuffix(".gz")


Item: TypeAlias = Record | Note | pa.RecordBatch
Claim = tuple[str, Span] | Record  # a span in the document of that id, or a rejected line


@dataclass(frozen=True)
class Format:
    """One file format. Only a name and one of `read` and `read_spans` are needed."""

    name: str
    read: Callable[[Source, InputSettings], Iterable[Item]] | None = None
    recognise: Callable[[Candidate], bool] | None = None
    roots: tuple[str, ...] = ()  # the root elements of an XML format, which recognise it
    suffixes: tuple[str, ...] = ()  # decide where no format recognises the content
    companions: Callable[[Candidate], Mapping[str, str | None]] | None = None  # role -> path
    split: Callable[[Source, InputSettings], Iterable[Source]] | None = None
    # Takes the batches, the path of the part's files less any extension, and the counts to add its losses to.
    write: Callable[[Iterable[pa.RecordBatch], str, Counter[str]], None] | None = None
    # For a file of annotations that has no text: its spans, and the means to turn them into offsets of a text.
    read_spans: Callable[[str, InputSettings], Iterator[Claim]] | None = None
    locate: Callable[[str, list[Span]], list[Span]] | None = None
    binary: bool = False
    typed: bool = True  # whether the format names each mention's type
