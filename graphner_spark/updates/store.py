"""The files of an output of `tag`. Each part has one for each bucket, and they are their own ledger."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark import folders, tables
from graphner_spark.compiled import grouped, one_array
from graphner_spark.errors import InputError
from graphner_spark.formats import MENTION, RECORDS, files
from graphner_spark.updates.records import bucket_of

MENTIONS, DOCUMENTS, REJECTS, GRAPH, LEDGER = "mentions", "documents", "rejected", "graph", "_ledger"
OTHERS = f"{LEDGER}/others"  # the records that do not stand: one may again, if a newer one's file is replaced
TEXTS = f"{LEDGER}/texts"  # for `--to`, whose files are written again with their bucket
_STATE = "state.json"

_TYPES = {"text_hash": pa.int64(), "tokens": pa.int32(), "input_hash": pa.int64(), "status": pa.string()}


def schema_of(names: str) -> pa.Schema:
    return pa.schema((name, _TYPES.get(name) or RECORDS.field(name).type) for name in names.split())


_LISTED = "id version source text_hash year language retracted licence tokens place position revision notes input_hash"
DOCUMENT, OTHER, TEXT = schema_of(_LISTED), schema_of(f"{_LISTED} kind reason status"), schema_of("text passages")


def file_of(part: str, bucket: int) -> str:
    return f"{part}/part-{bucket:05}.parquet"


@dataclass(frozen=True)
class State:
    """What the driver knows of an output. It grows with the number of files, not of documents."""

    stamps: Mapping[str, str] = field(default_factory=dict)  # of the input files
    outside: Sequence[str] = ()  # the stamps of outside taggers' predictions
    buckets: Sequence[Mapping[str, Any]] = ()  # each one's `files` and `counts`

    @classmethod
    def read(cls, folder: str) -> "State":
        path = f"{folder}/{LEDGER}/{_STATE}"
        state = cls(**json.loads(folders.read(path))) if folders.exists(path) else cls()
        expected = {f"{folder}/{name}" for name in (f"{LEDGER}/{_STATE}", *state.files)}
        parts = {name.partition("/")[0] for name in state.files}
        if missing := expected - {entry.path for part in parts for entry in files.files_below(f"{folder}/{part}")}:
            raise InputError(f"{min(missing)}: this file of the output is missing; make all of it again with --rebuild")
        return state

    def write(self, folder: str) -> None:
        folders.write(f"{folder}/{LEDGER}", {_STATE: json.dumps(asdict(self)).encode()})

    @property
    def files(self) -> set[str]:
        return {name for bucket in self.buckets for name in bucket["files"]}


@dataclass(frozen=True)
class Stored:
    """An output's rows, by bucket of any count."""

    folder: str
    buckets: int  # as stored; 0 where there is nothing yet

    def rows(self, part: str, schema: pa.Schema, bucket: int, buckets: int) -> pa.Table:
        overlapping = range(bucket * self.buckets // buckets, ((bucket + 1) * self.buckets - 1) // buckets + 1)
        paths = (f"{self.folder}/{file_of(part, number)}" for number in overlapping)
        rows = pa.concat_tables(
            [schema.empty_table(), *(tables.read(path, schema.names).cast(schema) for path in paths)]
        )
        if self.buckets in (0, buckets):
            return rows
        return rows.filter(bucket_of(rows, buckets, schema.names[0]) == bucket)


def annotated(documents: pa.Table, mentions: pa.Table) -> pa.Table:
    """The documents, each with its `mentions` as a list."""
    row = pc.index_in(mentions["doc_id"], one_array(documents["id"])).to_numpy()
    spans = mentions.select(MENTION.names).take(np.argsort(row, kind="stable"))
    return documents.append_column("mentions", grouped(spans, row, len(documents)))


def annotated_part(path: str, columns: Sequence[str]) -> pa.Table:
    """`annotated`, for one file of an output's documents."""
    folder, _, name = path.rpartition(f"/{DOCUMENTS}/")
    return annotated(tables.read(path, columns), tables.read(f"{folder}/{MENTIONS}/{name}", ["doc_id", *MENTION.names]))
