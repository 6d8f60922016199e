"""The CRF's own features. To add some, write a module with an `Extractor` and give it a line here.

A stored model has no weights for a new feature, so it tags as it did.
"""

from pkgutil import resolve_name

from graphner_spark.crf.features.base import Extractor

_LISTED = [
    "banner:banner",
]

EXTRACTORS: list[Extractor] = [resolve_name(f"graphner_spark.crf.features.{name}") for name in _LISTED]
