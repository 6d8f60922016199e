"""BioC XML."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape

import pyarrow as pa

from graphner_spark.formats import bioc, files, markup
from graphner_spark.formats.base import Format, Source
from graphner_spark.formats.markup import Element
from graphner_spark.formats.records import Record, documents_of
from graphner_spark.formats.settings import InputSettings

NOT_XML = "document with control characters written as spaces"

_ROOTS = ("collection",)
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NESTED = {"passage": "passages", "sentence": "sentences", "annotation": "annotations", "relation": "relations"}
_OPENING = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE collection SYSTEM "BioC.dtd">
<collection><source>graphner</source><date></date><key></key>
"""


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    with files.open_bytes(source.path, settings.encoding) as stream:
        documents = markup.elements(markup.chunks(stream), _ROOTS, ("document",), source.path, settings)
        for element in documents:
            notes: list[str] = []
            record = bioc.to_record({"passages": []} | _node(element, notes), f"line {element.sourceline}")
            record.notes += notes
            yield record


def _node(element: Element, notes: list[str]) -> bioc.Node:
    node: bioc.Node = {"infons": {}}
    for child in element:
        tag = child.tag
        if tag == "infon":
            node["infons"][child.get("key")] = child.text
        elif tag == "location":
            node.setdefault("locations", []).append(dict(child.items()))
        elif tag in _NESTED:
            node.setdefault(_NESTED[tag], []).append(_node(child, notes))
        elif tag in ("id", "offset", "text"):
            node[tag] = markup.raw_text_of(child, notes)  # offsets count every space in it
    return node


def _escape(text: str) -> str:
    return escape(text).replace("\r", "&#13;")  # a parser would turn a bare one into a line feed


def _infons(node: bioc.Node) -> str:
    return "".join([f'<infon key="{key}">{_escape(value)}</infon>' for key, value in node["infons"].items()])


def _spell(document: bioc.Node) -> Iterator[str]:
    yield f"<document><id>{_escape(document['id'])}</id>\n"
    for passage in document["passages"]:
        yield f"<passage>{_infons(passage)}<offset>{passage['offset']}</offset>"
        yield f"<text>{_escape(passage['text'])}</text>\n"
        for annotation in passage["annotations"]:
            location = '<location offset="{offset}" length="{length}"/>'.format_map(annotation["locations"][0])
            text = f"<text>{_escape(annotation['text'])}</text>"
            yield f'<annotation id="{annotation["id"]}">{_infons(annotation)}{location}{text}</annotation>\n'
        yield "</passage>\n"
    yield "</document>\n"


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    with files.create(f"{stem}.xml") as out:
        out.write(_OPENING.encode())
        for document in documents_of(batches):
            xml, replaced = _ILLEGAL.subn(" ", "".join(_spell(bioc.from_record(document))))
            counts[NOT_XML] += replaced > 0
            out.write(xml.encode())
        out.write(b"</collection>\n")


BIOC_XML = Format("bioc-xml", _read, roots=_ROOTS, write=_write)
