"""Propagation by equation 2, as iterative DataFrame joins."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from graphner_spark import folders
from graphner_spark.graph.propagation import edge_weight, equation_2
from graphner_spark.graph.settings import PropagationSettings
from graphner_spark.spark.frames import cut

_FIXED = float(1 << 40)  # sums are of integers, so that their order does not matter
_ROUNDS_A_CUT = 4


def propagate(
    vertices: DataFrame, edges: DataFrame, labels: int, settings: PropagationSettings, work: str
) -> DataFrame:
    """`vertex` and `belief` after `rounds` rounds, or once no belief moves by `tolerance`. `work` is for scratch."""
    start = vertices.select("vertex", "labelled", "belief")
    weighted = edges.select("vertex", "neighbour", edge_weight(F.col("similarity"), settings).alias("weight"))
    beliefs, kept = start.drop("labelled"), None
    for number in range(1, settings.rounds + 1):
        before, beliefs = beliefs, _round(start, weighted, beliefs, labels, settings)
        if settings.tolerance or (number % _ROUNDS_A_CUT == 0 and number < settings.rounds):
            beliefs = cut(beliefs, f"{work}/round-{number}")
            if settings.tolerance and _greatest_change(before, beliefs) < settings.tolerance:
                break
            if kept:
                folders.remove(kept)
            kept = f"{work}/round-{number}"
    return beliefs


def _round(
    start: DataFrame, edges: DataFrame, beliefs: DataFrame, labels: int, settings: PropagationSettings
) -> DataFrame:
    def total(value: Column) -> Column:
        return F.sum((value * _FIXED).cast("long")) / _FIXED

    # One column a label: Spark compiles plain arithmetic, but interprets functions over arrays.
    pulls = [total(F.col("weight") * F.col("belief")[y]).alias(f"pull{y}") for y in range(labels)]
    messages = edges.join(beliefs.withColumnRenamed("vertex", "neighbour").hint("shuffle_hash"), "neighbour", "inner")
    sums = messages.groupBy("vertex").agg(total(F.col("weight")).alias("weight"), *pulls)
    labelled, weight = F.col("labelled").cast("double"), F.coalesce("weight", F.lit(0.0))
    updated = [
        equation_2(labelled, F.col("belief")[y], F.coalesce(f"pull{y}", F.lit(0.0)), weight, labels, settings).cast(
            "float"
        )
        for y in range(labels)
    ]
    return start.join(sums.hint("shuffle_hash"), "vertex", "left").select("vertex", F.array(*updated).alias("belief"))


def _greatest_change(before: DataFrame, after: DataFrame) -> float:
    both = before.join(after.withColumnRenamed("belief", "after"), "vertex", "inner")
    change = F.array_max(F.zip_with("belief", "after", lambda old, new: F.abs(new - old)))
    return both.agg(F.max(change)).collect()[0][0] or 0.0
