"""Joining a file of texts to the file of annotations beside it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from graphner_spark.formats.base import Claim
from graphner_spark.formats.records import DOCUMENT, Note, Record
from graphner_spark.formats.spans import Span, place

ORPHAN = "annotation of a document that is not in the text file"


def broken_line(path: str, number: int, expected: str) -> Record:
    return Record.rejected(f"line {number} of {path.rpartition('/')[2]}", f"expected {expected}")


def annotate(
    items: Iterable[Record | Note],
    claims: Iterable[Claim],
    locate: Callable[[str, list[Span]], list[Span]] | None = None,
    column: str = "mentions",
) -> Iterator[Record | Note]:
    """Fill a column of the documents with their spans. Annotations come in any order, so they are held in memory."""
    spans: defaultdict[str | None, list[tuple]] = defaultdict(list)
    for claim in claims:
        if isinstance(claim, Record):
            yield claim
        else:
            spans[claim[0]].append(tuple(claim[1]))  # the garbage collector stops visiting plain tuples
    unused = set(spans)
    for item in items:
        if isinstance(item, Record) and item.kind == DOCUMENT:
            unused.discard(item.id)
            own = list(map(Span._make, spans.get(item.id, ())))
            setattr(item, column, place(item.text, locate(item.text, own) if locate and own else own, item.notes))
        yield item
    for id in unused:
        yield from [Note(ORPHAN)] * len(spans[id])
