"""Plain text: a file is a document."""

from collections.abc import Iterator

from graphner_spark.formats import lines
from graphner_spark.formats.base import Format, Source
from graphner_spark.formats.records import Record
from graphner_spark.formats.settings import InputSettings


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    yield Record(source.name, lines.whole_text(source.path, settings), "line 1")


TEXT = Format("text", _read, suffixes=(".txt", ".text"))
