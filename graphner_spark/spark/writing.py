"""Documents and their mentions in the field's formats, written on the executors."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from graphner_spark import formats
from graphner_spark.formats import DOCUMENT, MENTION, RECORDS
from graphner_spark.spark.frames import map_batches

_COUNTS = pa.schema([("what", pa.string()), ("n", pa.int64())])


def export(documents: DataFrame, to: Sequence[str], folder: str) -> Counter[str]:
    """Write `folder`/FORMAT, one file or more a partition. Returns counts of what the formats cannot hold."""
    return sum((_export(documents, format, f"{folder}/{format}") for format in to), Counter())


def _export(documents: DataFrame, format: str, folder: str) -> Counter[str]:
    plain = F.transform(
        "mentions", lambda mention: F.struct(*(mention[field.name].alias(field.name) for field in MENTION))
    )
    present = [name for name in RECORDS.names if name in documents.columns]
    rows = documents.select(*present).withColumns({"mentions": plain, "kind": F.lit(DOCUMENT)})

    def write(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        task = TaskContext.get()
        assert task
        counts = formats.write(format, map(_as_records, batches), folder, task.partitionId())
        yield pa.table([list(counts), list(counts.values())], schema=_COUNTS)

    counts = Counter[str]()
    for what, n in map_batches(rows, write, _COUNTS).collect():
        counts[f"{format}: {what}"] += n
    return counts


def _as_records(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [batch[field.name] if field.name in batch.schema.names else pa.nulls(len(batch)) for field in RECORDS]
    return pa.record_batch(columns, names=RECORDS.names).cast(RECORDS)
