"""Propagation by equation 2, as iterative DataFrame joins."""

import math
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from graphner_spark import folders
from graphner_spark.graph.propagation import BELIEFS, updated
from graphner_spark.graph.settings import PropagationSettings
from graphner_spark.spark.frames import cores_of, cut, map_batches

_ROUNDS_A_CUT = 4
_CELLS = 20_000_000  # edges times labels in one task
_LEAST_EDGES = 100_000  # fewer are not worth a task


def propagate(
    vertices: DataFrame, edges: DataFrame, labels: int, settings: PropagationSettings, work: str, size: int = 0
) -> DataFrame:
    """BELIEFS after `rounds` rounds, or once none moves by `tolerance`. `work` is scratch; `size` counts edges."""
    blocks = max(math.ceil(size * (labels + 4) / _CELLS), min(cores_of(vertices.sparkSession), size // _LEAST_EDGES), 1)
    start = vertices.select("vertex", "labelled", "belief")
    beliefs, kept = start.drop("labelled"), None
    for number in range(1, settings.rounds + 1):
        before, beliefs = beliefs, _round(start, edges, beliefs, settings, blocks)
        if settings.tolerance or (number % _ROUNDS_A_CUT == 0 and number < settings.rounds):
            beliefs = cut(beliefs, f"{work}/round-{number}")
            if settings.tolerance and _greatest_change(before, beliefs) < settings.tolerance:
                break
            if kept:
                folders.remove(kept)
            kept = f"{work}/round-{number}"
    return beliefs


def _round(
    start: DataFrame, edges: DataFrame, beliefs: DataFrame, settings: PropagationSettings, blocks: int
) -> DataFrame:
    def update(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        if held := list(batches):
            yield updated(pa.Table.from_batches(held), settings)

    heard = edges.join(beliefs.withColumnRenamed("vertex", "neighbour").hint("shuffle_hash"), "neighbour", "inner")
    # Summed in Arrow: a column for each label would take Spark seconds to compile, and an array it would interpret.
    rows = start.unionByName(heard.drop("neighbour"), allowMissingColumns=True)
    return map_batches(rows.repartition(blocks, "vertex"), update, BELIEFS)


def _greatest_change(before: DataFrame, after: DataFrame) -> float:
    both = before.join(after.withColumnRenamed("belief", "after"), "vertex", "inner")
    change = F.array_max(F.zip_with("belief", "after", lambda old, new: F.abs(new - old)))
    return both.agg(F.max(change)).collect()[0][0] or 0.0
