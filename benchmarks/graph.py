"""The all-trigram BC2GM graph beside its peers, on two cores: python -m benchmarks.graph

Recall is measured apart from the product, by sparse products for a sample of vertices.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from scipy import sparse

from benchmarks.common import ROOT, config, data, graphner, run_of, show, timed
from graphner_spark.compiled import ranges
from graphner_spark.graph.settings import GraphSettings
from graphner_spark.graph.vectors import FEATURE_BITS, FEATURE_MASK, UNIT, Representation
from graphner_spark.model import storage
from graphner_spark.progress import Progress
from graphner_spark.spark.session import spark_session

K, QUERIES = 10, 2000


class Truth:
    def __init__(self, matrix: sparse.csr_matrix) -> None:
        self.matrix, transposed = matrix, matrix.T.tocsr()
        self.queries = np.random.default_rng(0).choice(matrix.shape[0], QUERIES, replace=False)
        # The best match is the vertex itself.
        self.bars = [np.partition((matrix[row] @ transposed).data, -K - 1)[-K - 1] for row in self.queries]

    def recall(self, neighbours_of) -> str:
        """The best K of each vertex's candidates count, and a tie with the kth is as good as the kth."""
        found = 0
        for row, bar in zip(self.queries, self.bars, strict=True):
            others = np.setdiff1d(neighbours_of(row), [row, -1]).astype(int)
            found += min(K, ((self.matrix[others] @ self.matrix[row].T).data >= bar - 1e-6).sum())
        return f"{found / K / QUERIES:.3f}"


def shuffled_bytes(spark: SparkSession) -> int:
    executors = spark.sparkContext._jsc.sc().statusStore().executorList(True)
    return sum(executors.apply(i).totalShuffleWrite() for i in range(executors.size()))


def stored_vectors(model: Path, graph: Path) -> tuple[np.ndarray, sparse.csr_matrix]:
    labelled = storage.open_model(storage.read_files(str(model), storage.MODEL), "").labelled
    vectors = Representation(labelled, GraphSettings()).vectors(pq.read_table(graph / "vertices").sort_by("vertex"))
    entries = vectors.entries[ranges(vectors.starts, vectors.stops)]
    columns = np.unique(entries & FEATURE_MASK, return_inverse=True)[1]
    offsets = np.append(0, np.cumsum(vectors.stops - vectors.starts))
    matrix = sparse.csr_matrix(((entries >> FEATURE_BITS).astype(np.float32) / UNIT, columns, offsets))
    return vectors.ids, matrix.sorted_indices()


def mllib(spark: SparkSession, matrix: sparse.csr_matrix) -> tuple[float, dict[int, list[int]]]:
    from pyspark.ml.feature import MinHashLSH
    from pyspark.ml.linalg import SparseVector
    from pyspark.sql import functions as F

    rows = [(i, SparseVector(matrix.shape[1], row.indices, row.data)) for i, row in enumerate(matrix)]
    frame = spark.createDataFrame(rows, ["id", "features"]).cache()
    frame.count()
    start = time.perf_counter()
    model = MinHashLSH(inputCol="features", outputCol="hashes", numHashTables=3, seed=0).fit(frame)
    pairs = model.approxSimilarityJoin(frame, frame, 1.0, "distance").where("datasetA.id != datasetB.id")
    ranked = F.slice(F.array_sort(F.collect_list(F.struct("distance", F.col("datasetB.id").alias("id")))), 1, K)
    found = dict(pairs.groupBy("datasetA.id").agg(ranked["id"]).collect())
    return time.perf_counter() - start, found


def forest(matrix: sparse.csr_matrix) -> list[np.ndarray]:
    from datasketch import MinHash, MinHashLSHForest

    sketches, index = (
        MinHash.bulk([[i.tobytes() for i in row.indices] for row in matrix], num_perm=128),
        MinHashLSHForest(128),
    )
    for row, sketch in enumerate(sketches):
        index.add(row, sketch)
    index.index()
    candidates = (np.array(index.query(sketch, 200)) for sketch in sketches)
    return [
        rows[np.argsort(-(matrix[rows] @ matrix[row].T).toarray().ravel())[: K + 1]]
        for row, rows in enumerate(candidates)
    ]


def descent(matrix: sparse.csr_matrix) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(matrix, metric="cosine", n_neighbors=20, n_jobs=2, random_state=0).neighbor_graph[0]


def rows(scratch: Path) -> Iterator[list[str]]:
    model, out, paper = scratch / "model", scratch / "graph", (ROOT / "conf/paper.toml").read_text()
    graphner("train", data("bc2gm/train"), "--model", model)
    with spark_session("local[2]", {}, Progress()) as spark:
        graphner("graph", data("bc2gm/test"), "--model", model, "--out", out, *config(scratch, paper))  # compiles
        ids, matrix = stored_vectors(model, out)
        truth = Truth(matrix)
        for name, blocks in (("graphner, 2 blocks", 1_000_000), ("graphner, 68 blocks, as in a large graph", 100_000)):
            settings, before = paper.replace("[graph]", f"[graph]\nblock_vertices = {blocks}"), shuffled_bytes(spark)
            graphner(
                "graph", data("bc2gm/test"), "--model", model, "--out", out, "--rebuild", *config(scratch, settings)
            )
            seconds = sum(run_of(out)["seconds"][stage] for stage in ("find vertices", "find neighbours"))
            edges = pq.read_table(out / "edges")
            source, target = (np.searchsorted(ids, edges[end].to_numpy()) for end in ("vertex", "neighbour"))
            recall = truth.recall(lambda row, source=source, target=target: target[source == row])
            yield [
                name,
                f"{len(ids):,}",
                recall,
                f"{seconds:.1f}",
                f"{(shuffled_bytes(spark) - before) / len(ids):,.0f}",
            ]
        small = Truth(matrix[:10_000])  # ids are hashes, so this is a random sample
        seconds, found = mllib(spark, small.matrix)
        yield [
            "MLlib's MinHashLSH, 3 tables",
            "10,000",
            small.recall(lambda row: found.get(row, [])),
            f"{seconds:.1f}",
            "",
        ]
    seconds, nearest = timed(forest, small.matrix)
    yield [
        "datasketch's forest, 200 rescored, one core",
        "10,000",
        small.recall(nearest.__getitem__),
        f"{seconds:.1f}",
        "",
    ]
    descent(matrix[:2000])  # compiles
    seconds, nearest = timed(descent, matrix)
    yield ["pynndescent, 20 neighbours", f"{len(ids):,}", truth.recall(nearest.__getitem__), f"{seconds:.1f}", ""]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        headings = ["Builder", "Vertices", "Recall@10", "Seconds", "Shuffle bytes a vertex"]
        show("The all-trigram BC2GM graph", headings, rows(Path(folder)))
