"""Parquet, with an id, a text and perhaps mentions in each row."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphner_spark.errors import InputError
from graphner_spark.formats import columns, files
from graphner_spark.formats.base import Format, Item, Source
from graphner_spark.formats.settings import InputSettings

_SLICE_BYTES = 2 << 20


@contextmanager
def _open(path: str) -> Iterator[pq.ParquetFile]:
    with files.open_raw(path) as raw:
        if not files.is_gzipped(raw):
            yield pq.ParquetFile(raw, pre_buffer=False, buffer_size=1 << 20)
            return
    # Parquet is read from its end, which a gzip stream cannot do.
    with files.open_bytes(path) as stream, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield pq.ParquetFile(copy, pre_buffer=False, buffer_size=1 << 20)


def _split(source: Source, settings: InputSettings) -> Iterator[Source]:
    """Runs of row groups."""
    with files.open_raw(source.path) as raw:
        metadata = None if files.is_gzipped(raw) else pq.read_metadata(raw)
    if not metadata or not metadata.num_row_groups:
        yield source
        return
    part = start = size = 0
    for stop in range(1, metadata.num_row_groups + 1):
        size += metadata.row_group(stop - 1).total_byte_size
        if size >= settings.split_mb << 20 or stop == metadata.num_row_groups:
            yield replace(source, size=size, part=part, start=start, stop=stop)
            part, start, size = part + 1, stop, 0


def _read(source: Source, settings: InputSettings) -> Iterator[Item]:
    with _open(source.path) as file:
        names = file.schema_arrow.names
        id, text = columns.choose_columns(names, source.path, settings)
        mentions = columns.find_column(names, "mentions")
        wanted = list(dict.fromkeys(filter(None, (id, text, mentions))))
        row = 1 + sum(file.metadata.row_group(group).num_rows for group in range(source.start))
        for group in range(source.start, file.num_row_groups if source.stop is None else source.stop):
            stored = file.metadata.row_group(group)
            # Repeated texts are stored once, so the stored size alone cannot bound a slice.
            rows = min(max(_SLICE_BYTES * stored.num_rows // (stored.total_byte_size + 1), 1), 4096)
            for batch in file.iter_batches(rows, [group], wanted, use_threads=False):
                ids, texts = _strings(batch[id], id, source.path), _strings(batch[text], text, source.path)
                longest = pc.max(pc.binary_length(texts)).as_py() or 0
                settings.check_size(longest, source.path, f"rows {row} to {row + len(batch) - 1}")
                where = columns.places("row", np.arange(row, row + len(batch)))
                yield from columns.from_columns(ids, texts, batch[mentions] if mentions else None, where, settings)
                row += len(batch)


def _strings(column: pa.Array, name: str, path: str) -> pa.Array:
    try:
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        strings = (column.cast(pa.int64()) if pa.types.is_floating(column.type) else column).cast(pa.string())
        strings.validate(full=True)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{path}: the column {name!r}, of type {column.type}, is not UTF-8 text") from error
    return strings


PARQUET = Format(
    "parquet", _read, lambda file: file.data.startswith(b"PAR1\x15"), suffixes=(".parquet",), split=_split, binary=True
)
