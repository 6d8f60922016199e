"""Members, folds and trials, as parallel tasks."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

from pyspark.sql import SparkSession

from graphner_spark.model.folds import Course
from graphner_spark.spark.frames import Shared, each


class SparkRunner:
    """A `Runner` with a task for each item. It serves one course, which is broadcast once."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._shared: Shared[Course] | None = None

    def __call__(self, course: Course, function: Callable[[Course, Any], Any], items: Sequence[Any]) -> list[Any]:
        shared = self._shared = self._shared or Shared(self._spark, course, copy)
        return each(self._spark, lambda item: function(shared.get(), item), items)
