"""Records by bucket: which bucket, which record of an id stands, and what became of the others."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark import formats
from graphner_spark.compiled import Array, one_array, string_buffers
from graphner_spark.formats import CONFLICT, CONFLICT_REASON, CURRENT, REJECTED, InputSettings
from graphner_spark.formats.corpus import counted
from graphner_spark.hashing import hash_ranges

IS_CURRENT, IS_REJECTED = pc.field("status") == CURRENT, pc.field("status").isin([REJECTED, CONFLICT])


def hashed(records: pa.Table, *, annotations: bool = False) -> pa.Table:
    """With each one's `text_hash`, and with its gold mentions only if they are wanted."""
    kept = records if annotations else records.drop_columns(["mentions", "alternatives"])
    return with_columns(kept, text_hash=formats.text_hash(records["text"]))


def bucket_of(rows: pa.Table, buckets: int, column: str = "id") -> Array:
    """[rows] a range of the id's hash, so that a bucket overlaps few buckets of any other count"""
    ids = one_array(rows[column])
    if ids.null_count:  # rejected records, which may be many
        ids = pc.coalesce(ids, one_array(rows["position"]).cast(pa.string()))
    return ((hash_ranges(*string_buffers(ids)) >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)).astype(np.int32)


def resolved(records: pa.Table) -> pa.Table:
    """In reading order, each with its `status`."""
    records = records.sort_by([("source", "ascending"), ("position", "ascending")])
    return with_columns(records, status=formats.resolve(records))


def with_columns(rows: pa.Table, **columns: pa.Array | pa.ChunkedArray | Array) -> pa.Table:
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns)


def rejects(records: pa.Table) -> pa.Table:
    rows = records.filter(IS_REJECTED)
    reason = rows["reason"].fill_null(CONFLICT_REASON)
    return pa.table({"file": rows["source"], "place": rows["place"], "id": rows["id"], "reason": reason})


def counts_of(records: pa.Table) -> Counter[str]:
    """Resolved records by status and by note."""
    counts = counted(records["status"]) + counted(pc.list_flatten(records["notes"]))
    counts[REJECTED] += counts.pop(CONFLICT, 0)
    return Counter({"documents": counts.pop(CURRENT, 0), **+counts})


def by_file(records: pa.Table) -> dict[str, Any]:
    """What `check_rejects` needs of one bucket: records, rejects, and the first reject, by file."""
    bad = records.select(["source", "position", "place", "id", "reason", "status"]).filter(IS_REJECTED)
    firsts = np.unique(pc.index_in(bad["source"], bad["source"].unique()).to_numpy(), return_index=True)[1]
    causes = zip(rejects(bad.take(firsts)).to_pylist(), bad["position"].take(firsts).to_pylist(), strict=True)
    return {
        "records": counted(records["source"]),
        "rejects": counted(bad["source"]),
        "first": [[row["file"], position, f"{row['place']}: {row['reason']}"] for row, position in causes],
    }


def check_rejects(buckets: Sequence[Mapping[str, Any]], settings: InputSettings) -> None:
    """Raise InputError for a file with too many rejects, given each bucket's `by_file`."""
    if bad := summed(bucket["rejects"] for bucket in buckets):
        records = summed(bucket["records"] for bucket in buckets)
        causes = {file: cause for file, _, cause in sorted((row for b in buckets for row in b["first"]), reverse=True)}
        formats.check_rejected({file: (count, records[file]) for file, count in bad.items()}, settings, causes)


def summed(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    """Unlike `+`, this keeps zeros."""
    total = Counter[str]()
    for part in counts:
        total.update(part)
    return total
