"""brat and BioNLP standoff: a document in X.txt, and its annotations in X.ann, or in X.a1 and X.a2."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

import pyarrow as pa
from xxhash import xxh64_hexdigest

from graphner_spark.formats import files, lines
from graphner_spark.formats.base import Candidate, Format, Source
from graphner_spark.formats.records import Record, documents_of
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import NOT_A_MENTION, Span, cover, fits, place
from graphner_spark.formats.standoff import broken_line

SHORTENED_ID = "id too long for a file name written shortened"

_SUFFIXES = (".ann", ".a1", ".a2")
_PIECE = f"{lines.NUMBER} {lines.NUMBER}"
_MENTION = re.compile(rf"T\S*\s+(\S+) ({_PIECE}(?:;{_PIECE})*)(?:[\t ](.*))?")
_OTHER = re.compile(r"[REAMN#*]\S*\s")
_LONGEST_NAME = 240


def _companions(file: Candidate) -> dict[str, str | None]:
    return {suffix: file.beside(file.stem + suffix) for suffix in _SUFFIXES}


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    record = Record(unquote(source.name), lines.whole_text(source.path, settings), "line 1")
    paths = [path for role, path in source.companions if role in _SUFFIXES]
    spans = []
    for path in paths:
        for number, line in lines.numbered_lines(path, settings):
            if mention := _MENTION.fullmatch(line):
                edges = list(map(int, re.split("[ ;]", mention[2])))
                pieces = list(zip(edges[::2], edges[1::2], strict=True))
                spans.append(cover(record.text, pieces, mention[1], mention[3], record.notes))
            elif _OTHER.match(line):
                record.notes.append(NOT_A_MENTION)
            else:
                yield broken_line(path, number, "a brat annotation such as T1<tab>Gene 0 3<tab>p53")
    if paths:
        record.mentions = place(record.text, _for_line_ends(record.text, spans), record.notes)
    yield record


def _for_line_ends(text: str, spans: list[Span]) -> list[Span]:
    """Windows tools turn a text's line feeds into CRLF and leave its offsets as they were."""
    if "\r\n" not in text:
        return spans
    offsets = [at for at in range(len(text) + 1) if not (at and text[at - 1 : at + 1] == "\r\n")]
    shifted = [
        span._replace(start=offsets[span.start], end=offsets[span.end])
        if span.start < span.end < len(offsets)
        else span
        for span in spans
    ]
    return max(spans, shifted, key=lambda some: sum(fits(text, span.start, span.end, span.surface) for span in some))


def _file_name(id: str, counts: Counter[str]) -> str:
    """A name that stays inside the folder and is not taken for a hidden file."""
    name = re.sub("^[._]", lambda found: f"%{ord(found[0]):02X}", quote(id, safe=""))
    if len(name) <= _LONGEST_NAME:
        return name
    counts[SHORTENED_ID] += 1
    return f"{name[: _LONGEST_NAME - 17]}-{xxh64_hexdigest(id.encode())}"


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    folder = stem.rpartition("/")[0]
    for document in documents_of(batches):
        name, text = _file_name(document.id or "", counts), document.text
        rows = []
        for number, (start, end, type, _) in enumerate(document.mentions or (), 1):
            # brat allows no line break within a piece.
            pieces = re.compile("[^\r\n]+").finditer(text, start, end)
            if not (offsets := [piece.span() for piece in pieces]):
                counts[lines.BLANK_MENTION] += 1
                continue
            where = ";".join(f"{first} {stop}" for first, stop in offsets)
            surface = lines.flatten(" ".join(text[first:stop] for first, stop in offsets))
            rows.append(f"T{number}\t{lines.one_word(type, counts)} {where}\t{surface}\n")
        with files.create(f"{folder}/{name}.txt") as out:
            out.write(text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8"))
        with files.create(f"{folder}/{name}.ann") as out:
            out.write("".join(rows).encode())


BRAT = Format(
    "brat",
    _read,
    lambda file: file.suffix == ".txt" and any(_companions(file).values()),
    companions=_companions,
    write=_write,
)
BRAT_SPANS = Format("brat-spans", recognise=lambda file: file.suffix in _SUFFIXES)
