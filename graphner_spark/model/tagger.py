"""The one tagger, whatever calls it: Python, a command or an executor."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array, one_array, string_buffers
from graphner_spark.crf import consistency
from graphner_spark.crf.decoding import Scored
from graphner_spark.crf.labels import Spans
from graphner_spark.crf.model import Base
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.vectors import LabelledText
from graphner_spark.hashing import Index, hash_ranges, number
from graphner_spark.model.calibration import Calibration
from graphner_spark.text import Tokens, tokenise
from graphner_spark.text.abbreviations import Abbreviations, abbreviations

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
_BATCH_BYTES = 8 << 20


class Reading(NamedTuple):
    """A batch as the base sees it, the rest of each document considered."""

    scored: Scored
    spans: Spans
    defined: Abbreviations


@dataclass(frozen=True, repr=False)
class Model:
    base: Base
    name: str = ""
    consistency: tuple[float, ...] | None = None  # weights of `consistency.MEASURES`
    calibration: Calibration = field(default_factory=Calibration)
    labelled: LabelledText | None = None  # what the graph step needs
    graph: GraphSettings = field(default_factory=GraphSettings)
    propagation: PropagationSettings = field(default_factory=PropagationSettings)
    training: dict[str, Any] = field(default_factory=dict)  # how it was made, for people to read

    def __repr__(self) -> str:
        return f"Model({self.name!r}, types={self.types})"

    @property
    def types(self) -> tuple[str, ...]:
        """The entity types that it finds."""
        return self.base.lattice.labels.types

    def tag(self, texts: Iterable[str | None] | pa.Array | pa.ChunkedArray) -> pa.Table:
        """The mentions in some texts, without the graph. `doc_id` is a text's position, as a string."""
        if isinstance(texts, str | bytes):
            raise TypeError("tag takes a list of texts; for one, use tag([text])")
        if not isinstance(texts, pa.Array | pa.ChunkedArray):
            texts = pa.array(texts if hasattr(texts, "__len__") else list(texts), pa.large_string(), from_pandas=True)
        texts, tables = one_array(texts.cast(pa.large_string())), [MENTIONS.empty_table()]
        for batch in self.batches(texts):
            reading = self.read(tokenise(texts[batch]))
            found = self.found(reading.scored, reading.spans)
            columns = {
                **{name: found[name] for name in found.column_names},
                "doc_id": pa.array(found["row"].to_numpy() + batch.start).cast(pa.string()),
                "section": pa.nulls(len(found), pa.string()),
                "model": pa.repeat(self.name, len(found)),
                "long_form": long_forms(found, definitions(reading.scored.tokens, reading.defined)),
            }
            tables.append(pa.table([columns[name] for name in MENTIONS.names], schema=MENTIONS))
        return pa.concat_tables(tables)

    def batches(self, texts: pa.Array) -> list[slice]:
        """Runs of texts whose lattice scores take about the same memory, however many labels there are."""
        _, bounds = string_buffers(texts)
        size = _BATCH_BYTES * 9 // max(len(self.base.lattice.labels), 9)
        cuts = np.searchsorted(bounds, np.arange(bounds[0] + size, bounds[-1] - size // 4, size))
        return [slice(*run) for run in pairwise(sorted({0, *cuts.tolist(), len(texts)}))]

    def scored(self, tokens: Tokens, scores: Array) -> Scored:
        return Scored(tokens, scores, self.base.lattice, self.base.transitions)

    def read(self, tokens: Tokens) -> Reading:
        scored, defined = self.scored(tokens, self.base.scores(tokens)), abbreviations(tokens)
        path = scored.viterbi()
        if self.consistency is not None:
            changed = consistency.reconsider(scored, path, defined, self.consistency)
            path[changed.members] = scored.viterbi(changed)
        return Reading(scored, scored.mentions(path), defined)

    def found(self, scored: Scored, spans: Spans, support: Array | None = None) -> pa.Table:
        """Spans as mentions, each with the `row` of its text. `support` [spans] is the graph's."""
        tokens = scored.tokens
        row = tokens.document_of(spans.first)
        columns = {
            "row": row,
            "start": tokens.start[spans.first],
            "end": tokens.end_of(spans.stop - 1),
            "text": tokens.text(spans.first, spans.stop),
            "type": pa.array(self.types, pa.string()).take(spans.type),
            "score": self.calibration(scored.probability(spans), support),
            "sentence": (tokens.sentence_of(spans.first) - tokens.document_sentences[row]).astype(np.int32),
        }
        return pa.table(columns)


def definitions(tokens: Tokens, defined: Abbreviations) -> pa.Table:
    columns = {
        "row": tokens.document_of(defined.short_first),
        "text": tokens.text(defined.short_first, defined.short_stop),
        "long_form": tokens.text(defined.long_first, defined.long_stop),
    }
    return pa.table(columns)


def long_forms(mentions: pa.Table, defined: pa.Table) -> pa.Array:
    """For each mention, the long form that its document first gives for it. Both tables have `row` and `text`."""

    def keys(table: pa.Table) -> Array:
        texts = hash_ranges(*string_buffers(one_array(table["text"])))
        return texts + table["row"].to_numpy().astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)

    short = keys(defined)
    _, first = number(short)
    row = Index(short[first]).rows(keys(mentions))
    return one_array(defined["long_form"]).take(pa.array(np.append(0, first)[row], mask=row == 0))
