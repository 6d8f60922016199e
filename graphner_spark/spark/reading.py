"""Files to records, on the executors, and all the records of an id to one bucket."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from graphner_spark import formats, tables
from graphner_spark.compiled import one_array
from graphner_spark.crf.examples import OUTSIDE_COLUMN
from graphner_spark.formats import DOCUMENT, InputSettings, Source
from graphner_spark.spark.exchange import PARCELS, Block, gathered, receive, send
from graphner_spark.spark.frames import RESULTS, Shared, cores_of, map_batches, numbers, tasks
from graphner_spark.updates import store
from graphner_spark.updates.engine import Predictions
from graphner_spark.updates.records import bucket_of, hashed, resolved, with_columns

Batches = Iterator[pa.RecordBatch]

_TASK_BYTES = 256 << 20
_FILE_COST = 2000  # bytes that could be read in the time it takes to open a file
_RECORDS = ""  # the kind of their parcels; predictions have their tagger's name
_PREDICTED = ["id", "text_hash", "mentions"]


def in_buckets(
    spark: SparkSession,
    sources: Sequence[Source],
    settings: InputSettings,
    buckets: int,
    function: Callable[[int, pa.Table], Iterable[pa.Table]],
    schema: pa.Schema = RESULTS,
    *,
    annotations: bool = False,
    outside: Mapping[str, Predictions] | None = None,
) -> DataFrame:
    """Call `function` for each bucket that has any, with its number and its RECORDS, with `text_hash` and `status`."""

    def theirs(records: pa.Table) -> pa.Table:
        return hashed(records.filter(pc.field("kind") == DOCUMENT), annotations=True).select(_PREDICTED)

    parcels, names = (
        _sent(spark, sources, settings, _RECORDS, partial(hashed, annotations=annotations), buckets),
        sorted(outside or {}),
    )
    for name, given in (outside or {}).items():
        if isinstance(given, str):
            parcels = parcels.union(_sent_output(spark, given, name, buckets))
        else:
            parcels = parcels.union(_sent(spark, given, settings.in_any_format(), name, theirs, buckets))

    def run(block: Block) -> Iterable[pa.Table]:
        if _RECORDS not in block:
            return ()
        records = resolved(block.pop(_RECORDS))
        for name in names:
            records = _with_predictions(records, name, block.get(name))
        return function(block.number, records)

    return receive(parcels, buckets, run, schema)


def _sent(
    spark: SparkSession,
    sources: Sequence[Source],
    settings: InputSettings,
    kind: str,
    chosen: Callable[[pa.Table], pa.Table],
    buckets: int,
) -> DataFrame:
    shares = _shared_out(sources, cores_of(spark))
    shared = Shared(spark, shares, list)

    def read(batches: Batches) -> Batches:
        for task in numbers(batches):
            for records in gathered(formats.read(shared.get()[task], settings)):
                rows = chosen(records)
                yield from send(kind, rows, bucket_of(rows, buckets), buckets)

    return map_batches(tasks(spark, len(shares)), read, PARCELS)


def _sent_output(spark: SparkSession, folder: str, kind: str, buckets: int) -> DataFrame:
    paths = tables.parts(f"{folder}/{store.DOCUMENTS}")

    def read(batches: Batches) -> Batches:
        for rows in map(partial(store.annotated_part, columns=_PREDICTED[:2]), (paths[n] for n in numbers(batches))):
            yield from send(kind, rows, bucket_of(rows, buckets), buckets)

    return map_batches(tasks(spark, len(paths)), read, PARCELS)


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


def _with_predictions(records: pa.Table, name: str, predicted: pa.Table | None) -> pa.Table:
    """Offsets into another text would mislead, so predictions for one count as missing."""

    def keys(rows: pa.Table) -> pa.Array:
        return one_array(pc.binary_join_element_wise(rows["id"], rows["text_hash"].cast(pa.string()), " "))

    predicted = predicted or formats.conformed(records[:0], store.schema_of(" ".join(_PREDICTED)))
    row = pc.index_in(keys(records), keys(predicted))
    missing = pc.and_(row.is_null(), one_array(pc.equal(records["kind"], DOCUMENT))).to_pylist()
    note = [f"no prediction of {name} for this id and text"]
    notes = [(held or []) + note * lacks for held, lacks in zip(records["notes"].to_pylist(), missing, strict=True)]
    columns = {"notes": pa.array(notes, records["notes"].type), OUTSIDE_COLUMN + name: predicted["mentions"].take(row)}
    return with_columns(records, **columns)
