"""`graphner tag` and `graphner graph`: Algorithm 1 of the GraphNER paper, and its first half."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from graphner_spark.formats import Source
from graphner_spark.graph.search import Search
from graphner_spark.graph.vectors import LabelledText, Representation
from graphner_spark.model.documents import TAGGED
from graphner_spark.model.storage import GRAPH_FILE, Files, open_model
from graphner_spark.model.tagger import Model
from graphner_spark.output import Output
from graphner_spark.spark import reading, tagging
from graphner_spark.spark.frames import Shared, cut, read_parquet, write_parquet
from graphner_spark.spark.graph import GraphStages, influence
from graphner_spark.spark.jobs.base import Job
from graphner_spark.spark.propagation import propagate
from graphner_spark.spark.writing import export

_UNCERTAIN = "uncertain tokens"


class _Graph(NamedTuple):
    stages: GraphStages
    vertices: DataFrame
    edges: DataFrame
    sizes: dict[str, float]


@dataclass(frozen=True)
class Tagging:
    job: Job
    model: Model  # what `files` hold, with the graph's settings for this run
    files: Files
    outside: Mapping[str, str | Sequence[Source]]  # each outside tagger's predictions: an output of `tag`, or files
    output: Output
    with_graph: bool

    def tag(self, to: Sequence[str], *, with_text: bool) -> dict[str, Any]:
        model, work, staged = self.model, self.output.work, self.output.staged
        documents, counts = self._first_pass(with_text=with_text or bool(to))
        details: dict[str, Any] = {"with_text": with_text, "counts": counts}
        if counts[_UNCERTAIN]:
            graph = self._graph(documents, counts, work, model.propagation.moves_labelled(model.graph.k))
            with self.job.progress.stage("propagate and decode"):
                beliefs = propagate(graph.vertices, graph.edges, self._labels, model.propagation, work)
                documents = cut(tagging.decoded(documents, beliefs, self._shared, self._buckets), f"{work}/decoded")
            details["graph"] = graph.sizes
        with self.job.progress.stage("write"):
            mentions = tagging.mentions(documents, model.name)
            write_parquet(mentions, f"{staged}/mentions")
            write_parquet(documents.select(*tagging.DOCUMENTS, *["text"] * with_text), f"{staged}/documents")
            counts["mentions"] = read_parquet(self.job.spark, f"{staged}/mentions", mentions).count()
            counts.update(export(documents, to, staged))
        return details

    def store_graph(self) -> dict[str, Any]:
        documents, counts = self._first_pass(with_text=False)
        stages, vertices, edges, sizes = self._graph(documents, counts, self.output.staged, from_labelled=True)
        with self.job.progress.stage("measure"):
            shares = {
                "labelled share": sizes["labelled vertices"] / sizes["vertices"],
                "estimated recall": stages.estimated_recall(vertices, edges),
            }
            return {"counts": counts, "graph": sizes | shares | influence(edges)}

    @property
    def _labels(self) -> int:
        return len(self.model.base.lattice.labels)

    @cached_property
    def _buckets(self) -> int:
        """For the graph, a record also holds scores and occurrences for its uncertain sentences, or for all."""
        growth = self._labels * (0.4 if self.model.graph.vertices == "uncertain" else 4) if self.with_graph else 1
        return reading.bucket_count(self.job.sources, self.job.cores, growth)

    @cached_property
    def _shared(self) -> Shared[Model]:
        name, graph, propagation = self.model.name, self.model.graph, self.model.propagation

        def opened(files: Files) -> Model:
            return replace(open_model(files, name), graph=graph, propagation=propagation)

        return Shared(self.job.spark, {file: data for file, data in self.files.items() if file != GRAPH_FILE}, opened)

    def _predictions(self, given: str | Sequence[Source]) -> DataFrame:
        if isinstance(given, str):
            documents = reading.read_output(self.job.spark, given)
        else:
            documents = reading.current(replace(self.job, sources=given).records())
            documents = documents.withColumn("text_hash", F.xxhash64("text"))
        return documents.select("id", "text_hash", "mentions")

    def _first_pass(self, *, with_text: bool) -> tuple[DataFrame, Counter[str]]:
        job, outside = self.job, {name: self._predictions(given) for name, given in self.outside.items()}
        with job.progress.stage("read and tag"):
            arguments = job.spark, job.sources, job.settings.input, self._shared
            tagged = tagging.tagged(*arguments, graph=self.with_graph, with_text=with_text, outside=outside)
            sums = {"tokens": "tokens"} | ({_UNCERTAIN: "size(occurrences.vertex)"} if self.with_graph else {})
            return job.documents(reading.resolved(tagged, TAGGED, self._buckets), self.output, **sums)

    def _graph(self, documents: DataFrame, counts: Counter[str], folder: str, from_labelled: bool) -> _Graph:
        job, labelled, settings, seed = self.job, self.model.labelled, self.model.graph, self.job.settings.seed
        assert labelled

        def open_search(text: LabelledText) -> Search:
            return Search(Representation(text, settings), settings, seed, from_labelled)

        stages = GraphStages(Shared(job.spark, labelled, open_search), settings, job.cores)
        with job.progress.stage("find vertices"):
            vertices = stages.vertices(tagging.occurrences(documents), counts[_UNCERTAIN] + len(labelled.path))
            vertices = cut(vertices, f"{folder}/vertices")
            total, known = vertices.agg(F.count("*"), F.count_if("labelled")).collect()[0]
        with job.progress.stage("find neighbours"):
            seekers = vertices if from_labelled else vertices.where(~F.col("labelled"))
            edges = stages.edges(vertices, seekers, (total if from_labelled else total - known, total))
            edges = cut(edges, f"{folder}/edges")
        return _Graph(stages, vertices, edges, {"vertices": total, "labelled vertices": known})
