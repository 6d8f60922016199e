"""The one record type that every reader yields and every writer takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, Self

import pyarrow as pa

# Offsets count code points of `text`, end exclusive.
MENTION = pa.struct([("start", pa.int32()), ("end", pa.int32()), ("type", pa.string()), ("score", pa.float32())])
# A passage runs up to the line feed before the next one. `offset` is the file's own offset for it, as in BioC.
PASSAGE = pa.struct([("start", pa.int32()), ("section", pa.string()), ("offset", pa.int64())])

DOCUMENT, DELETION, REJECTED = "document", "deletion", "rejected"

RECORDS = pa.schema(
    [
        ("kind", pa.string()),  # DOCUMENT, DELETION or REJECTED
        ("id", pa.string()),
        ("text", pa.string()),  # never null in a document
        ("passages", pa.list_(PASSAGE)),  # null or empty where the format has none
        ("mentions", pa.list_(MENTION)),  # null where the file carries no annotation
        ("alternatives", pa.list_(MENTION)),  # null where there is no file of alternative spans
        ("version", pa.int32()),
        ("year", pa.int32()),
        ("language", pa.string()),
        ("retracted", pa.bool_()),
        ("licence", pa.string()),
        ("source", pa.string()),  # the file
        ("place", pa.string()),  # where in the file, in words: "line 12"
        ("position", pa.int64()),  # grows through the file, so (source, position) names a record
        ("revision", pa.string()),  # sorts an id's revisions, oldest first; null where the format has none
        ("notes", pa.list_(pa.string())),  # what was dropped or mended, one fixed phrase each; counted in summaries
        ("reason", pa.string()),  # why a record was rejected
    ]
)

EMPTY_TEXT = "empty text"


class Mention(NamedTuple):
    start: int
    end: int
    type: str
    score: float | None = None


Passage = tuple[int, str | None, int | None]  # the fields of PASSAGE


@dataclass(slots=True)
class Record:
    """One row of RECORDS, for the formats that are read or written a document at a time."""

    id: str | None = None
    text: str = ""
    place: str | None = None
    kind: str = DOCUMENT
    passages: list[Passage] | None = None
    mentions: list[Mention] | None = None
    alternatives: list[Mention] | None = None
    version: int | None = None
    year: int | None = None
    language: str | None = None
    retracted: bool | None = None
    licence: str | None = None
    source: str | None = None
    position: int | None = None
    revision: str | None = None
    notes: list[str] = field(default_factory=list)
    reason: str | None = None

    @classmethod
    def of_passages(cls, id: str, parts: Iterable[tuple[str | None, str]], place: str) -> Self:
        """A document from its (section, text) parts."""
        texts, start = [], 0
        passages: list[Passage] = []
        for section, text in parts:
            passages.append((start, section, None))
            texts.append(text)
            start += len(text) + 1
        return cls(id, "\n".join(texts), place, passages=passages)

    @classmethod
    def of_abstract(cls, id: str, title: str, abstract: str, place: str) -> Self:
        """An empty title keeps its line, so that the abstract's offsets are PubTator's."""
        return cls.of_passages(id, [("title", title), ("abstract", abstract)][: 2 if abstract else 1], place)

    @classmethod
    def rejected(cls, place: str | None, reason: str, id: str | None = None) -> Self:
        return cls(id, place=place, kind=REJECTED, reason=reason)


class Note(NamedTuple):
    """Something dropped that belongs to no document. It is counted with the notes of the file's last record."""

    phrase: str


def to_batch(records: Sequence[Record]) -> pa.RecordBatch:
    columns = [pa.array(list(map(attrgetter(column.name), records)), column.type) for column in RECORDS]
    return pa.record_batch(columns, schema=RECORDS)


def conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Just the columns of a schema; those that the rows lack are null."""
    held = set(rows.column_names)
    return pa.table([rows[f.name] if f.name in held else pa.nulls(len(rows), f.type) for f in schema], schema=schema)


def documents_of(batches: Iterable[pa.RecordBatch]) -> Iterator[Record]:
    """The documents of some batches, with the id, text, passages and mentions that writers need."""
    for batch in batches:
        ids, texts, kinds = (batch[name].to_pylist() for name in ("id", "text", "kind"))
        rows = zip(kinds, ids, texts, _tuples(batch["passages"]), _tuples(batch["mentions"]), strict=True)
        for kind, id, text, passages, mentions in rows:
            if kind == DOCUMENT:
                yield Record(id, text, passages=passages, mentions=list(map(Mention._make, mentions)))


def _tuples(lists: pa.ListArray) -> Iterator[list]:
    """Several times quicker than `to_pylist`, which makes a dict of every struct."""
    flat = list(zip(*(column.to_pylist() for column in lists.flatten().flatten()), strict=True))
    start = 0
    for length in lists.value_lengths().fill_null(0).to_pylist():
        yield flat[start : start + length]
        start += length
