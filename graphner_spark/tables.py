"""Arrow tables as files, on any file system."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from graphner_spark import folders
from graphner_spark.errors import InputError
from graphner_spark.formats import files

# Columns of few values. For any other, building a dictionary costs more than compression saves.
_REPETITIVE = ["type", "section", "model", "source", "file", "language", "licence", "kind", "status", "reason"]


def read(path: str, columns: Sequence[str] | None = None) -> pa.Table:
    with files.open_raw(path) as stream:
        return pq.ParquetFile(stream).read(columns, use_threads=False)


def parts(folder: str) -> list[str]:
    """The files of a Parquet data set."""
    return [f"{folder}/{name}" for name in folders.names(folder) if name.endswith(".parquet") and name[0] not in "._"]


def read_parts(folder: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    if not (paths := parts(folder)):
        raise InputError(f"{folder}: there is no Parquet file in it")
    return (read(path, columns) for path in paths)


def write(rows: pa.Table, path: str, compression: str = "zstd") -> None:
    files.make_folder(path.rpartition("/")[0])
    group = max(1, min(1 << 20, len(rows) * (64 << 20) // (rows.nbytes + 1)))
    with files.create(path) as stream:
        pq.write_table(rows, stream, group, compression=compression, use_dictionary=_REPETITIVE)


def spill(rows: pa.Table, path: str) -> None:
    """For a later stage of the same run: several times quicker than Parquet, both ways."""
    files.make_folder(path.rpartition("/")[0])
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with files.create(path) as stream, pa.ipc.new_stream(stream, rows.schema, options=options) as writer:
        writer.write_table(rows)


def unspill(path: str) -> pa.Table:
    with files.open_raw(path) as stream:
        return pa.ipc.open_stream(stream).read_all()
