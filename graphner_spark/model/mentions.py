"""The table of mentions, and the columns that come from a mention's document."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array, list_values, one_array, owners, string_buffers
from graphner_spark.hashing import Index, hash_ranges, number
from graphner_spark.text import Tokens
from graphner_spark.text.abbreviations import abbreviations

MENTIONS = pa.schema(
    [
        ("doc_id", pa.string()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("text", pa.string()),
        ("type", pa.string()),
        ("score", pa.float32()),
        ("section", pa.string()),
        ("sentence", pa.int32()),
        ("model", pa.string()),
        ("long_form", pa.string()),
    ]
)


def pieces(text: str, mentions: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, Mapping[str, Any] | None]]:
    """A text in runs, each with the mention that it is, if any. Of mentions that overlap, the first is shown."""
    at = 0
    for mention in mentions:
        if at <= mention["start"] and mention["end"] <= len(text):
            yield text[at : mention["start"]], None
            yield text[mention["start"] : (at := mention["end"])], mention
    yield text[at:], None


def long_forms(tokens: Tokens, row: Array, text: pa.ChunkedArray) -> pa.Array:
    """[mentions] the long form that a mention's document, `row`, first gives for its `text`"""

    def keys(row: Array, text: pa.Array) -> Array:
        return hash_ranges(*string_buffers(text)) + row.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)

    defined = tokens.shared(abbreviations)
    short = keys(tokens.document_of(defined.short_first), tokens.text(defined.short_first, defined.short_stop))
    _, first = number(short)
    found = Index(short[first]).rows(keys(row, one_array(text)))
    forms = tokens.text(defined.long_first, defined.long_stop)
    return forms.take(pa.array(np.append(0, first)[found], mask=found == 0))


def sections(passages: pa.ChunkedArray, row: Array, start: Array) -> pa.Array:
    """[mentions] the section of the passage in which each starts. passages [documents]"""
    parts, offsets = list_values(passages)
    owner = owners(offsets)
    part = np.searchsorted((owner << 32) + parts.field("start").to_numpy(), (row << 32) + start, "right") - 1
    return parts.field("section").take(pa.array(part, mask=np.append(owner, -1)[part] != row))
