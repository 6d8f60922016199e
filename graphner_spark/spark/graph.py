"""The k-NN graph, as Spark stages: occurrences -> vertices -> edges. No vector is broadcast but in exact search."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from graphner_spark.compiled import list_values
from graphner_spark.errors import InputError
from graphner_spark.graph.cosine import EDGES
from graphner_spark.graph.search import Search, buckets
from graphner_spark.graph.settings import GraphSettings
from graphner_spark.graph.trigrams import combine
from graphner_spark.graph.vectors import UNIT, VERTICES
from graphner_spark.spark.exchange import PARCELS, Block, block_of, gathered, receive, send_copies, send_home
from graphner_spark.spark.frames import Shared, map_batches, numbers, tasks, union

Batches = Iterator[pa.RecordBatch]
MAX_EXACT_QUERIES = 200_000
_LEAST_BLOCK = 20_000  # vertices; a smaller block is not worth a task


@dataclass(frozen=True)
class GraphStages:
    search: Shared[Search]
    settings: GraphSettings
    cores: int

    def _blocks(self, rows: int, copies: int = 1) -> int:
        """Enough blocks that none holds more than `block_vertices`. A row goes to a block once, however many of its
        `copies` belong there, so few blocks mean a small shuffle."""
        if rows <= self.settings.block_vertices:
            return max(1, min(self.cores, rows // _LEAST_BLOCK))
        return self.cores * math.ceil(rows * copies / self.settings.block_vertices / self.cores)

    def vertices(self, occurrences: DataFrame, count: int) -> DataFrame:
        """VERTICES of the labelled text and of OCCURRENCES; `count` is the occurrences of both."""
        blocks = self._blocks(count)

        def labelled(batches: Batches) -> Iterator[pa.Table]:
            representation = self.search.get().representation
            for block in numbers(batches):
                yield representation.labelled_vertices(representation.labelled_ids[block::blocks].copy())

        def route(batches: Batches) -> Batches:
            for rows in gathered(batches):
                yield from send_home("occurrences", combine(rows), blocks)

        def unlabelled(block: Block) -> Iterator[pa.Table]:
            yield self.search.get().representation.unlabelled_vertices(block["occurrences"])

        known = map_batches(tasks(occurrences.sparkSession, blocks), labelled, VERTICES)
        return union(known, receive(map_batches(occurrences, route, PARCELS), blocks, unlabelled, VERTICES))

    def edges(self, vertices: DataFrame, seekers: DataFrame, sizes: tuple[int, int]) -> DataFrame:
        """EDGES from each of `seekers` to its k nearest `vertices`; `sizes` counts both."""
        if self.settings.k == 0:
            return map_batches(vertices.limit(0), lambda _: (), EDGES)
        if not self.settings.is_exact(*sizes):
            return self._by_lsh(vertices.drop("belief"), sizes[1])
        if sizes[0] > MAX_EXACT_QUERIES:
            raise InputError(f"graph.search: exact search takes at most {MAX_EXACT_QUERIES:,} vertices; use lsh")
        return self.exact(vertices, seekers)

    def exact(self, vertices: DataFrame, queries: DataFrame) -> DataFrame:
        """EDGES by comparing a few queries, which are broadcast, with every vertex."""
        shared = Shared(vertices.sparkSession, queries.drop("belief").toArrow(), pa.table)

        def compare(batches: Batches) -> Batches:
            for rows in gathered(batches):
                yield from send_home("candidates", self.search.get().exact(shared.get(), rows), 1)

        return receive(map_batches(vertices.drop("belief"), compare, PARCELS), 1, self._top, EDGES)

    def _by_lsh(self, vertices: DataFrame, count: int) -> DataFrame:
        homes = self._blocks(count, self.settings.tables // 2 + 1)
        wide, circles = self._blocks(count, self.settings.tables), self._blocks(count, self.settings.shortlist + 1)

        def to_buckets(batches: Batches) -> Batches:
            for rows in gathered(batches):
                keyed = self.search.get().with_keys(rows)
                block = block_of(buckets(list_values(keyed["keys"])[0].to_numpy()), wide)
                yield from send_copies("vertices", keyed, ["keys"], block, wide)

        def in_buckets(block: Block) -> Batches:
            return send_home("candidates", self.search.get().in_buckets(block["vertices"]), homes)

        def to_homes(batches: Batches) -> Batches:
            for rows in gathered(batches):
                yield from send_home("vertices", rows, homes)

        def to_circles(block: Block) -> Batches:
            if "candidates" in block:
                rows = self.search.get().with_circles(block["vertices"], block["candidates"])
                destination = block_of(list_values(rows["circles"])[0].to_numpy(), circles)
                yield from send_copies("members", rows, ["circles", "closeness"], destination, circles)

        def in_circles(left: int, block: Block) -> Batches:
            return send_home("candidates", self.search.get().in_circles(block["members"], left), homes)

        candidates = receive(map_batches(vertices, to_buckets, PARCELS), wide, in_buckets)
        at_home = map_batches(vertices, to_homes, PARCELS)
        for left in reversed(range(self.settings.refinements)):
            candidates = receive(
                receive(candidates.union(at_home), homes, to_circles), circles, partial(in_circles, left)
            )
        return receive(candidates, homes, self._top, EDGES)

    def _top(self, block: Block) -> Iterator[pa.Table]:
        yield self.search.get().top(block["candidates"])

    def estimated_recall(self, vertices: DataFrame, edges: DataFrame, sample: int = 500) -> float:
        """The share of true neighbours found, for the vertices of least hash. A tie with the kth counts as found."""
        if self.settings.k == 0:
            return 1.0
        queries = vertices.orderBy(F.xxhash64("vertex")).limit(sample)
        truth = (
            self.exact(vertices, queries)
            .groupBy("vertex")
            .agg(F.min("similarity").alias("bar"), F.count("*").alias("true"))
        )
        hit = F.count_if(F.col("similarity") >= F.col("bar")).alias("found")
        by_query = truth.join(edges, "vertex", "left").groupBy("vertex", "true").agg(hit)
        found, true = by_query.agg(F.sum("found"), F.sum("true")).collect()[0]
        return found / true if true else 1.0


def influence(edges: DataFrame) -> dict[str, float]:
    """As in the paper's Figure 3: how many vertices have one as a neighbour, and the sum of their cosines to it."""
    pull = edges.groupBy("neighbour").agg(F.count("*").alias("n"), (F.sum("similarity") / float(UNIT**2)).alias("w"))
    measures = {
        "edges": F.sum("n"),
        "influential vertices": F.count("*"),
        "most influencees": F.max("n"),
        "mean influence": F.avg("w"),
        "greatest influence": F.max("w"),
    }
    return {name: value or 0 for name, value in zip(measures, pull.agg(*measures.values()).collect()[0], strict=True)}
