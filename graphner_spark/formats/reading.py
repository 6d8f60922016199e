"""From sources to batches of RECORDS. This runs on the executors."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from graphner_spark.errors import InputError
from graphner_spark.formats import files
from graphner_spark.formats.base import Item, Source
from graphner_spark.formats.records import DOCUMENT, EMPTY_TEXT, RECORDS, Note, Record, to_batch
from graphner_spark.formats.registry import FORMATS
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import retype

BATCH_BYTES = 8 << 20
_HELD_RECORDS = 256  # more would outgrow the cache and set off full garbage collections
_ROW_BYTES = 200  # what a row costs besides its text, so that a batch of empty texts ends too


def read(sources: Iterable[Source], settings: InputSettings) -> Iterator[pa.RecordBatch]:
    """The records of the sources, in order, in batches of about 8 MB of text."""
    batches = _batches(item for source in sources for item in _items(source, settings))
    while True:
        with _uncollected():
            batch = next(batches, None)
        if batch is None:
            return
        yield batch


def read_items(items: Iterable[Item], name: str, settings: InputSettings) -> Iterator[pa.RecordBatch]:
    """The same, for what does not come from a file."""
    return _batches(_placed(items, name, 0, settings))


@contextmanager
def _uncollected() -> Iterator[None]:
    """A batch is a great many small objects in no cycle. Walking them over and over makes large files slow."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _batches(items: Iterable[Record | pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    batches: list[pa.RecordBatch] = []
    records: list[Record] = []
    size = 0
    for item in items:
        if isinstance(item, Record):
            records.append(item)
            size += len(item.text) + _ROW_BYTES
        else:
            batches += [to_batch(records), item] if records else [item]
            records = []
            size += item["text"].nbytes + _ROW_BYTES * len(item)
        if len(records) == _HELD_RECORDS:
            batches.append(to_batch(records))
            records = []
        if size >= BATCH_BYTES:
            yield _joined(batches, records)
            batches, records, size = [], [], 0
    if size:
        yield _joined(batches, records)


def _joined(batches: list[pa.RecordBatch], records: list[Record]) -> pa.RecordBatch:
    parts = [*batches, to_batch(records)] if records else batches
    return parts[0] if len(parts) == 1 else pa.concat_batches(parts)


def _items(source: Source, settings: InputSettings) -> Iterator[Record | pa.RecordBatch]:
    reader = FORMATS[source.format].read
    if not reader:
        raise InputError(f"{source.path}: it holds annotations and no text")
    if source.part == 0 and (checksum := source.companion("checksum")):
        files.verify(source.path, checksum)
    return _placed(reader(source, settings), source.path, source.part << 32, settings)


def _placed(
    items: Iterable[Item], path: str, position: int, settings: InputSettings
) -> Iterator[Record | pa.RecordBatch]:
    """With what every format leaves to be filled in."""
    held: Record | None = None  # the last record, which takes the file's own notes
    notes: list[str] = []
    for item in items:
        if isinstance(item, Note):
            notes.append(item.phrase)
            continue
        if held:
            yield held
            held = None
        if isinstance(item, Record):
            item.source, item.position = path, position
            held = _finished(item, settings)
            position += 1
        elif len(item):
            item = _with_column(item, "source", pa.repeat(path, len(item)))
            yield _with_column(item, "position", pa.array(np.arange(position, position + len(item))))
            position += len(item)
    if held:
        held.notes += notes
        yield held
    elif notes:
        raise InputError(f"{path}: there are no documents in it ({notes[0]})")


def _with_column(batch: pa.RecordBatch, name: str, column: pa.Array) -> pa.RecordBatch:
    return batch.set_column(RECORDS.get_field_index(name), RECORDS.field(name), column)


def _finished(record: Record, settings: InputSettings) -> Record:
    if record.kind != DOCUMENT:
        return record
    if not record.text or record.text.isspace():
        record.notes.append(EMPTY_TEXT)
    if settings.types or settings.rename_types:
        record.mentions = record.mentions and retype(record.mentions, settings, record.notes)
        record.alternatives = record.alternatives and retype(record.alternatives, settings, [])
    return record
