"""The graph and propagation as Spark stages."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.crf.features.banner import HashedText
from graphner_spark.graph import propagation
from graphner_spark.graph.cosine import EDGES
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.trigrams import column_matrix, matrix_column, occurrences
from graphner_spark.graph.vectors import UNIT, LabelledText, Representation
from graphner_spark.spark.exchange import partition_keys
from graphner_spark.spark.frames import Shared, cut, map_batches, union
from graphner_spark.spark.graph import GraphStages
from graphner_spark.spark.propagation import propagate
from graphner_spark.text import tokenise
from tests.outputs import rows


def rows_of(table):
    return sorted(zip(*table.to_pydict().values(), strict=True))


def test_each_block_has_a_partition_of_its_own(spark):
    keys = spark.createDataFrame(pa.table({"key": partition_keys(7), "block": range(7)}))
    assert all(
        block == partition
        for block, partition in keys.repartition(7, "key").select("block", F.spark_partition_id()).collect()
    )


@pytest.mark.parametrize(
    ("options", "from_labelled"),
    [
        ({"search": "lsh", "refinements": 1, "block_vertices": 1000, "tables": 4, "k": 3}, True),
        ({"search": "lsh", "refinements": 2, "block_vertices": 1000, "tables": 4, "k": 2}, False),
        ({"search": "lsh", "refinements": 0, "block_vertices": 1000, "tables": 4}, False),
        ({"search": "exact"}, False),
    ],
)
def test_many_blocks_give_the_graph_of_one(spark, example, options, from_labelled):
    known, new = tokenise(example["train"]["text"]), tokenise(example["test"]["text"])
    random, settings = np.random.default_rng(0), GraphSettings(**options)
    labelled = LabelledText(HashedText.of(known), random.integers(0, 3, len(known)).astype(np.uint16), 3)
    seen = occurrences(new, np.arange(len(new)), random.dirichlet(np.ones(3), len(new)))
    search = Search(representation := Representation(labelled, settings), settings, 0, from_labelled)
    expected = pa.concat_tables(
        [representation.labelled_vertices(representation.labelled_ids), representation.unlabelled_vertices(seen)]
    )

    stages = GraphStages(Shared(spark, search, replace), settings, 2)
    vertices = stages.vertices(spark.createDataFrame(seen).repartition(3), len(known) + len(new)).toArrow()
    assert sorted(row[:3] for row in rows_of(vertices)) == sorted(row[:3] for row in rows_of(expected))
    vertices = spark.createDataFrame(vertices).repartition(3)
    seekers = vertices if from_labelled else vertices.where("not labelled")
    edges = stages.edges(vertices, seekers, (seekers.count(), len(expected)))
    assert rows_of(edges.toArrow()) == rows_of(search.in_one_block(expected))


def random_graph(size=12, labels=3):
    random = np.random.default_rng(0)
    weights = (
        random.integers(1, UNIT**2, (size, size)) * (random.random((size, size)) < 0.3) * (1 - np.eye(size, dtype=int))
    )
    weights[-1] = 0  # a vertex with no neighbour
    beliefs, labelled = random.dirichlet(np.ones(labels), size).astype(np.float32), np.arange(size) < 4
    vertices = pa.table({"vertex": np.arange(size) + 1, "labelled": labelled, "belief": matrix_column(beliefs)})
    ends = np.nonzero(weights)
    edges = pa.table([ends[0] + 1, ends[1] + 1, weights[ends].astype(np.int32)], schema=EDGES)
    return vertices, edges, (weights / UNIT**2) ** 6, beliefs, labelled


def on_spark(spark, vertices, edges, settings, folder):
    frames = spark.createDataFrame(vertices), spark.createDataFrame(edges)
    return column_matrix(propagate(*frames, 3, settings, str(folder)).toArrow().sort_by("vertex")["belief"])


def test_rounds_equal_equation_2_in_dense_numpy(spark, tmp_path):
    vertices, edges, weights, expected, labelled = random_graph()
    reference, settings = expected * labelled[:, None], PropagationSettings(mu=0.5, nu=0.1, rounds=5)
    for _ in range(5):
        expected = (reference + 0.5 * weights @ expected + 0.1 / 3) / (labelled + 0.1 + 0.5 * weights.sum(axis=1))[
            :, None
        ]
    np.testing.assert_allclose(on_spark(spark, vertices, edges, settings, tmp_path), expected, atol=1e-6)
    np.testing.assert_allclose(propagation.propagate(vertices, edges, settings), expected, atol=1e-6)


def test_convergence_reaches_the_linear_solution(spark, tmp_path):
    vertices, edges, weights, beliefs, labelled = random_graph()
    system = np.diag(labelled + 1 + 0.3 * weights.sum(axis=1)) - 0.3 * weights
    expected = np.linalg.solve(system, beliefs * labelled[:, None] + 1 / 3)
    settings = PropagationSettings(mu=0.3, nu=1, rounds=1000, tolerance=1e-3)
    np.testing.assert_allclose(on_spark(spark, vertices, edges, settings, tmp_path), expected, atol=1e-3)


def test_a_hundred_rounds_on_a_ring_leave_a_short_plan_and_nothing_cached(spark, tmp_path):
    vertices = pa.table(
        {"vertex": [1, 2, 3], "labelled": [True, False, False], "belief": matrix_column(np.eye(3, dtype=np.float32))}
    )
    edges = pa.table([[1, 2, 3], [2, 3, 1], [UNIT**2] * 3], schema=EDGES)
    frames = [spark.createDataFrame(table).coalesce(1) for table in (vertices, edges)]
    beliefs = propagate(*frames, 3, PropagationSettings(mu=1e-3, nu=1e-9, rounds=100), str(tmp_path))
    assert beliefs._jdf.queryExecution().logical().toString().count("Join") <= 8
    np.testing.assert_allclose(column_matrix(beliefs.toArrow()["belief"]), [[1, 0, 0]] * 3, atol=1e-4)
    assert len(list(tmp_path.iterdir())) == 1
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()


@pytest.mark.parametrize("parts", [1, 3])
def test_a_cut_keeps_every_branch_of_a_union_though_they_share_a_task(spark, tmp_path, parts):
    schema = pa.schema([("id", pa.int64())])
    branches = [map_batches(spark.range(start, start + 9, 1, parts), iter, schema) for start in (0, 9)]
    assert sorted(row.id for row in cut(union(*branches), str(tmp_path / "cut")).collect()) == list(range(18))


def test_large_arrow_types_and_no_adaptive_execution_change_nothing(spark, graphner, model_folder, tmp_path):
    command = ["tag", EXAMPLES / "test.pubtator", "--model", model_folder, "--out"]
    graphner(*command, tmp_path / "usual")
    changed = {"execution.arrow.useLargeVarTypes": True, "adaptive.enabled": False, "ansi.enabled": False}
    try:
        for name, value in changed.items():
            spark.conf.set(f"spark.sql.{name}", value)
        graphner(*command, tmp_path / "other")
    finally:
        for name in changed:
            spark.conf.unset(f"spark.sql.{name}")
    assert rows(tmp_path / "other/mentions") == rows(tmp_path / "usual/mentions")
