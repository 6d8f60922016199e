"""BioCreative II gene mentions: sentences in X.in; spans, which skip white space and include the end, in GENE.eval."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import pyarrow as pa

from graphner_spark.formats import files, lines
from graphner_spark.formats.base import Candidate, Claim, Format, Source
from graphner_spark.formats.offsets import Visible
from graphner_spark.formats.records import Note, Record, documents_of
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import Span
from graphner_spark.formats.standoff import annotate, broken_line

TYPE = "Gene"

_SENTENCE = re.compile(r"\s*(\S+)[ \t]?(.*)")
_OFFICIAL_SENTENCE = re.compile(r"(P\d{8}[AT]\d{4}|BC2GM\d{9}) ")
_SPAN = re.compile(rf"\s*([^|\s]+)\|({lines.NUMBER}) +({lines.NUMBER}) *(?:\|(.*))?")


def _companions(file: Candidate) -> dict[str, str | None]:
    return {
        "mentions": file.beside(f"{file.stem}.gene.eval", f"{file.stem}.eval", "gene.eval"),
        "alternatives": file.beside(f"{file.stem}.altgene.eval", "altgene.eval"),
    }


def _recognise(file: Candidate) -> bool:
    return bool((file.suffix == ".in" and _companions(file)["mentions"]) or _OFFICIAL_SENTENCE.match(file.head))


def _sentences(path: str, settings: InputSettings) -> Iterator[Record]:
    for number, line in lines.numbered_lines(path, settings):
        if sentence := _SENTENCE.match(line):
            yield Record(unquote(sentence[1]), sentence[2], f"line {number}")


def _read(source: Source, settings: InputSettings) -> Iterable[Record | Note]:
    records: Iterable[Record | Note] = _sentences(source.path, settings)
    for column in ("mentions", "alternatives"):
        if path := source.companion(column):
            records = annotate(records, _read_spans(path, settings), _locate, column)
    return records


def _read_spans(path: str, settings: InputSettings) -> Iterator[Claim]:
    for number, line in lines.numbered_lines(path, settings):
        if span := _SPAN.fullmatch(line):
            # The task's scorer goes by the offsets alone.
            yield unquote(span[1]), Span(int(span[2]), int(span[3]) + 1, TYPE, (span[4] or "").strip(), firm=True)
        else:
            yield broken_line(path, number, "ID|START END|TEXT")


def _locate(text: str, spans: list[Span]) -> list[Span]:
    visible = Visible(text)
    return [Span(*visible.to_text(span.start, span.end), span.type, span.surface, firm=True) for span in spans]


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    with files.create(f"{stem}.in") as texts, files.create(f"{stem}.GENE.eval") as spans:
        for document in documents_of(batches):
            id, text = lines.escape_id(document.id, counts), lines.flatten(document.text)
            counts[lines.FLATTENED] += text != document.text
            texts.write(f"{id} {text}\n".encode())
            visible = Visible(text)
            for start, end, type, _ in document.mentions or ():
                first, stop = visible.from_text(start, end)
                if first == stop:
                    counts[lines.BLANK_MENTION] += 1
                    continue
                counts[lines.TYPE_LOST] += type != TYPE
                spans.write(f"{id}|{first} {stop - 1}|{text[start:end].strip()}\n".encode())


BC2GM = Format("bc2gm", _read, _recognise, suffixes=(".in",), companions=_companions, write=_write, typed=False)
GENE_EVAL = Format(
    "gene-eval",
    recognise=lambda file: "|" in file.head and file.mostly(_SPAN),
    suffixes=(".eval",),
    read_spans=_read_spans,
    locate=_locate,
    typed=False,
)
