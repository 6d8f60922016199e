"""Files to documents and back. Nothing here needs Spark: `discover` runs on the driver, the rest anywhere."""

from graphner_spark.formats.base import Source
from graphner_spark.formats.corpus import Corpus, check_annotated, read_corpus
from graphner_spark.formats.discovery import Inputs, discover
from graphner_spark.formats.predictions import Predictions, read_predictions
from graphner_spark.formats.reading import read
from graphner_spark.formats.records import DELETION, DOCUMENT, MENTION, PASSAGE, RECORDS, REJECTED, conformed
from graphner_spark.formats.registry import READERS, WRITERS
from graphner_spark.formats.revisions import (
    CONFLICT,
    CONFLICT_REASON,
    CURRENT,
    DELETED,
    DUPLICATE,
    SUPERSEDED,
    check_rejected,
    resolve,
    text_hash,
)
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.writing import export, write

__all__ = [
    "CONFLICT",
    "CONFLICT_REASON",
    "CURRENT",
    "DELETED",
    "DELETION",
    "DOCUMENT",
    "DUPLICATE",
    "MENTION",
    "PASSAGE",
    "READERS",
    "RECORDS",
    "REJECTED",
    "SUPERSEDED",
    "WRITERS",
    "Corpus",
    "InputSettings",
    "Inputs",
    "Predictions",
    "Source",
    "check_annotated",
    "check_rejected",
    "conformed",
    "discover",
    "export",
    "read",
    "read_corpus",
    "read_predictions",
    "resolve",
    "text_hash",
    "write",
]
