"""Annotated documents as token labels, and the rules for mentions that a label sequence cannot hold."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import Array, kernel, list_values, owners
from graphner_spark.crf.labels import Spans
from graphner_spark.text import Tokens, tokenise

OUTSIDE_COLUMN = "outside_"  # before a tagger's name: the column of documents that holds its mentions


@dataclass(frozen=True)
class Examples:
    tokens: Tokens
    spans: Spans  # in order; no two overlap, and none crosses a sentence
    alternatives: Spans
    counts: Counter[str]
    weights: Array | None = None  # [documents] how much each counts in the loss; 1 by default


def tokens_of(documents: pa.Table | pa.RecordBatch) -> Tokens:
    given = {name: documents[name] for name in documents.column_names if name.startswith(OUTSIDE_COLUMN)}
    return replace(tokenise(documents["text"]), given=given)


def entity_types(documents: pa.Table) -> tuple[str, ...]:
    mentions, _ = list_values(documents["mentions"])
    return tuple(sorted(mentions.field("type").unique().to_pylist()))


def examples_of(documents: pa.Table, types: tuple[str, ...]) -> Examples:
    """Widen mentions to whole tokens; of overlapping ones keep the longest, then the first."""
    tokens = tokens_of(documents)
    spans, start, end = on_tokens(documents["mentions"], tokens, types)
    stated = len(list_values(documents["mentions"])[0])
    tokens = tokens.keep_together(spans.first, spans.stop)
    whole = tokens.sentence_of(spans.first) == tokens.sentence_of(spans.stop - 1)
    widened = (tokens.start[spans.first] < start) | (tokens.end[spans.stop - 1] > end)
    order = np.lexsort((spans.type, spans.first, start - end))
    kept = claim(spans.first, spans.stop, order[whole[order]], len(tokens))
    counts = Counter(
        {
            "mentions left out: only white space": stated - len(start),
            "mentions left out: across a line break": int((~whole).sum()),
            "mentions left out: nested in or overlapping a longer one": int((whole & ~kept).sum()),
            "mentions widened to whole tokens": int((widened & kept).sum()),
        }
    )
    spans = spans.where(kept)
    alternatives = on_tokens(documents["alternatives"], tokens, types)[0]
    weights = documents["weight"].fill_null(1).to_numpy() if "weight" in documents.column_names else None
    return Examples(tokens, spans.where(np.argsort(spans.first)), alternatives, +counts, weights)


def on_tokens(column: pa.ChunkedArray, tokens: Tokens, types: tuple[str, ...]) -> tuple[Spans, Array, Array]:
    """The annotations that touch a token, with their own offsets."""
    mentions, offsets = list_values(column)
    start, end = mentions.field("start").to_numpy(), mentions.field("end").to_numpy()
    kinds = pc.index_in(mentions.field("type"), pa.array(types, pa.string())).fill_null(-1).to_numpy().astype(np.int64)
    spans = Spans(*tokens.covering(owners(offsets), start, end), kinds)
    kept = (spans.first < spans.stop) & (kinds >= 0)
    return spans.where(kept), start[kept], end[kept]


@kernel
def claim(first: Array, stop: Array, order: Array, tokens: int) -> Array:
    """[spans] whether each is kept when, in this order, a span takes its tokens only if all are free"""
    taken, kept = np.zeros(tokens, np.bool_), np.zeros(len(first), np.bool_)
    for span in order:
        free = True
        for token in range(first[span], stop[span]):
            free = free and not taken[token]
        kept[span] = free
        for token in range(first[span], stop[span] if free else 0):
            taken[token] = True
    return kept
