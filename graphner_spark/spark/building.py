"""A model's graph over some documents, in recorded stages: a sample of the text, vertices, edges, beliefs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from graphner_spark.graph.cosine import EDGES
from graphner_spark.graph.search import Search
from graphner_spark.graph.trigrams import OCCURRENCES
from graphner_spark.graph.vectors import VERTICES
from graphner_spark.model.graphs import search_of
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.model.training import draws
from graphner_spark.progress import Progress
from graphner_spark.spark.frames import Shared, cores_of, cut, map_batches, read_parquet
from graphner_spark.spark.graph import GraphStages, influence
from graphner_spark.spark.propagation import propagate
from graphner_spark.work import Done, Work

Load = Callable[[Iterator[pa.RecordBatch]], Iterable[pa.Table]]  # a partition to tables of documents


@dataclass(frozen=True)
class Text:
    """The documents of a corpus, as executors get at them."""

    frame: DataFrame
    load: Load
    size: int  # bytes of text


@dataclass(frozen=True)
class Builder:
    """Each stage writes one Parquet data set, at `place` below its folder."""

    text: Text
    model: Model
    seed: int
    work: Work
    progress: Progress
    place: str = ""
    every_edge: bool = False  # whether labelled vertices get out-edges even where those could not move them

    @property
    def from_labelled(self) -> bool:
        return self.every_edge or self.model.propagation.moves_labelled(self.model.graph.k)

    @cached_property
    def search(self) -> Shared[Search]:
        given = self.model.labelled, self.model.graph, self.seed, self.from_labelled
        return Shared(self.text.frame.sparkSession, given, lambda given: search_of(*given))

    @cached_property
    def vertices(self) -> Done:
        """The labelled ones, and up to about `max_vertices` others: its result counts them."""

        def stored(vertices: DataFrame, folder: str) -> dict[str, int]:
            sizes = cut(vertices, f"{folder}{self.place}/vertices").agg(F.count("*"), F.count_if("labelled")).collect()
            return {"vertices": sizes[0][0], "labelled vertices": sizes[0][1]}

        with self.progress.stage("find vertices"):
            found = self.work.once("vertices", lambda folder: stored(self._all_vertices(), folder))
            unlabelled = found.result["vertices"] - found.result["labelled vertices"]
            if unlabelled <= self.model.graph.max_vertices:
                return found
            chosen = F.col("labelled") | (
                F.pmod(F.xxhash64("vertex"), F.lit(unlabelled)) < self.model.graph.max_vertices
            )
            return self.work.once("fewer", lambda folder: stored(self._read(found, "vertices").where(chosen), folder))

    @cached_property
    def edges(self) -> Done:
        vertices, (total, known) = self._read(self.vertices, "vertices"), self.vertices.result.values()

        def find(folder: str) -> None:
            seekers = vertices if self.from_labelled else vertices.where(~F.col("labelled"))
            sizes = total if self.from_labelled else total - known, total
            cut(self._stages.edges(vertices, seekers, sizes), f"{folder}{self.place}/edges")

        with self.progress.stage("find neighbours"):
            return self.work.once("edges", find)

    @cached_property
    def beliefs(self) -> Done:
        graph, model = (self._read(self.vertices, "vertices"), self._read(self.edges, "edges")), self.model

        def spread(folder: str) -> None:
            labels, size = len(model.base.lattice.labels), model.graph.k * self.vertices.result["vertices"]
            beliefs = propagate(*graph, labels, model.propagation, f"{folder}-rounds", size)
            cut(beliefs, f"{folder}{self.place}/beliefs")

        with self.progress.stage("propagate"):
            return self.work.once("beliefs", spread)

    def measures(self) -> Mapping[str, Any]:
        vertices, edges, sizes = (
            self._read(self.vertices, "vertices"),
            self._read(self.edges, "edges"),
            self.vertices.result,
        )
        with self.progress.stage("measure"):
            shares = {
                "labelled share": sizes["labelled vertices"] / sizes["vertices"],
                "estimated recall": self._stages.estimated_recall(vertices, edges),
            }
            return sizes | shares | influence(edges)

    @property
    def _stages(self) -> GraphStages:
        return GraphStages(self.search, self.model.graph, cores_of(self.text.frame.sparkSession))

    def _read(self, done: Done, name: str) -> DataFrame:
        schema = from_arrow_schema({"vertices": VERTICES, "edges": EDGES}[name])
        return read_parquet(self.text.frame.sparkSession, f"{done.folder}{self.place}/{name}", schema)

    def _all_vertices(self) -> DataFrame:
        text, settings, seed = self.text, self.model.graph, self.seed
        assert self.model.labelled
        share, load = settings.sample_bytes / max(text.size, 1), text.load
        shared = Shared(text.frame.sparkSession, replace(self.model, labelled=None), lambda model: model)

        def uncertain(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
            for documents in load(batches) if share else ():
                sample = documents if share >= 1 else documents.filter(draws(documents, seed) < share)
                yield from (shared.get().occurrences(tokens) for *_, tokens in Tagger((shared.get(),)).batches(sample))

        expected = settings.expected_vertices(min(text.size, settings.sample_bytes)) + len(self.model.labelled.path)
        return self._stages.vertices(map_batches(text.frame, uncertain, OCCURRENCES), expected)
