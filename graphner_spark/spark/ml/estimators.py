"""Estimators that learn from a column of texts and a column of their mentions."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Unpack

from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import HasLabelCol, HasMaxIter
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from graphner_spark.errors import InputError
from graphner_spark.formats.corpus import from_table
from graphner_spark.model.knowledge import lexicon_in, vectors_in
from graphner_spark.model.tagger import Model
from graphner_spark.model.training import Trainer
from graphner_spark.model.voting import fit_voter
from graphner_spark.spark.ml.evaluator import spans
from graphner_spark.spark.ml.models import CRFVoterModel, GraphNERModel
from graphner_spark.spark.ml.params import TaggingOptions, TaggingParams, param
from graphner_spark.spark.ml.scratch import on_hadoop, scratch
from graphner_spark.spark.parallel import SparkRunner

MAX_BYTES = 200 << 20  # of labelled text, which is collected


class TrainingOptions(TaggingOptions, total=False):
    labelCol: str
    l2: float
    margin: float
    maxIter: int
    vectors: str
    lexicons: list[str]
    members: list[str]  # of CRFVoter alone


class GraphNER(Estimator, TaggingParams, HasLabelCol, HasMaxIter, DefaultParamsReadable, DefaultParamsWritable):
    """A CRF, and the labelled trigrams for the graph. It takes its Params as keywords."""

    _model: ClassVar[type[GraphNERModel]] = GraphNERModel
    l2 = param("l2", "the CRF's penalty on its weights", TypeConverters.toFloat)
    margin = param("margin", "the CRF's softmax margin", TypeConverters.toFloat)
    vectors = param("vectors", "a folder made by `graphner embed`, or a word2vec file", TypeConverters.toString)
    lexicons = param("lexicons", "files of names", TypeConverters.toListString)

    def __init__(self, **params: Unpack[TrainingOptions]) -> None:
        super().__init__()
        self._setDefault(vectors="", lexicons=[])
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> GraphNERModel:
        settings, name = self._settings(), self.getLabelCol()
        labelled = dataset.select(self._text(dataset).alias("text"), spans(dataset, name).alias("mentions"))
        if (labelled.agg(F.sum(F.octet_length("text"))).collect()[0][0] or 0) > MAX_BYTES:
            raise InputError(f"training takes at most {MAX_BYTES >> 20} MB of labelled text")
        # In order of text, so that the model does not depend on the partitioning.
        corpus = from_table(labelled.toArrow().sort_by("text"), f"the column {name!r}", settings.input)
        with on_hadoop(dataset.sparkSession):
            knowledge = lexicon_in(self.getOrDefault(self.lexicons), settings, corpus.counts)
            knowledge += vectors_in(self.getOrDefault(self.vectors), settings, corpus.counts)
        model = self._train(Trainer(corpus.documents, settings, knowledge), corpus.counts, dataset.sparkSession)
        return self._model([replace(model, name=type(self).__name__)])._resetUid(self.uid).setParams(**self._shared())

    def _shared(self) -> dict[str, Any]:
        return {p.name: self.getOrDefault(p) for p in self.params if self.isSet(p) and hasattr(self._model, p.name)}

    def _train(self, trainer: Trainer, counts: Counter[str], spark: SparkSession) -> Model:
        return trainer.train(counts=counts)


class CRFVoter(GraphNER):
    """Several taggers, trained as Spark tasks, and a CRF stacked on them."""

    _model = CRFVoterModel
    members = param("members", "the voter's members, as in crf, stanford, bilstm", TypeConverters.toListString)

    def _train(self, trainer: Trainer, counts: Counter[str], spark: SparkSession) -> Model:
        for name in trainer.settings.voter.members:
            trainer.settings.voter.member(name).check()
        with scratch(spark) as work:
            return trainer.train(partial(fit_voter, work=work, run=SparkRunner(spark)), counts)
