"""Estimators, models and an evaluator for pyspark.ml. docs/python.md describes them."""

from graphner_spark.spark.ml.estimators import CRFVoter, GraphNER
from graphner_spark.spark.ml.evaluator import MentionEvaluator
from graphner_spark.spark.ml.models import CRFVoterModel, GraphNERModel

__all__ = ["CRFVoter", "CRFVoterModel", "GraphNER", "GraphNERModel", "MentionEvaluator"]
