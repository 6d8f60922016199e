"""One bucket, brought up to date: new records meet the ledger, and only text that changed is tagged."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark import formats, tables
from graphner_spark.compiled import Array, list_values, one_array, string_buffers
from graphner_spark.crf.examples import OUTSIDE_COLUMN
from graphner_spark.formats import CURRENT, DOCUMENT, files
from graphner_spark.hashing import hash_ranges
from graphner_spark.model.mentions import MENTIONS
from graphner_spark.model.tagger import Tagger
from graphner_spark.updates import store
from graphner_spark.updates.records import IS_CURRENT, by_file, counts_of, rejects, resolved, with_columns
from graphner_spark.updates.store import Stored, annotated, file_of

ADDED, REVISED, UNCHANGED, REMOVED = (f"documents {what}" for what in ("added", "revised", "unchanged", "removed"))


@dataclass(frozen=True)
class Update:
    """What every bucket of a run is told."""

    stored: Stored
    buckets: int
    forgotten: Sequence[str]  # files whose stored records no longer count
    with_text: bool
    to: Sequence[str]

    def apply(self, bucket: int, arrived: pa.Table | None, tagger: Callable[[], Tagger], folder: str) -> dict[str, Any]:
        """Write the bucket's files below `folder`, if they change. `arrived` are its records that were just read.

        The result may instead name `wanted` files: they hold records that stand again, and have to be read too.
        """
        is_settled = self.stored.buckets == self.buckets
        if is_settled and arrived is None and not self.forgotten:
            return {}
        documents, others = self._ledger(bucket)
        ledger = _joined(documents, others)
        arrived = store.OTHER.empty_table() if arrived is None else with_columns(arrived, input_hash=_hash(arrived))
        dropped = _among(ledger["source"], pa.array(self.forgotten, pa.string()))
        touched = dropped | _among(ledger["id"], arrived["id"], ledger["id"].filter(dropped))
        if is_settled and not len(arrived) and not touched.any():
            return {}

        contenders = ledger.filter(touched & ~dropped)
        contenders = with_columns(contenders, was=contenders["status"])  # null for those that have just been read
        contenders = resolved(_joined(contenders, arrived)) if len(contenders) else _joined(contenders, arrived)
        standing, before = contenders.filter(IS_CURRENT), documents.filter(touched[: len(documents)])
        if len(revived := standing.filter(pc.field("was") != CURRENT)):
            return {"wanted": revived["source"].unique().to_pylist()}

        earlier = before.select(["input_hash", "tokens"]).take(pc.index_in(standing["id"], one_array(before["id"])))
        same = pc.equal(earlier["input_hash"], standing["input_hash"]).fill_null(False).to_numpy()
        found, tokens = MENTIONS.empty_table(), earlier["tokens"].fill_null(0).to_numpy().copy()
        if not same.all():
            found, _, tokens[~same] = tagger().mentions(standing.filter(~same) if same.any() else standing)
        mentions = self.stored.rows(store.MENTIONS, MENTIONS, bucket, self.buckets)
        outdated = before["id"].filter(~_among(before["id"], standing["id"].filter(same)))
        mentions = pa.concat_tables([mentions.filter(~_among(mentions["doc_id"], outdated)), found])
        ledger = _joined(ledger.filter(~touched), with_columns(standing, tokens=tokens), contenders.filter(~IS_CURRENT))

        added = earlier["tokens"].null_count
        changes = {
            ADDED: added,
            REVISED: int((~same).sum()) - added,
            UNCHANGED: int(same.sum()) - (len(standing) - standing["was"].null_count),
            REMOVED: len(before) - (len(standing) - added),
        }
        counts = self._write(bucket, ledger, mentions, folder)
        written = [entry.path.removeprefix(f"{folder}/") for entry in files.files_below(folder)]
        read = by_file(contenders.filter(pc.field("was").is_null()))
        return {"files": written, "counts": counts, "changes": changes, "by file": read}

    def _ledger(self, bucket: int) -> tuple[pa.Table, pa.Table]:
        """The documents that stand, with their texts if those are kept, and the other records."""
        documents = self.stored.rows(store.DOCUMENTS, self._schema, bucket, self.buckets)
        if self.to and not self.with_text:
            texts = self.stored.rows(store.TEXTS, _TEXTS, bucket, self.buckets)
            documents = with_columns(documents, **{name: texts[name] for name in store.TEXT.names})
        size = len(documents)
        documents = with_columns(documents, kind=pa.repeat(DOCUMENT, size), status=pa.repeat(CURRENT, size))
        return documents, self.stored.rows(store.OTHERS, store.OTHER, bucket, self.buckets)

    @property
    def _schema(self) -> pa.Schema:
        return pa.schema([*store.DOCUMENT, *store.TEXT]) if self.with_text else store.DOCUMENT

    def _write(self, bucket: int, ledger: pa.Table, mentions: pa.Table, folder: str) -> Counter[str]:
        documents, others = ledger.filter(IS_CURRENT), ledger.filter(~IS_CURRENT)
        parts = {
            store.MENTIONS: mentions,
            store.DOCUMENTS: formats.conformed(documents, self._schema),
            store.OTHERS: formats.conformed(others, store.OTHER),
        }
        if self.to and not self.with_text:
            parts[store.TEXTS] = formats.conformed(documents, _TEXTS)
        if len(rejected := rejects(others)):
            parts[store.REJECTS] = rejected
        for part, rows in parts.items():
            tables.write(rows, f"{folder}/{file_of(part, bucket)}")
        counts = counts_of(ledger)
        counts.update(tokens=pc.sum(documents["tokens"], min_count=0).as_py(), mentions=len(mentions))
        if self.to:
            counts.update(
                formats.export(annotated(parts.get(store.TEXTS, documents), mentions), self.to, folder, bucket)
            )
        return counts


_TEXTS = store.schema_of("id text passages")


def _joined(*parts: pa.Table) -> pa.Table:
    return pa.concat_tables(parts, promote_options="default")


def _among(values: pa.ChunkedArray, *sets: pa.Array | pa.ChunkedArray) -> Array:
    """[values]; a null is in no set"""
    return pc.is_in(values, pa.concat_arrays(list(map(one_array, sets))), skip_nulls=True).to_numpy()


def _hash(records: pa.Table) -> Array:
    """[records] of all that decides a document's mentions: its text, its passages, and what outside taggers said"""
    hashes = records["text_hash"].to_numpy().view(np.uint64).copy()
    for name in (name for name in records.column_names if name == "passages" or name.startswith(OUTSIDE_COLUMN)):
        items, offsets = list_values(records[name])
        for values in (items.field(index).cast(pa.string()) for index in range(items.type.num_fields)):
            hashes = hashes * np.uint64(31) + hash_ranges(hash_ranges(*string_buffers(values)), offsets)
    return hashes.view(np.int64)
