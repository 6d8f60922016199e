"""Strict scores of a column of mentions, on the executors."""

from pyspark.ml.evaluation import Evaluator
from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import HasLabelCol, HasPredictionCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StructType

from graphner_spark.errors import InputError
from graphner_spark.evaluation.scores import Score
from graphner_spark.evaluation.significance import MEASURES
from graphner_spark.formats.spans import DEFAULT_TYPE
from graphner_spark.spark.ml.params import Keywords, column, param, type_of


class MentionEvaluator(
    Evaluator, Keywords, HasLabelCol, HasPredictionCol, DefaultParamsReadable, DefaultParamsWritable
):
    """A mention is right if its span and type are."""

    metricName = param("metricName", "f1, precision or recall", TypeConverters.toString)

    def __init__(self, *, labelCol: str = "label", predictionCol: str = "mentions", metricName: str = "f1") -> None:
        super().__init__()
        self.setParams(labelCol=labelCol, predictionCol=predictionCol, metricName=metricName)

    def _evaluate(self, dataset: DataFrame) -> float:
        if (metric := self.getOrDefault(self.metricName)) not in MEASURES:
            raise InputError(f"metricName is one of {', '.join(MEASURES)}")
        gold, found = (F.array_distinct(spans(dataset, name)) for name in (self.getLabelCol(), self.getPredictionCol()))
        sizes = (F.sum(F.array_size(mentions)) for mentions in (F.array_intersect(gold, found), found, gold))
        unlabelled, right, predicted, wanted = (
            n or 0 for n in dataset.agg(F.count_if(gold.isNull()), *sizes).collect()[0]
        )
        if unlabelled:
            raise InputError(f"{self.getLabelCol()!r} is null in {unlabelled:,} rows; no mentions is an empty array")
        return getattr(Score(right, predicted - right, wanted - right), metric)


def spans(dataset: DataFrame, name: str) -> Column:
    """A column of mentions, as just their `start`, `end` and `type`."""
    kind = type_of(dataset, name)
    fields = kind.elementType.names if isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType) else []
    if not {"start", "end"} <= set(fields):
        raise InputError(f"the column {name!r} holds {kind.simpleString()}, not array<struct<start,end,type>>")

    def plain(mention: Column) -> Column:
        type = mention["type"].cast("string") if "type" in fields else F.lit(DEFAULT_TYPE)
        return F.struct(*(mention[edge].cast("int").alias(edge) for edge in ("start", "end")), type.alias("type"))

    return F.transform(column(name), plain)
