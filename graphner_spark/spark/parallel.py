"""Members, folds and trials, as parallel tasks."""

import json
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from graphner_spark.model.folds import Course
from graphner_spark.spark.frames import Shared, map_batches, numbers, tasks

_RESULTS = pa.schema([("number", pa.int64()), ("result", pa.string())])


class SparkRunner:
    """A `Runner` with a task for each item. It serves one course, which is broadcast once."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._shared: Shared[Course] | None = None

    def __call__(self, course: Course, function: Callable[[Course, Any], Any], items: Sequence[Any]) -> list[Any]:
        if not items:
            return []
        shared = self._shared = self._shared or Shared(self._spark, course, copy)

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
            for number in numbers(batches):
                yield pa.table([[number], [json.dumps(function(shared.get(), items[number]))]], schema=_RESULTS)

        rows = map_batches(tasks(self._spark, len(items)), run, _RESULTS).collect()
        return [json.loads(result) for _, result in sorted(rows)]
