"""A job's tasks, on Spark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import SparkSession

from graphner_spark.formats import Source
from graphner_spark.model.graphs import Joined, joined_tagger, read_vertices
from graphner_spark.model.tagger import Model
from graphner_spark.spark.building import Builder, Text
from graphner_spark.spark.frames import Shared, collected, cores_of, each, numbers, result, tasks
from graphner_spark.spark.reading import in_buckets
from graphner_spark.updates.engine import Engine, Ready, arrived, graph_place
from graphner_spark.updates.records import IS_CURRENT
from graphner_spark.work import Done, Work

T = TypeVar("T")


@dataclass(frozen=True)
class Job(Engine):
    spark: SparkSession

    @property
    def cores(self) -> int:
        return cores_of(self.spark)

    @property
    def description(self) -> dict[str, str | None]:
        return {"master": self.spark.sparkContext.master, "spark": self.spark.version}

    def each(self, function: Callable[[T], Any], items: Sequence[T]) -> list[Any]:
        return each(self.spark, function, items)

    def in_buckets(
        self,
        sources: Sequence[Source],
        buckets: int,
        function: Callable[[int, pa.Table], Any],
        *,
        annotations: bool = False,
    ) -> dict[int, Any]:
        def answer(bucket: int, records: pa.Table) -> list[pa.Table]:
            return [result(bucket, function(bucket, records))]

        return collected(
            in_buckets(
                self.spark, sources, self.settings.input, buckets, answer, annotations=annotations, outside=self.outside
            )
        )

    def ready(self, models: Sequence[Model], read: Mapping[int, Done], work: Work, output: str | None) -> Ready:
        graphs, built = {}, list[Builder]()
        for model in filter(lambda model: model.uses_graph, models):
            place = graph_place(model)
            builder = Builder(self.text(read), model, self.settings.seed, work.within(model.name), self.progress, place)
            folders = [output] * 2 if output else [builder.vertices.folder, builder.beliefs.folder]
            graphs[model.name] = Joined(builder.search.get, partial(read_vertices, *(name + place for name in folders)))
            built += [] if output else [builder]
        bare = [replace(model, labelled=None) for model in models]
        return Ready(
            Shared(self.spark, bare, partial(joined_tagger, graphs=graphs)).get,
            [done.folder for graph in built for done in (graph.vertices, graph.edges, graph.beliefs)],
            [graph.vertices.result for graph in built],
        )

    def text(self, read: Mapping[int, Done]) -> Text:
        folders = [done.folder for done in read.values()]
        return Text(
            tasks(self.spark, len(folders)),
            lambda batches: (arrived(folders[number]).filter(IS_CURRENT) for number in numbers(batches)),
            sum(done.result["bytes"] for done in read.values()),
        )
