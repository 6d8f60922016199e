"""Tables for a spreadsheet: X.mentions.tsv, with a row for each mention, and the texts in X.documents.tsv."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from graphner_spark.formats import columns, delimited, files, lines
from graphner_spark.formats.base import Candidate, Claim, Format, Item, Source
from graphner_spark.formats.records import Record, documents_of
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import DEFAULT_TYPE, Span
from graphner_spark.formats.standoff import annotate

_MENTION_COLUMNS = ("doc_id", "start", "end", "text", "type", "score")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"[=+\-@\s＝＋－＠'\ufeff]")
_GUARD = re.compile(f"^'(?={_FORMULA.pattern})")
_NUMBER = re.compile(rf"\s*{lines.NUMBER}(\.0*)?\s*")
_SCORE = re.compile(r"[01](\.[0-9]*)?")


def _guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _companions(file: Candidate) -> dict[str, str | None]:
    return {"mentions": file.beside(file.name.replace("documents.tsv", "mentions.tsv"))}


def _cells(path: str, needed: int, names: Sequence[str], settings: InputSettings) -> Iterator[list[str] | Record]:
    """Each row's place and its cells under `names`, of which the first `needed` must exist."""
    for rows in delimited.read_rows(path, names[:needed], settings):
        if isinstance(rows, Record):
            yield rows
            continue
        found = (delimited.column(rows.table, name) for name in names)
        cells = [[""] * len(rows.table) if column is None else column.to_pylist() for column in found]
        for number, *row in zip(rows.numbers.tolist(), *cells, strict=True):
            yield [f"row {number}", *(_GUARD.sub("", cell) for cell in row)]


def _read(source: Source, settings: InputSettings) -> Iterable[Item]:
    if not (path := source.companion("mentions")):
        return delimited.read(source, settings)
    records = (
        row if isinstance(row, Record) else columns.from_values(row[1], row[2], None, row[0])
        for row in _cells(source.path, 2, (settings.id_column, settings.text_column), settings)
    )
    return annotate(records, _read_spans(path, settings))


def _read_spans(path: str, settings: InputSettings) -> Iterator[Claim]:
    name = path.rpartition("/")[2]
    for row in _cells(path, 3, _MENTION_COLUMNS, settings):
        if isinstance(row, Record):
            yield Record.rejected(f"{row.place} of {name}", row.reason or "")
            continue
        place, id, start, end, text, type, score = row
        if _NUMBER.fullmatch(start) and _NUMBER.fullmatch(end):
            value = float(score) if _SCORE.fullmatch(score) else None
            yield id, Span(int(float(start)), int(float(end)), type or DEFAULT_TYPE, text, value)
        else:
            yield Record.rejected(f"{place} of {name}", "expected whole numbers for start and end", id)


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    with (
        io.TextIOWrapper(files.create(f"{stem}.documents.tsv"), "utf-8", newline="") as texts_file,
        io.TextIOWrapper(files.create(f"{stem}.mentions.tsv"), "utf-8", newline="") as mentions_file,
    ):
        mentions = csv.writer(mentions_file, csv.excel_tab)
        mentions.writerow(_MENTION_COLUMNS)
        texts_file.write("id\ttext\r\n")
        for document in documents_of(batches):
            id, text = _guard(document.id or ""), document.text
            # The csv module copies a character at a time, which is slow for whole texts.
            texts_file.write('"{}"\t"{}"\r\n'.format(id.replace('"', '""'), _guard(text).replace('"', '""')))
            mentions.writerows(
                (id, start, end, _guard(text[start:end]), _guard(type), "" if score is None else f"{score:.6f}")
                for start, end, type, score in document.mentions or ()
            )


TSV = Format(
    "tsv", _read, lambda file: any(_companions(file).values()), suffixes=(".tsv",), companions=_companions, write=_write
)
TSV_MENTIONS = Format(
    "tsv-mentions",
    recognise=lambda file: delimited.has_columns(file, ("start", "end", "doc_id")),
    read_spans=_read_spans,
)
