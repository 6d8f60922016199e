"""Models that add a column of mentions to a DataFrame."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

import pyarrow as pa
from pyspark import ml
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from graphner_spark.compiled import grouped
from graphner_spark.errors import InputError
from graphner_spark.model import storage
from graphner_spark.model.graphs import Joined, joined_tagger, read_vertices, with_settings
from graphner_spark.model.mentions import MENTIONS
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.progress import Progress
from graphner_spark.spark.building import Builder, Text
from graphner_spark.spark.exchange import gathered
from graphner_spark.spark.frames import Shared
from graphner_spark.spark.ml.params import TaggingOptions, TaggingParams
from graphner_spark.spark.ml.scratch import on_hadoop, qualified, scratch
from graphner_spark.work import Work

_FIELDS = [name for name in MENTIONS.names if name not in ("doc_id", "section")]
_COLUMN = pa.list_(pa.struct([MENTIONS.field(name) for name in _FIELDS]))


class GraphNERModel(ml.Model, TaggingParams, MLReadable, MLWritable):
    """Made by `GraphNER.fit`, by `pretrained`, or by `load`."""

    def __init__(self, models: Sequence[Model] = ()) -> None:
        super().__init__()
        self.tagger = Tagger(tuple(models))

    @classmethod
    def pretrained(
        cls, model: str | os.PathLike[str], *others: str | os.PathLike[str], **params: Unpack[TaggingOptions]
    ) -> Self:
        """Ready models by name, or folders made by `graphner train`."""
        return cls([storage.load_model(os.fspath(name)) for name in (model, *others)]).setParams(**params)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        text, output = self._text(dataset), self.getOutputCol()
        if output in dataset.columns:
            raise InputError(f"there is already a column {output!r}; choose another outputCol")
        settings, spark, place = self._settings(), dataset.sparkSession, dataset.columns.index(self.getInputCol())
        models = [with_settings(model, settings) for model in self.tagger.models]
        wanted = [model for model in models if model.uses_graph and settings.training.graph and not dataset.isStreaming]
        graphs = _graphs(dataset.select(text.alias("text")), wanted, settings.seed) if wanted else {}
        tagger = Shared(
            spark, [replace(model, labelled=None) for model in models], lambda own: joined_tagger(own, graphs)
        )

        # mapInArrow takes no column whose name has a dot, or is another's too.
        names = [f"c{number}" for number in range(len(dataset.columns) + 1)]
        plain = dataset.toDF(*names[:-1])

        def tag(batches: Any) -> Iterator[pa.RecordBatch]:
            for rows in gathered(batches, 8 << 20):
                texts = rows.column(place).cast(pa.string())
                found, row, _ = tagger.get().mentions(pa.table({"id": pa.nulls(len(rows), pa.string()), "text": texts}))
                yield from rows.append_column(names[-1], grouped(found.select(_FIELDS), row, len(rows))).to_batches()

        schema = StructType([*plain.schema, *from_arrow_schema(pa.schema([(names[-1], _COLUMN)]))])
        return plain.mapInArrow(tag, schema).toDF(*dataset.columns, output)

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)


class CRFVoterModel(GraphNERModel):
    """Made by `CRFVoter.fit`, by `pretrained`, or by `load`."""


def _graphs(texts: DataFrame, models: Sequence[Model], seed: int) -> dict[str, Joined]:
    """Built now, from the texts as they are now. A graph is bounded, so it is broadcast and its files can go."""
    spark, graphs = texts.sparkSession, {}
    text = Text(texts, gathered, texts.agg(F.sum(F.octet_length("text"))).collect()[0][0] or 0)
    with scratch(spark) as folder:
        for model in models:
            builder = Builder(text, model, seed, Work(folder).within(model.name), Progress())
            vertices = Shared(spark, read_vertices(builder.vertices.folder, builder.beliefs.folder), pa.table)
            graphs[model.name] = Joined(builder.search.get, vertices.get)
    return graphs


class _Writer(MLWriter):
    """Spark's metadata, and under models/ an ordinary model folder for each."""

    def __init__(self, instance: GraphNERModel) -> None:
        super().__init__()
        self._instance = instance

    def saveImpl(self, path: str) -> None:
        models, spark = self._instance.tagger.models, self.sparkSession
        DefaultParamsWriter.saveMetadata(self._instance, path, self.sc, {"models": [model.name for model in models]})
        with on_hadoop(spark):
            for model in models:
                storage.save(f"{qualified(spark, path)}/models/{model.name}", storage.model_files(model))


class _Reader(MLReader):
    def __init__(self, kind: type[GraphNERModel]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> GraphNERModel:
        metadata, folder = DefaultParamsReader.loadMetadata(path, self.sc), qualified(self.sparkSession, path)
        with on_hadoop(self.sparkSession):
            instance = self._kind([storage.load_model(f"{folder}/models/{name}") for name in metadata["models"]])
        instance._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(instance, metadata)
        return instance
