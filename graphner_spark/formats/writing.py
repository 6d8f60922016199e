"""From batches of RECORDS to files. This runs on the executors."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa

from graphner_spark.formats import files
from graphner_spark.formats.records import DOCUMENT, RECORDS, conformed
from graphner_spark.formats.registry import WRITERS, format_named


def write(format: str, batches: Iterable[pa.RecordBatch], folder: str, part: int) -> Counter[str]:
    """Write one bucket's documents. Returns counts of what the format cannot hold."""
    writer = format_named(format, WRITERS).write
    assert writer
    folder = files.normalise(str(folder))
    files.make_folder(folder)
    counts: Counter[str] = Counter()
    writer(batches, f"{folder}/part-{part:05}", counts)
    return +counts


def export(documents: pa.Table, to: Sequence[str], folder: str, part: int) -> Counter[str]:
    """`write` to `folder`/FORMAT for each format. The documents need only the columns that writers use."""
    rows = conformed(documents, RECORDS).set_column(0, "kind", pa.repeat(DOCUMENT, len(documents)))
    written = {format: write(format, rows.to_batches(1024), f"{folder}/{format}", part) for format in to}
    return Counter({f"{format}: {what}": n for format, counts in written.items() for what, n in counts.items()})
