"""From batches of RECORDS to files. This runs on the executors."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa

from graphner_spark.formats import files
from graphner_spark.formats.registry import WRITERS, format_named


def write(format: str, batches: Iterable[pa.RecordBatch], folder: str, part: int) -> Counter[str]:
    """Write one partition's documents, over any earlier attempt's. Returns counts of what the format cannot hold."""
    writer = format_named(format, WRITERS).write
    assert writer
    folder = files.normalise(str(folder))
    files.make_folder(folder)
    counts: Counter[str] = Counter()
    writer(batches, f"{folder}/part-{part:05}", counts)
    return +counts
