"""Whole runs, from files to a staged output: `tag`, `graph`, `convert` and `embed`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from graphner_spark.embeddings.table import Embeddings
from graphner_spark.formats import RECORDS, REJECTED, Source
from graphner_spark.graph.search import Search
from graphner_spark.graph.vectors import UNIT, LabelledText, Representation
from graphner_spark.model.documents import TAGGED
from graphner_spark.model.storage import GRAPH_FILE, Files, open_model
from graphner_spark.model.tagger import Model
from graphner_spark.output import Output
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings
from graphner_spark.spark import embedding, reading, tagging
from graphner_spark.spark.frames import Shared, cut, read_parquet, write_parquet
from graphner_spark.spark.graph import GraphStages
from graphner_spark.spark.propagation import propagate
from graphner_spark.spark.writing import export


@dataclass(frozen=True)
class Job:
    spark: SparkSession
    sources: Sequence[Source]
    settings: Settings
    progress: Progress
    outside: Mapping[str, str | Sequence[Source]] = field(default_factory=dict)  # an output of `tag`, or files

    @property
    def version(self) -> str:
        return self.spark.version

    @property
    def _cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def _buckets(self, graph_of: Model | None = None) -> int:
        """For the graph, a record also holds scores and occurrences for its uncertain sentences, or for all."""
        growth = 1.0
        if graph_of:
            growth = len(graph_of.base.lattice.labels) * (0.4 if graph_of.graph.vertices == "uncertain" else 4)
        return reading.bucket_count(self.sources, self._cores, growth)

    def tag(
        self, model: Model, files: Files, output: Output, *, graph: bool, to: Sequence[str], with_text: bool
    ) -> dict[str, Any]:
        """`model` is what `files` hold, with the graph's settings for this run."""
        shared = self._shared(model, files)
        documents, counts = self._first_pass(shared, output, model if graph else None, with_text=with_text or bool(to))
        details: dict[str, Any] = {"with_text": with_text}
        if graph and counts["uncertain tokens"]:
            from_labelled = model.propagation.moves_labelled(model.graph.k)
            built = self._graph(model, documents, counts, output.work, from_labelled)
            with self.progress.stage("propagate and decode"):
                labels = len(model.base.lattice.labels)
                beliefs = propagate(built.vertices, built.edges, labels, model.propagation, output.work)
                documents = cut(
                    tagging.decoded(documents, beliefs, shared, self._buckets(model)), f"{output.work}/decoded"
                )
            details["graph"] = built.sizes
        with self.progress.stage("write"):
            write_parquet(tagging.mentions(documents, model.name), f"{output.staged}/mentions")
            write_parquet(documents.select(*tagging.DOCUMENTS, *["text"] * with_text), f"{output.staged}/documents")
            counts["mentions"] = read_parquet(self.spark, f"{output.staged}/mentions", documents.select("id")).count()
            for format in to:
                counts.update(export(documents, format, f"{output.staged}/{format}"))
        return {"counts": counts, **details}

    def graph(self, model: Model, files: Files, output: Output) -> dict[str, Any]:
        documents, counts = self._first_pass(self._shared(model, files), output, model, with_text=False)
        built = self._graph(model, documents, counts, output.staged, from_labelled=True)
        with self.progress.stage("measure"):
            recall = (
                built.stages.estimated_recall(built.vertices, built.vertices, built.edges) if model.graph.k else 1.0
            )
            # As in the paper's Figure 3: the vertices that have this one as a neighbour, and the sum of their weights.
            pull = built.edges.groupBy("neighbour").agg(
                F.count("*").alias("n"), (F.sum("similarity") / float(UNIT**2)).alias("w")
            )
            measures = {
                "edges": F.sum("n"),
                "influential vertices": F.count("*"),
                "most influencees": F.max("n"),
                "mean influence": F.avg("w"),
                "greatest influence": F.max("w"),
            }
            influence = dict(
                zip(measures, (value or 0 for value in pull.agg(*measures.values()).collect()[0]), strict=True)
            )
        share = built.sizes["labelled vertices"] / built.sizes["vertices"]
        return {
            "counts": counts,
            "graph": built.sizes | {"labelled share": share, "estimated recall": recall} | influence,
        }

    def convert(self, output: Output, to: Sequence[str], tagged: str | None = None) -> dict[str, Any]:
        """`tagged` is an output of `tag --with-text` to read in the place of the sources."""
        with self.progress.stage("read"):
            if tagged:
                documents = self._stored(tagged)
                counts = Counter({"documents": documents.count()})
            else:
                records = cut(self._records(), f"{output.work}/records")
                documents, counts = self._checked(records, output, mentions="size(mentions)")
        with self.progress.stage("write"):
            for format in to:
                counts.update(export(documents, format, f"{output.staged}/{format}"))
        return {"counts": counts}

    def embed(self) -> tuple[Embeddings, Counter[str]]:
        records = self._records().select("text", "status", "notes", "source", "position", "place", "reason").persist()
        try:
            with self.progress.stage("read unlabelled text"):
                counts = reading.tally(records, self.settings.input)
            texts = reading.current(records).select("text")
            return embedding.embed(texts, self.settings.embeddings, self.settings.seed, self.progress), counts
        finally:
            records.unpersist()

    def _records(self) -> DataFrame:
        return reading.resolved(
            reading.read_records(self.spark, self.sources, self.settings.input), RECORDS, self._buckets()
        )

    def _predictions(self) -> dict[str, DataFrame]:
        def read(given: str | Sequence[Source]) -> DataFrame:
            if isinstance(given, str):
                return self._stored(given)
            settings = self.settings.model_copy(
                update={"input": self.settings.input.model_copy(update={"format": None})}
            )
            documents = reading.current(replace(self, sources=given, settings=settings)._records())
            return documents.withColumn("text_hash", F.xxhash64("text"))

        return {name: read(given).select("id", "text_hash", "mentions") for name, given in self.outside.items()}

    def _stored(self, folder: str) -> DataFrame:
        mention = F.struct("start", "end", "type", "score")
        found = read_parquet(self.spark, f"{folder}/mentions").groupBy(F.col("doc_id").alias("id"))
        nested = found.agg(F.array_sort(F.collect_list(mention)).alias("mentions"))
        documents = read_parquet(self.spark, f"{folder}/documents").join(nested, "id", "left")
        return documents.withColumn("mentions", F.coalesce("mentions", F.array())).sortWithinPartitions("id")

    def _shared(self, model: Model, files: Files) -> Shared[Model]:
        name, graph, propagation = model.name, model.graph, model.propagation
        weights = {file: content for file, content in files.items() if file != GRAPH_FILE}
        return Shared(
            self.spark, weights, lambda data: replace(open_model(data, name), graph=graph, propagation=propagation)
        )

    def _first_pass(
        self, model: Shared[Model], output: Output, graph_of: Model | None, *, with_text: bool
    ) -> tuple[DataFrame, Counter[str]]:
        graph = graph_of is not None
        with self.progress.stage("read and tag"):
            tagged = tagging.tagged(
                self.spark,
                self.sources,
                self.settings.input,
                model,
                graph=graph,
                with_text=with_text,
                outside=self._predictions(),
            )
            records = cut(reading.resolved(tagged, TAGGED, self._buckets(graph_of)), f"{output.work}/records")
            sums = {"tokens": "tokens"} | ({"uncertain tokens": "size(occurrences.vertex)"} if graph else {})
            return self._checked(records, output, **sums)

    def _checked(self, records: DataFrame, output: Output, **sums: str) -> tuple[DataFrame, Counter[str]]:
        """The documents that stand, once the rejects are counted and set aside."""
        counts = reading.tally(records, self.settings.input, **sums)
        if counts[REJECTED]:
            write_parquet(reading.rejected(records), f"{output.staged}/rejected")
        return reading.current(records), counts

    def _graph(
        self, model: Model, documents: DataFrame, counts: Counter[str], folder: str, from_labelled: bool
    ) -> "_Graph":
        labelled, settings, seed = model.labelled, model.graph, self.settings.seed
        assert labelled

        def open_search(text: LabelledText) -> Search:
            return Search(Representation(text, settings), settings, seed, from_labelled)

        stages = GraphStages(Shared(self.spark, labelled, open_search), settings, self._cores)
        with self.progress.stage("find vertices"):
            vertices = stages.vertices(tagging.occurrences(documents), counts["uncertain tokens"] + len(labelled.path))
            vertices = cut(vertices, f"{folder}/vertices")
            total, known = vertices.agg(F.count("*"), F.count_if("labelled")).collect()[0]
        with self.progress.stage("find neighbours"):
            seekers, seeking = (
                (vertices, total) if from_labelled else (vertices.where(~F.col("labelled")), total - known)
            )
            edges = cut(stages.edges(vertices, seekers, (seeking, total)), f"{folder}/edges")
        return _Graph(stages, vertices, edges, {"vertices": total, "labelled vertices": known})


@dataclass(frozen=True)
class _Graph:
    stages: GraphStages
    vertices: DataFrame
    edges: DataFrame
    sizes: dict[str, float]
