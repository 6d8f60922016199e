"""Files to records, on the executors; then one record an id."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from graphner_spark import formats
from graphner_spark.formats import CONFLICT, CONFLICT_REASON, CURRENT, MENTION, RECORDS, REJECTED, InputSettings, Source
from graphner_spark.spark.exchange import key_of
from graphner_spark.spark.frames import Shared, map_batches, numbers, read_parquet, tasks

_TASK_BYTES = 256 << 20
_BUCKET_BYTES = 96 << 20  # a bucket is sorted and decoded in one task's memory
_FILE_COST = 2000  # bytes that could be read in the time it takes to open a file


def read_records(
    spark: SparkSession,
    sources: Sequence[Source],
    settings: InputSettings,
    process: Callable[[pa.RecordBatch], Iterable[pa.RecordBatch]] = lambda records: [records],
    schema: pa.Schema = RECORDS,
) -> DataFrame:
    """Every record, each batch put through `process` where it is read, so that no text need cross into the JVM."""
    shares = _shared_out(sources, spark.sparkContext.defaultParallelism)
    shared = Shared(spark, shares, list)

    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for task in numbers(batches):
            for records in formats.read(shared.get()[task], settings):
                yield from process(records)

    return map_batches(tasks(spark, len(shares)), read, schema)


def _shared_out(sources: Sequence[Source], cores: int) -> list[list[Source]]:
    """Tasks of about equal size: the largest source first, each to the task that has least."""
    total = sum(source.size + _FILE_COST for source in sources)
    count = min(len(sources), cores * math.ceil(total / _TASK_BYTES / cores))
    loads, shares = [(0, task) for task in range(count)], [list[Source]() for _ in range(count)]
    for source in sorted(sources, key=lambda source: -source.size):
        load, task = loads[0]
        shares[task].append(source)
        heapq.heapreplace(loads, (load + source.size + _FILE_COST, task))
    return shares


def bucket_count(sources: Sequence[Source], cores: int, growth: float = 1) -> int:
    """`growth` is how many times the size of its text a record may come to."""

    def text_bytes(source: Source) -> float:
        name = source.path.lower()
        return (
            source.size
            * (3.5 if name.endswith((".gz", ".tgz", ".parquet")) else 1)
            / (4 if "xml" in source.format else 1)
        )

    total = growth * sum(map(text_bytes, sources))
    return 1 if total < _BUCKET_BYTES / 32 else cores * math.ceil(total / _BUCKET_BYTES / cores)


def resolved(records: DataFrame, schema: pa.Schema, buckets: int) -> DataFrame:
    """The records with a `status` and the `key` of their id's bucket: a bucket to a partition, in reading order."""
    name = F.coalesce("id", F.concat("source", F.col("position").cast("string")))
    keyed = records.withColumn("key", key_of(F.pmod(F.xxhash64(name), F.lit(buckets)), buckets))

    def resolve(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        if held := list(batches):
            rows = pa.Table.from_batches(held).sort_by([("source", "ascending"), ("position", "ascending")])
            status = formats.resolve(rows)
            conflict = pc.equal(status, CONFLICT)
            reason = pc.if_else(conflict, CONFLICT_REASON, rows["reason"])
            rows = rows.set_column(rows.schema.get_field_index("reason"), "reason", reason)
            yield rows.append_column("status", pc.if_else(conflict, REJECTED, status))

    with_status = pa.schema([*schema, ("key", pa.int32()), ("status", pa.string())])
    return map_batches(keyed.repartition(buckets, "key"), resolve, with_status)


def read_output(spark: SparkSession, folder: str) -> DataFrame:
    """The documents of an output of `tag`, each with its `mentions`."""
    found = read_parquet(spark, f"{folder}/mentions").groupBy(F.col("doc_id").alias("id"))
    nested = found.agg(F.array_sort(F.collect_list(F.struct(*MENTION.names))).alias("mentions"))
    documents = read_parquet(spark, f"{folder}/documents").join(nested, "id", "left")
    return documents.withColumn("mentions", F.coalesce("mentions", F.array()))


def current(records: DataFrame) -> DataFrame:
    return records.where(F.col("status") == CURRENT)


def rejected(records: DataFrame) -> DataFrame:
    return records.where(F.col("status") == REJECTED).select(F.col("source").alias("file"), "place", "id", "reason")


def tally(records: DataFrame, settings: InputSettings, **sums: str) -> Counter[str]:
    """Resolved records by status and note, and `sums` of SQL expressions over those that stand.

    Raises InputError for a file with too many rejects.
    """
    stands = F.col("status") == CURRENT
    items = F.concat(
        F.array(F.struct(F.when(stands, "documents").otherwise(F.col("status")).alias("what"), F.lit(1).alias("n"))),
        F.transform(F.coalesce("notes", F.array()), lambda note: F.struct(note.alias("what"), F.lit(1).alias("n"))),
        *(
            F.array(F.struct(F.lit(what).alias("what"), F.when(stands, F.expr(n)).alias("n")))
            for what, n in sums.items()
        ),
    )
    rows = records.select(F.inline(items)).groupBy("what").agg(F.sum("n")).collect()
    counts = Counter({"documents": 0, **dict.fromkeys(sums, 0)} | {what: n or 0 for what, n in sorted(rows)})
    if counts[REJECTED]:
        bad = F.col("status") == REJECTED
        cause = F.min_by(F.concat_ws(": ", "place", "reason"), F.when(bad, F.col("position")))
        by_file = records.groupBy("source").agg(F.count_if(bad).alias("bad"), F.count("*").alias("all"), cause)
        worst = by_file.where("bad > 0").orderBy((F.col("bad") / F.col("all")).desc(), "source").take(10_000)
        formats.check_rejected({row[0]: (row[1], row[2]) for row in worst}, settings, {row[0]: row[3] for row in worst})
    return counts
