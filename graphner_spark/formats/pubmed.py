"""PubMed XML, as in NLM's baseline and update files and E-utilities' answers."""

import re
from collections.abc import Iterable, Iterator

from graphner_spark.formats import citations, files, markup
from graphner_spark.formats.base import Format, Source
from graphner_spark.formats.markup import Element, text_of
from graphner_spark.formats.records import DELETION, Record
from graphner_spark.formats.settings import InputSettings

_CITATIONS = ("PubmedArticle", "PubmedBookArticle")
_DELETIONS = ("DeleteCitation", "DeleteDocument")
_ROOTS = ("PubmedArticleSet", "PubmedBookArticleSet", *_CITATIONS)
_WANTED = (
    *("PMID", "DateRevised", "PubDate", "Language", "PublicationType"),
    *("ArticleTitle", "BookTitle", "VernacularTitle", "Abstract", "OtherAbstract"),
)
_COMMENT_OR_CDATA = re.compile(rb"!(?:--|\[CDATA\[)")


def _prune(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut out authors, indexing and references, which are most of a file, before the parser builds trees of them.

    Outside comments and CDATA a `<` always opens a tag, so searching the bytes is exact. NLM writes neither, and a
    file that does is parsed whole from there on. So is any article that straddles two chunks.
    """
    chunks = iter(chunks)
    edge = b""
    for chunk in chunks:
        if _COMMENT_OR_CDATA.search(chunk) or _COMMENT_OR_CDATA.search(edge + chunk[:8]):
            yield chunk
            yield from chunks
            return
        edge = chunk[-8:]
        kept, at, find = [], 0, chunk.find
        while (article_end := find(b"</Article>", at)) >= 0 and (end := find(b"</PubmedArticle>", article_end)) >= 0:
            authors_end = chunk.rfind(b"</AuthorList>", at, article_end)
            if authors_end >= 0 and (authors := chunk.rfind(b"<AuthorList", at, authors_end)) >= 0:
                kept.append(chunk[at:authors])
                at = authors_end + len(b"</AuthorList>")
            citation_end = find(b"</MedlineCitation>", article_end, end)
            whole = citation_end >= 0 and find(b"<MedlineCitation", citation_end, end) < 0
            if not whole or find(b"<OtherAbstract", article_end, citation_end) >= 0:
                kept.append(chunk[at:end])
            else:
                kept += chunk[at:article_end], b"</Article></MedlineCitation>"
            at = end
        kept.append(chunk[at:])
        yield b"".join(kept)


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    release = citations.release_of(source.path)
    with files.open_bytes(source.path, settings.encoding) as stream:
        data = _prune(markup.chunks(stream))
        found = markup.elements(data, _ROOTS, _CITATIONS + _DELETIONS, source.path, settings)
        for number, element in enumerate(found, 1):
            if element.tag in _CITATIONS:
                yield _citation(element, release, number, settings)
                continue
            for pmid in element.iterchildren("PMID"):
                version = citations.whole_number(pmid.get("Version"), 1)
                revision = citations.revision(version, release, "99999999", number)
                yield Record(text_of(pmid, []), "", f"record {number}", DELETION, version=version, revision=revision)


def _citation(element: Element, release: str, number: int, settings: InputSettings) -> Record:
    # One pass in C over the few tags that matter is several times quicker than a path query for each.
    first: dict[str, Element] = {}
    abstracts, languages, retracted = [], [], False
    for child in element.iter(*_WANTED):
        tag = child.tag
        if tag == "PublicationType":
            retracted |= child.text == citations.RETRACTED
        elif tag == "Language":
            languages.append((child.text or "").strip())
        elif tag in ("Abstract", "OtherAbstract"):
            abstracts.append(child)
        elif tag not in first:
            first[tag] = child

    notes: list[str] = []
    pmid = first.get("PMID")
    if (
        pmid is None
        or pmid.getparent().tag not in ("MedlineCitation", "BookDocument")
        or not (id := text_of(pmid, notes))
    ):
        return Record.rejected(f"record {number}", "the citation has no PMID")
    parts = [("title", _title(first, settings, notes))]
    for abstract in abstracts:
        if abstract.get("Language", "eng") == "eng" or settings.other_languages:
            parts += _sections(abstract, notes)
        else:
            notes.append(citations.OTHER_LANGUAGE)

    record = Record.of_passages(id, parts, f"record {number}")
    record.notes, record.retracted, record.language = notes, retracted, ",".join(languages) or None
    record.version = citations.whole_number(pmid.get("Version"), 1)
    if (date := first.get("PubDate")) is not None and len(date):
        record.year = citations.year_in(date[0].text)  # Year or MedlineDate
    revised = "" if release else "".join(text_of(part, notes).zfill(2) for part in first.get("DateRevised", ()))
    record.revision = citations.revision(record.version, release, revised, number)
    return record


def _title(first: dict[str, Element], settings: InputSettings, notes: list[str]) -> str:
    title = text_of(first.get("ArticleTitle"), notes) or text_of(first.get("BookTitle"), notes)
    return title or (text_of(first.get("VernacularTitle"), notes) if settings.other_languages else "")


def _sections(abstract: Element, notes: list[str]) -> Iterator[tuple[str, str]]:
    """A label stands in the text, as it does in PubTator's and MEDLINE's, so that offsets agree with theirs."""
    for part in abstract.iterchildren("AbstractText"):
        if text := text_of(part, notes):
            label = markup.unwrap(part.get("Label", ""))
            yield (label, f"{label}: {text}") if label and label != "UNLABELLED" else ("abstract", text)


PUBMED = Format("pubmed", _read, roots=_ROOTS)
