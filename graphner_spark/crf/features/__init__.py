"""Feature extractors. Each is a callable that adds its features of a batch to a `Features`."""

from graphner_spark.crf.features.base import REACH, WINDOW, Extractor, Features, extract, template

__all__ = ["REACH", "WINDOW", "Extractor", "Features", "extract", "template"]
