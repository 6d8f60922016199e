"""Which of the records that share an id stands, and when a file has too many that do not."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh64_intdigest

from graphner_spark.errors import InputError
from graphner_spark.formats.records import DELETION, DOCUMENT, REJECTED
from graphner_spark.formats.settings import InputSettings

CURRENT = "current"
SUPERSEDED = "superseded"  # a newer revision stands
DELETED = "deleted"  # the newest revision is a deletion
DUPLICATE = "duplicate"  # an earlier record has the same id and text
CONFLICT = "conflict"  # an earlier record has the same id and another text, and no revision tells them apart
_STATUSES = (CURRENT, SUPERSEDED, DELETED, DUPLICATE, CONFLICT, DELETION, REJECTED)

CONFLICT_REASON = "an earlier record has the same id and a different text"


def text_hash(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """XXH64 of the UTF-8 bytes as int64, equal to Spark's `xxhash64(text)`. A null counts as an empty text."""
    data = texts.fill_null("").cast(pa.large_binary()).to_numpy(zero_copy_only=False)
    return pa.array(np.fromiter((xxh64_intdigest(text, 42) for text in data), np.uint64, len(data)).view(np.int64))


def resolve(records: pa.Table) -> pa.Array:
    """The status of each row, whatever their order. Deletions and rejected rows have their kind for a status.

    Needs the columns kind, id, revision, source, position and either text_hash or text.
    """
    if not len(records):
        return pa.array([], pa.string())
    hashes = records["text_hash"] if "text_hash" in records.column_names else text_hash(records["text"])
    kinds = records["kind"]
    rejected = pc.equal(kinds, REJECTED)
    # Ranks are integers in the strings' order. A missing revision ranks as the oldest.
    ids = _ranks(pc.if_else(rejected, None, records["id"]))
    revisions = _ranks(records["revision"].fill_null(""))
    order = np.lexsort((records["position"].to_numpy(), _ranks(records["source"]), -revisions, ids))

    def ordered(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
        return np.asarray(column)[order]

    ids, revisions, hashes = ids[order], revisions[order], ordered(hashes.fill_null(0))
    is_document, is_deletion = ordered(pc.equal(kinds, DOCUMENT)), ordered(pc.equal(kinds, DELETION))
    opens = np.r_[True, ids[1:] != ids[:-1]]
    group = np.cumsum(opens) - 1
    newest = np.flatnonzero(opens)[group]
    has_revision = ordered(pc.is_valid(records["revision"]))
    deleted = has_revision & is_deletion[newest]
    superseded = has_revision & (revisions < revisions[newest])

    contenders = np.flatnonzero(is_document & ~deleted & ~superseded)[::-1]
    winners = np.zeros(len(order), np.int64)
    winners[group[contenders]] = contenders  # of several writes the last stays, which is the first contender
    winner = winners[group]
    cases = {
        REJECTED: ordered(rejected),
        DELETION: is_deletion,
        DELETED: deleted,
        SUPERSEDED: superseded,
        CURRENT: winner == np.arange(len(order)),
        DUPLICATE: hashes == hashes[winner],
    }
    codes = np.empty(len(order), np.int8)
    codes[order] = np.select(list(cases.values()), list(map(_STATUSES.index, cases)), _STATUSES.index(CONFLICT))
    return pa.array(_STATUSES).take(codes)


def _ranks(strings: pa.ChunkedArray) -> np.ndarray:
    return pc.rank(strings, tiebreaker="dense").to_numpy().astype(np.int64)


def check_rejected(
    counts: Mapping[str, tuple[int, int]], settings: InputSettings, examples: Mapping[str, str] | None = None
) -> None:
    """Fail on the first file with too many rejects. `counts` has (rejected, total) and `examples` a cause, by path.

    One reject in a small file is allowed, unless it is all that the file holds or the share is 0.
    """
    share = settings.max_rejected_share
    for path, (rejected, total) in sorted(counts.items()):
        if rejected > share * total and (rejected > 1 or rejected == total or share == 0):
            example = f"; the first: {examples[path]}" if examples and path in examples else ""
            raise InputError(
                f"{path}: {rejected:,} of {total:,} records were rejected, "
                f"more than {share * 100:g}% (max_rejected_share){example}"
            )
