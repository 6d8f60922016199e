"""The CHEMDNER, CEMP and GPRO tables. Offsets count from the start of the title (T) or of the abstract (A)."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa

from graphner_spark.formats import files, lines
from graphner_spark.formats.base import Candidate, Claim, Format, Source
from graphner_spark.formats.records import Note, Record, documents_of
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import Span
from graphner_spark.formats.standoff import annotate, broken_line

CROSSES_TITLE = "mention that runs from the title into the abstract not written"

_ID_HEADINGS = ("id", "pmid", "patent", "patent_id")
_THREE_CELLS = re.compile(r"[^\t]+\t[^\t]*\t[^\t]*\t*")
_FROM_A_SPREADSHEET = re.compile(r'"[^"]*"([\t;,])|[\w.:-]*([;,])(?![^\t]*\t)')
_ID_AND_PROSE = re.compile(r"[A-Z]*[0-9]\w*\t[^\t ]* [^\t]*\t[^\t ]* [^\t]*\t*")
# An annotation has tabs between T or A, start and end; a prediction has colons.
_SPAN = re.compile(rf"([^\t]+)\t([TAta])([\t:])({lines.NUMBER})\3({lines.NUMBER})(?:\t(.*))?")
_SCORE = re.compile(r"[01](\.[0-9]*)?")


def _companions(file: Candidate) -> dict[str, str | None]:
    names = [
        file.stem.replace(texts, spans) + suffix
        for spans in ("annotations", "predictions")
        for texts in ("abstracts", "text")
        if texts in file.stem
        for suffix in (file.suffix, ".txt", ".tsv")
    ]
    return {"mentions": file.beside(*names)}


def _recognise(file: Candidate) -> bool:
    if any(_companions(file).values()) and ("abstracts" in file.name or "\t" in file.head):
        return True
    return "\t" in file.head and file.mostly(_THREE_CELLS if "abstracts" in file.name else _ID_AND_PROSE)


def _cells(line: str) -> list[str]:
    """The tasks' files have tabs and no quoting. The first cell, an id, shows if a spreadsheet has changed that."""
    if saved := _FROM_A_SPREADSHEET.match(line):
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=saved[1] or saved[2]))
    return line.split("\t")


def _abstracts(path: str, settings: InputSettings) -> Iterator[Record]:
    for number, line in lines.numbered_lines(path, settings):
        id, *cells = _cells(line)
        id = id.strip()
        if not id and not any(cells):
            continue
        if not id or len(cells) < 2 or any(cells[2:]):
            yield Record.rejected(f"line {number}", "expected an id, a title and an abstract, between tabs")
        elif (id.lower() in _ID_HEADINGS, cells[0].strip().lower()) != (True, "title"):
            yield Record.of_abstract(unquote(id), cells[0], cells[1], f"line {number}")


def _read(source: Source, settings: InputSettings) -> Iterable[Record | Note]:
    records = _abstracts(source.path, settings)
    path = source.companion("mentions")
    return annotate(records, _read_spans(path, settings), _locate) if path else records


def _read_spans(path: str, settings: InputSettings) -> Iterator[Claim]:
    named_gpro = "gpro" in path.rpartition("/")[2].lower()
    for number, line in lines.numbered_lines(path, settings):
        cells = [cell.strip() for cell in _cells(line)]
        if not (span := _SPAN.fullmatch("\t".join(cells).rstrip())):
            if any(cells) and cells[0].lower() not in _ID_HEADINGS:
                yield broken_line(path, number, "an id, T or A, a start and an end")
            continue
        id, passage, separator, start, end, rest = span.groups("")
        cells = rest.split("\t")
        # The tasks' scoring ignores the class columns. Only GPRO has two of them.
        type = "Gene" if named_gpro or (separator == "\t" and len(cells) > 2) else "Chemical"
        surface = cells[0] if separator == "\t" else None
        score = float(cells[1]) if separator == ":" and len(cells) > 1 and _SCORE.fullmatch(cells[1]) else None
        yield unquote(id), Span(int(start), int(end), type, surface, score, passage.upper())


def _locate(text: str, spans: list[Span]) -> list[Span]:
    shift = len(text.partition("\n")[0]) + 1
    return [
        span._replace(start=span.start + shift, end=span.end + shift) if span.passage == "A" else span for span in spans
    ]


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    with files.create(f"{stem}.abstracts.txt") as texts, files.create(f"{stem}.predictions.txt") as spans:
        for document in documents_of(batches):
            id = lines.escape_id(document.id, counts)
            title, rest = lines.title_and_rest(document.text, counts)
            texts.write(f"{id}\t{title}\t{rest}\n".encode())
            mentions = document.mentions or []
            held = [mention for mention in mentions if not mention.start <= len(title) < mention.end]
            counts[CROSSES_TITLE] += len(mentions) - len(held)
            scored = [(1.0 if score is None else score, start, end, type) for start, end, type, score in held]
            for rank, (score, start, end, type) in enumerate(sorted(scored, key=lambda row: -row[0]), 1):
                passage, shift = ("T", 0) if start < len(title) else ("A", len(title) + 1)
                counts[lines.TYPE_LOST] += type != "Chemical"
                spans.write(f"{id}\t{passage}:{start - shift}:{end - shift}\t{rank}\t{score:.6f}\n".encode())


CHEMDNER = Format("chemdner", _read, _recognise, companions=_companions, write=_write, typed=False)
CHEMDNER_SPANS = Format(
    "chemdner-spans",
    recognise=lambda file: "\t" in file.head and file.mostly(_SPAN),
    read_spans=_read_spans,
    locate=_locate,
    typed=False,
)
