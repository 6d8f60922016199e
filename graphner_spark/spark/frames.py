"""What every stage needs: Arrow functions on DataFrames, values opened once a worker, and Parquet between stages."""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from graphner_spark import folders, tables
from graphner_spark.formats import files
from graphner_spark.spark import hadoop

RESULTS = pa.schema([("number", pa.int64()), ("result", pa.string())])
_NAMES = pa.schema([("name", pa.string())])
T = TypeVar("T")
Function = Callable[[Iterator[pa.RecordBatch]], Iterable[pa.Table | pa.RecordBatch]]
Step = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]
Branch = tuple[DataFrame, Step, pa.Schema]
_MADE: WeakKeyDictionary[DataFrame, list[Branch]] = WeakKeyDictionary()  # on the driver: how each result was made
_OPENED: dict[str, Any] = {}  # in a worker process; Spark reuses those from task to task
_MOST_OPENED = 6
_CLUSTER_CORES = 32


class Shared(Generic[T]):
    """Plain data that is broadcast, and turned into its working form once in each worker."""

    def __init__(self, spark: SparkSession, data: Any, opener: Callable[[Any], T]) -> None:
        self._broadcast, self._opener, self._key = spark.sparkContext.broadcast(data), opener, uuid.uuid4().hex

    def get(self) -> T:
        if self._key not in _OPENED:
            if len(_OPENED) >= _MOST_OPENED:
                del _OPENED[next(iter(_OPENED))]
            _OPENED[self._key] = self._opener(self._broadcast.value)
        return _OPENED[self._key]


def cores_of(spark: SparkSession) -> int:
    """To plan for. On a cluster Spark counts only the executors that it has so far, perhaps none."""
    context = spark.sparkContext
    return max(context.defaultParallelism, 1 if str(context.master).startswith("local") else _CLUSTER_CORES)


def map_batches(frame: DataFrame, function: Function, schema: pa.Schema) -> DataFrame:
    """`function` takes a partition's batches.

    On the result of another such call the two are joined into one. Spark would give each a Python process of its own,
    with its own copy of the models, and pass every row through the JVM between them.
    """
    configuration = hadoop.configuration_in_use()

    def after(earlier: Step) -> Step:
        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            hadoop.mount_on_executor(configuration)
            for result in function(earlier(batches)):
                if len(result):
                    yield from pa.table(result).select(schema.names).cast(schema).to_batches()

        return run

    made: Sequence[Any] = [(frame, iter)] if frame.is_cached or frame not in _MADE else _MADE[frame]
    return _frame_of([(source, after(step), schema) for source, step, *_ in made])


def union(*frames: DataFrame) -> DataFrame:
    """Of results of `map_batches`, such that the next one is still joined to each."""
    return _frame_of([branch for frame in frames for branch in _MADE[frame]])


def _frame_of(branches: list[Branch]) -> DataFrame:
    parts = (source.mapInArrow(step, from_arrow_schema(schema)) for source, step, schema in branches)
    _MADE[frame := reduce(lambda both, part: both.union(part), parts)] = branches
    return frame


def tasks(spark: SparkSession, count: int) -> DataFrame:
    """The numbers up to `count`, as `id`, one to a partition."""
    return spark.range(count, numPartitions=max(count, 1))


def numbers(batches: Iterable[pa.RecordBatch]) -> list[int]:
    """The inverse of `tasks`, on an executor."""
    return [number for batch in batches for number in batch["id"].to_pylist()]


def result(number: int, value: Any) -> pa.Table:
    """RESULTS: a task's small answer, as JSON."""
    return pa.table([[number], [json.dumps(value)]], schema=RESULTS)


def collected(results: DataFrame) -> dict[int, Any]:
    return {number: json.loads(value) for number, value in sorted(results.collect())}


def each(spark: SparkSession, function: Callable[[T], Any], items: Sequence[T]) -> list[Any]:
    """What `function` gives for each item, a task to each."""

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        return (result(number, function(items[number])) for number in numbers(batches))

    return list(collected(map_batches(tasks(spark, len(items)), run, RESULTS)).values()) if items else []


def hadoop_path(path: str) -> str:
    """A path as Spark must be given it, whatever the cluster's default file system."""
    return f"file://{path}" if path.startswith("/") else re.sub("^s3:", "s3a:", path)


def read_parquet(spark: SparkSession, path: str, schema: StructType) -> DataFrame:
    escaped = re.sub(r"([\\*?\[\]{}])", r"\\\1", hadoop_path(path))  # Spark reads a path as a glob
    return spark.read.schema(schema).parquet(escaped)


def cut(frame: DataFrame, path: str) -> DataFrame:
    """The same rows, read back from Parquet. Unlike a local checkpoint, this survives the loss of an executor.

    Spark's default committer relies on renaming folders, which object stores cannot do safely. Here each attempt at a
    task writes a file of its own, and the driver moves in those of the attempts that Spark accepted.
    """
    schema, attempts = to_arrow_schema(frame.schema), f"{path}-attempts"

    def write(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        if held := list(batches):
            name = uuid.uuid4().hex
            tables.write(pa.Table.from_batches(held).cast(schema), f"{attempts}/{name}", compression="snappy")
            yield pa.table([[name]], schema=_NAMES)

    written = map_batches(frame, write, _NAMES).collect()
    files.make_folder(path)
    if not written:
        tables.write(schema.empty_table(), f"{path}/part-00000.parquet")
    for number, (name,) in enumerate(written):
        folders.move(f"{attempts}/{name}", f"{path}/part-{number:05}.parquet")
    folders.remove(attempts)
    return read_parquet(frame.sparkSession, path, frame.schema)
