"""PubTator: `ID|t|title`, `ID|a|abstract`, then a line of tab-separated columns for each mention or relation."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

import pyarrow as pa

from graphner_spark.formats import files, lines
from graphner_spark.formats.base import Format, Source
from graphner_spark.formats.records import Record, documents_of
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import DEFAULT_TYPE, NOT_A_MENTION, Span, place

_PASSAGE = re.compile(r"([^|\t]+)\|([A-Za-z_]+)\|")
_MENTION = re.compile(rf"([^\t]+)\t(-?{lines.NUMBER})\t(-?{lines.NUMBER})\t([^\t]*)(?:\t([^\t]*))?")
_RELATION = re.compile(r"([^\t]+)\t[A-Za-z][^\t]*\t[^\t]+\t[^\t]")
_TITLE = re.compile(r"^[^|\s]+\|[tT]\|", re.MULTILINE)
_SECTIONS = {"t": "title", "a": "abstract"}


@dataclass
class _Document:
    id: str
    place: str
    parts: list[tuple[str, str]] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    size: int = 0

    def finish(self) -> Record:
        if len(self.parts) > 1 and not self.parts[-1][1]:
            self.parts.pop()
        record = Record.of_passages(unquote(self.id), self.parts, self.place)
        record.mentions, record.notes = place(record.text, self.spans, self.notes), self.notes
        return record


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    document: _Document | None = None
    for number, line in lines.numbered_lines(source.path, settings):
        if passage := _PASSAGE.match(line):
            id, section = passage[1].strip(), _SECTIONS.get(passage[2].lower(), passage[2])
            if not document or id != document.id or section == "title":
                if document:
                    yield document.finish()
                document = _Document(id, f"line {number}")
            document.parts.append((section, line[passage.end() :]))
        elif not (annotation := _MENTION.match(line) or _RELATION.match(line)):
            yield Record.rejected(f"line {number}", "expected a PubTator title, abstract, mention or relation")
            continue
        elif not document or annotation[1].strip() != document.id:
            yield Record.rejected(f"line {number}", "the annotation does not follow its document", annotation[1])
            continue
        elif annotation.re is _MENTION:
            _, start, end, surface, type = annotation.groups("")
            document.spans.append(Span(int(start), int(end), type.strip() or DEFAULT_TYPE, surface))
        else:
            document.notes.append(NOT_A_MENTION)
        document.size += len(line)
        settings.check_size(document.size, source.path, document.place)
    if document:
        yield document.finish()


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    with files.create(f"{stem}.pubtator") as out:
        for document in documents_of(batches):
            id = lines.escape_id(document.id, counts)
            title, rest = lines.title_and_rest(document.text, counts)
            text = f"{title} {rest}"
            # Other readers require the sixth column, a database identifier; PubTator's own sign for none is a dash.
            mentions = "".join(
                f"{id}\t{start}\t{end}\t{text[start:end]}\t{lines.flatten(type)}\t-\n"
                for start, end, type, _ in document.mentions or ()
            )
            out.write(f"{id}|t|{title}\n{id}|a|{rest}\n{mentions}\n".encode())


PUBTATOR = Format(
    "pubtator",
    _read,
    lambda file: "|" in file.head and bool(_TITLE.search(file.head)),
    suffixes=(".pubtator",),
    write=_write,
)
