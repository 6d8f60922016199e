"""MEDLINE, which PubMed's website saves as .nbib or "PubMed format": tagged fields, wrapped with an indent."""

import re
from collections.abc import Iterator

from graphner_spark.formats import citations, lines
from graphner_spark.formats.base import Format, Source
from graphner_spark.formats.markup import unwrap
from graphner_spark.formats.records import Record
from graphner_spark.formats.settings import InputSettings

_START = re.compile(r"^PMID ?- *\d", re.MULTILINE)
_BETWEEN = r"\n(?=PMID ?-)"
_FIELD = re.compile(r"\n(PMID|TI|BTI|TT|AB|OABL|OAB|DP|LR|LA|PT) *-(.*(?:\n+[ \t].*)*+)")


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    for line, block in lines.text_blocks(source.path, settings, _BETWEEN):
        for text in re.split(_BETWEEN, block):
            if text.strip():
                yield from _citation(_FIELD.findall(f"\n{text}"), line, settings)
            line += text.count("\n") + 1


def _citation(found: list[tuple[str, str]], line: int, settings: InputSettings) -> Iterator[Record]:
    fields: dict[str, list[str]] = {}
    others: list[list[str]] = []  # [text, language]
    orphaned = False
    for tag, wrapped in found:
        if orphaned := tag in ("TI", "DP") and tag in fields:  # these come once, so another citation has begun
            break
        value = unwrap(wrapped)
        fields.setdefault(tag, []).append(value)
        if tag == "OAB":
            others.append([value, "eng"])
        elif tag == "OABL" and others:
            others[-1][1] = value

    def first(*tags: str) -> str:
        return next((fields[tag][0] for tag in tags if tag in fields and fields[tag][0]), "")

    if id := first("PMID"):
        abstracts = fields.get("AB", []) + [
            text for text, language in others if language == "eng" or settings.other_languages
        ]
        title = first("TI", "BTI") or (first("TT") if settings.other_languages else "")
        parts = [("title", title), *(("abstract", text) for text in abstracts if text)]
        record = Record.of_passages(id, parts, f"line {line}")
        record.notes = [citations.OTHER_LANGUAGE] * (len(fields.get("AB", [])) + len(others) - len(abstracts))
        record.version, record.year = 1, citations.year_in(first("DP"))
        record.language = ",".join(fields.get("LA", [])) or None
        record.retracted = citations.RETRACTED in fields.get("PT", [])
        record.revision = citations.revision(1, "", first("LR"), line)
        yield record
    if orphaned or not id:
        yield Record.rejected(f"{'after ' if id else ''}line {line}", "the citation has no PMID")


MEDLINE = Format(
    "medline",
    _read,
    lambda file: "PMID" in file.head and bool(_START.search(file.head)),
    suffixes=(".nbib", ".medline"),
)
