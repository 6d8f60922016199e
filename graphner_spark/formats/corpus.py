"""A whole corpus in this process's memory, for training and evaluation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.errors import InputError
from graphner_spark.formats import revisions
from graphner_spark.formats.base import Source
from graphner_spark.formats.columns import from_columns
from graphner_spark.formats.discovery import Inputs, discover
from graphner_spark.formats.reading import read, read_items
from graphner_spark.formats.records import DELETION, EMPTY_TEXT, RECORDS, REJECTED
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import UNSELECTED

MERGED = "repeated document merged with the first"
RENAMED = "different document under a repeated id kept as ID#2"


@dataclass(frozen=True)
class Corpus:
    documents: pa.Table  # RECORDS: the documents that stand, in file order
    counts: Counter[str]  # everything that was dropped, mended or passed over, by reason
    rejected: pa.Table  # RECORDS: the broken records, with source, place and reason


def read_corpus(paths: Sequence[str], settings: InputSettings) -> Corpus:
    """Every document has its own id, and no annotation is lost to a repeated one."""
    inputs = discover(paths, settings)
    corpus = load(inputs.sources, settings)
    corpus.counts.update(passed_over(inputs))
    names = ", ".join(map(str, paths[:3]))
    if len(corpus.documents) <= corpus.counts[EMPTY_TEXT] and not _any_text(corpus.documents):
        raise InputError(f"{names}: there is no text in it")
    if corpus.counts[UNSELECTED] and not len(pc.list_flatten(corpus.documents["mentions"])):
        everything = load(inputs.sources, settings.model_copy(update={"types": ()})).documents
        types = pc.struct_field(pc.list_flatten(everything["mentions"]), "type").unique().to_pylist()
        raise InputError(
            f"{names}: no mention is of type {' or '.join(settings.types)}; it has {', '.join(sorted(types))}"
        )
    return corpus


def from_table(rows: pa.Table, name: str, settings: InputSettings) -> Corpus:
    """Annotated documents from a table of `text` and `mentions`, checked as a file's would be."""
    number = np.arange(len(rows))
    ids, (texts, mentions) = pa.array(number).cast(pa.string()), (column.combine_chunks() for column in rows.columns)
    items = from_columns(ids, texts, mentions, pa.nulls(len(rows), pa.string()), settings) if len(rows) else ()
    corpus = _resolved(pa.Table.from_batches(read_items(items, name, settings), RECORDS), settings)
    if not _any_text(corpus.documents):
        raise InputError(f"{name}: there is no text to go with it")
    return corpus


def check_annotated(documents: pa.Table, advice: str) -> None:
    """A document with no mentions has an empty list of them; one with no list was never annotated."""
    if len(bare := documents.filter(pc.is_null(documents["mentions"]))):
        place = f", {bare['place'][0]}" if len(bare) < len(documents) and bare["place"][0].is_valid else ""
        raise InputError(f"{bare['source'][0]}{place}: it has no annotations; {advice}")


def _any_text(documents: pa.Table) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(documents["text"]), "")).as_py())


def passed_over(inputs: Inputs) -> Counter[str]:
    return Counter({f"file passed over: {reason}": count for reason, count in inputs.passed_over.items()})


def load(sources: Sequence[Source], settings: InputSettings) -> Corpus:
    return _resolved(pa.Table.from_batches(read(sources, settings), RECORDS), settings)


def _resolved(records: pa.Table, settings: InputSettings) -> Corpus:
    rejected = records.filter(pc.field("kind") == REJECTED)
    if len(rejected):
        totals = counted(records["source"])
        causes = {row["source"]: f"{row['place']}: {row['reason']}" for row in reversed(rejected.to_pylist())}
        shares = {path: (count, totals[path]) for path, count in counted(rejected["source"]).items()}
        revisions.check_rejected(shares, settings, causes)

    statuses = revisions.resolve(records)
    counts = counted(pc.list_flatten(records["notes"])) + counted(statuses)
    del counts[revisions.CURRENT], counts[DELETION]
    repeats = counts.pop(revisions.DUPLICATE, 0) + counts.pop(revisions.CONFLICT, 0)
    kept = pc.is_in(statuses, pa.array([revisions.CURRENT, revisions.DUPLICATE, revisions.CONFLICT]))
    documents = records.filter(kept)
    return Corpus(_without_repeats(documents, counts) if repeats else documents, counts, rejected)


def counted(strings: pa.Array | pa.ChunkedArray) -> Counter[str]:
    return Counter({row["values"]: row["counts"] for row in pc.value_counts(strings).to_pylist()})


def _without_repeats(documents: pa.Table, counts: Counter[str]) -> pa.Table:
    """The same text under one id becomes one document with the mentions of both; another text gets another id."""
    ids = documents["id"].to_pylist()
    spans = {name: documents[name].to_pylist() for name in ("mentions", "alternatives")}
    taken, uses = set(ids), Counter[str]()
    first_rows: dict[tuple[str, int], int] = {}
    for row, key in enumerate(zip(list(ids), revisions.text_hash(documents["text"]).to_pylist(), strict=True)):
        first = first_rows.setdefault(key, row)
        if first != row:
            counts[MERGED] += 1
            for column in spans.values():
                column[first] = _union(column[first], column[row])
            continue
        id = key[0]
        uses[id] += 1
        if uses[id] > 1:
            counts[RENAMED] += 1
            while f"{id}#{uses[id]}" in taken:
                uses[id] += 1
            ids[row] = f"{id}#{uses[id]}"
    for name, values in {"id": ids, **spans}.items():
        field = RECORDS.field(name)
        documents = documents.set_column(RECORDS.get_field_index(name), field, pa.array(values, field.type))
    return documents.take(list(first_rows.values()))


def _union(first: list[dict] | None, second: list[dict] | None) -> list[dict] | None:
    if first is None or second is None:
        return second if first is None else first
    by_span = {(mention["start"], mention["end"], mention["type"]): mention for mention in second + first}
    return [by_span[key] for key in sorted(by_span)]
