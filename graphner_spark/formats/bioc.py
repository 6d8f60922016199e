"""BioC's data model, in the shape of its JSON, to and from records. bioc_xml and bioc_json only spell it."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from graphner_spark.formats import citations
from graphner_spark.formats.columns import is_text
from graphner_spark.formats.records import Record
from graphner_spark.formats.spans import DEFAULT_TYPE, NOT_A_MENTION, Span, cover, place

Node = dict[str, Any]

PART_OF_COMPOSITE = "part of a composite mention not read"
NO_LOCATION = "annotation without a location dropped"


def to_record(document: Any, where: str) -> Record:
    try:
        return _to_record(document, where)
    except KeyError as error:
        return Record.rejected(where, f"the BioC document lacks a required {error}")
    except (TypeError, ValueError, AttributeError, OverflowError):
        return Record.rejected(where, "the BioC document has a value of the wrong kind")


def _to_record(document: Node, where: str) -> Record:
    id = document["id"]
    if not (id := _text(str(id) if isinstance(id, int) else id).strip()):
        raise KeyError("id")
    # A passage holds a text or else sentences, each of which has an offset of its own.
    units: list[tuple[str | None, Node]] = []
    outer = [document]
    for passage in document["passages"]:
        infons = passage.get("infons") or {}
        section = _text(infons.get("section_type") or infons.get("type")) or None
        if sentences := passage.get("sentences"):
            outer += sentences if passage.get("text") else [passage]
        units += [(section, unit) for unit in (sentences if sentences and not passage.get("text") else [passage])]

    record = Record.of_passages(id, [(section, _text(unit.get("text"))) for section, unit in units], where)
    starts = [start for start, _, _ in record.passages or ()]
    offsets = [_offset(unit["offset"]) for _, unit in units]
    record.passages = list(zip(starts, [section for section, _ in units], offsets, strict=True))

    spans: list[Span] = []
    for (_, unit), start, offset in zip(units, starts, offsets, strict=True):
        spans += _spans(unit, [start], [offset], record)
    for node in outer:
        spans += _spans(node, starts or [0], offsets or [0], record)
    record.mentions = place(record.text, spans, record.notes)

    first = (document["passages"] or [{}])[0]
    infons = (first.get("infons") or {}) | (document.get("infons") or {})
    record.year, record.licence = citations.year_in(str(infons.get("year"))), _text(infons.get("license")) or None
    return record


def _spans(node: Node, starts: list[int], offsets: list[int], record: Record) -> Iterator[Span]:
    """A node's annotations, moved from the file's offsets to the record's."""
    record.notes += [NOT_A_MENTION] * len(node.get("relations") or ())
    for annotation in node.get("annotations") or ():
        infons = annotation.get("infons") or {}
        pieces = []
        for location in annotation.get("locations") or ():
            offset = _offset(location["offset"])
            passage = max(bisect_right(offsets, offset) - 1, 0)
            start = starts[passage] + offset - offsets[passage]
            pieces.append((start, start + _offset(location["length"])))
        if infons.get("CompositeRole") == "IndividualMention":  # BC5CDR has the whole phrase as well
            record.notes.append(PART_OF_COMPOSITE)
        elif not pieces:
            record.notes.append(NO_LOCATION)
        else:
            type = _text(infons.get("type")) or DEFAULT_TYPE
            span = cover(record.text, pieces, type, _text(annotation.get("text")), record.notes)
            yield span._replace(score=_score(infons.get("score")))


def _text(value: Any) -> str:
    if value is not None and not is_text(value):
        raise TypeError
    return value or ""


def _offset(value: Any) -> int:
    if abs(number := int(value)) >= 1 << 62:
        raise ValueError
    return number


def _score(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def from_record(record: Record) -> Node:
    """Each passage keeps the offset that its file gave it. A mention goes with the passage in which it starts."""
    text, cuts = record.text, record.passages or [(0, None, 0)]
    starts = [start for start, _, _ in cuts]
    passages: list[Node] = [
        {
            "infons": {"type": section} if section else {},
            "offset": start if offset is None else offset,
            "text": text[start : following - 1],
            "sentences": [],
            "annotations": [],
            "relations": [],
        }
        for (start, section, offset), following in zip(cuts, [*starts[1:], len(text) + 1], strict=True)
    ]
    for number, (start, end, type, score) in enumerate(record.mentions or (), 1):
        index = bisect_right(starts, start) - 1
        annotation = {
            "id": str(number),
            "infons": {"type": type} if score is None else {"type": type, "score": f"{score:.6f}"},
            "text": text[start:end],
            "locations": [{"offset": passages[index]["offset"] + start - starts[index], "length": end - start}],
        }
        passages[index]["annotations"].append(annotation)
    return {"id": record.id, "infons": {}, "passages": passages, "annotations": [], "relations": []}
