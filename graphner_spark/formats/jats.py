"""JATS full text, as PubMed Central distributes it."""

import re
from collections.abc import Iterator
from typing import IO

from graphner_spark.formats import citations, files, markup
from graphner_spark.formats.base import Candidate, Format, Source
from graphner_spark.formats.markup import Element, text_of
from graphner_spark.formats.records import Record
from graphner_spark.formats.settings import InputSettings

TABLE = "table's cells left out"
SUB_ARTICLE = "review, reply or other sub-article left out"

_ROOTS = ("article", "pmc-articleset")
_PMCID = re.compile(r"(PMC[0-9]+)(?:\.([0-9]{1,4}))?")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_LINK = "{http://www.w3.org/1999/xlink}href"
_LICENCE_REFERENCE = "{http://www.niso.org/schemas/ali/1.0/}license_ref"

# Each of these starts and ends a passage.
_BLOCKS = {"sec", "p", "title", "subtitle", "caption", "list", "list-item", "def-list", "def-item", "term", "def"}
_BLOCKS |= {"disp-quote", "disp-formula", "statement", "speech", "verse-line", "preformat", "code", "attrib"}
_BLOCKS |= {"app", "app-group", "fn", "fn-group", "table-wrap-foot", "ack", "notes", "glossary"}
# These may be anchored in the middle of a sentence, so they follow the paragraph.
_FLOATS = {"fig", "fig-group", "table-wrap", "table-wrap-group", "boxed-text", "supplementary-material", "media"}
_FLOATS |= {"chem-struct-wrap", "graphic", "fn"}
_LEFT_OUT = {"label", "object-id", "ref-list", "permissions", "sec-meta", "kwd-group"}
_TABLES = {"table", "array", "{http://www.niso.org/standards/z39-96/ns/oasis-exchange/table}table"}


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    with files.open_bytes(source.path, settings.encoding) as stream:
        yield from articles(stream, source.path, source.name, settings)


def articles(stream: IO[bytes], path: str, name: str, settings: InputSettings) -> Iterator[Record]:
    """`name` is the file's, less its extensions; it gives the version, and the id if the article states none."""
    for number, article in enumerate(markup.elements(markup.chunks(stream), _ROOTS, ("article",), path, settings), 1):
        yield _article(article, name if number == 1 else f"{name}:{number}", f"article {number}", settings)


def _article(article: Element, name: str, place: str, settings: InputSettings) -> Record:
    meta = article.find("front/article-meta")
    if meta is None:
        return Record.rejected(place, "the article has no <front> with an <article-meta>")
    notes: list[str] = []
    parts = [("title", text_of(meta.find("title-group/article-title"), notes))]
    for subtitle in meta.iterfind("title-group/subtitle"):
        _collect(subtitle, "title", parts, notes)
    for abstract in meta.iterchildren("abstract", "trans-abstract"):
        language = abstract.get(_LANGUAGE, "en" if abstract.tag == "abstract" else "")
        if language.lower().startswith("en") or settings.other_languages:
            _collect(abstract, "abstract", parts, notes)
        else:
            notes.append(citations.OTHER_LANGUAGE)
    for part in article.xpath("body | back/sec | back/app-group | floats-group | floats-wrap"):
        _collect(
            part, {"body": "body", "sec": "appendix", "app-group": "appendix"}.get(part.tag, "caption"), parts, notes
        )
    notes += [SUB_ARTICLE for _ in article.iterchildren("sub-article", "response")]

    id, version = _identity(meta, name)
    record = Record.of_passages(id, parts, place)
    record.notes, record.version, record.revision = notes, version, f"{version:04}"
    record.year = min(filter(None, map(citations.year_in, meta.xpath("pub-date/year/text()"))), default=None)
    record.language, record.licence = article.get(_LANGUAGE), _licence(meta)
    record.retracted = bool(meta.xpath("related-article[@related-article-type='retraction-forward']")) or None
    return record


def _identity(meta: Element, name: str) -> tuple[str, int]:
    ids = {element.get("pub-id-type"): text_of(element, []) for element in meta.iterchildren("article-id")}
    named = _PMCID.fullmatch(ids.get("pmcid-ver", "")) or _PMCID.fullmatch(name.rpartition("/")[2].upper())
    stated = meta.findtext(".//article-version[@article-version-type='pmc-version']")
    version = citations.whole_number(stated or (named and named[2]), 1)
    if number := ids.get("pmcid") or ids.get("pmc"):
        return f"PMC{number.removeprefix('PMC')}", version
    return named[1] if named else ids.get("doi") or name, version


def _licence(meta: Element) -> str | None:
    licence = meta.find("permissions/license")
    if licence is None:
        return None
    links = (element.get(_LINK) for element in licence.iter("license", "ext-link"))
    return text_of(licence.find(_LICENCE_REFERENCE), []) or next(filter(None, links), licence.get("license-type"))


def _collect(element: Element, section: str, parts: list[tuple[str, str]], notes: list[str]) -> None:
    """Add the passages within an element. In the body, their section is the outermost section's title."""
    if section == "body" and element.tag == "sec":
        section = text_of(element.find("title"), []) or section
    pieces, floats = [element.text or ""], []

    def finish() -> None:
        if text := markup.unwrap("".join(pieces)):
            parts.append((section, text))
        pieces.clear()

    for child in element:
        tag = child.tag
        if tag in _FLOATS and element.tag == "p":
            floats.append(child)
        elif tag in _BLOCKS or tag in _FLOATS or (tag == "alternatives" and element.tag in _FLOATS):
            finish()
            _collect(child, section, parts, notes)
        elif tag in _TABLES:
            notes.append(TABLE)
        elif tag not in _LEFT_OUT:
            markup.add_inline(child, pieces, notes)
            continue
        pieces.append(child.tail or "")
    finish()
    for child in floats:
        _collect(child, section, parts, notes)


def _companions(file: Candidate) -> dict[str, str | None]:
    copies = {"text copy": ".txt", "pdf copy": ".pdf", "json copy": ".json"}
    return {role: file.beside(file.stem + suffix) for role, suffix in copies.items()}


JATS = Format("jats", _read, roots=_ROOTS, companions=_companions)
