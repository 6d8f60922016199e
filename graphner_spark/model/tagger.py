"""The one tagger, whatever calls it: Python, a command or an executor."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import Array, offsets_of
from graphner_spark.crf import consistency
from graphner_spark.crf.decoding import Scored
from graphner_spark.crf.examples import tokens_of
from graphner_spark.crf.model import Base, aligned
from graphner_spark.errors import InputError
from graphner_spark.graph.joining import StoredGraph
from graphner_spark.graph.mixing import mixed_path, uncertain_tokens
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.trigrams import occurrences
from graphner_spark.graph.vectors import LabelledText
from graphner_spark.model.calibration import Calibration, support_of
from graphner_spark.model.mentions import MENTIONS, long_forms, sections
from graphner_spark.text import Tokens
from graphner_spark.text.abbreviations import abbreviations

Texts: TypeAlias = Iterable[str | None] | pa.Array | pa.ChunkedArray
_BATCH_BYTES = 12 << 20


@dataclass(frozen=True, repr=False)
class Model:
    base: Base
    name: str = ""
    consistency: tuple[float, ...] | None = None  # weights of `consistency.MEASURES`
    calibration: Calibration = field(default_factory=Calibration)
    labelled: LabelledText | None = None  # what a graph is built from
    graph: GraphSettings = field(default_factory=GraphSettings)
    propagation: PropagationSettings = field(default_factory=PropagationSettings)
    training: dict[str, Any] = field(default_factory=dict)  # how it was made, for people to read
    sha256: str = ""  # of its stored description, which has those of its other files
    stored: StoredGraph | None = None  # once a graph is built, uncertain sentences are decoded under it

    def __repr__(self) -> str:
        return f"Model({self.name!r}, types={self.types})"

    @property
    def types(self) -> tuple[str, ...]:
        return self.base.lattice.labels.types

    @property
    def uses_graph(self) -> bool:
        return self.labelled is not None and not self.propagation.is_off

    def tag(self, texts: Texts) -> pa.Table:
        return Tagger((self,)).tag(texts)

    def scored(self, tokens: Tokens) -> Scored:
        return Scored(tokens, self.base.scores(tokens), self.base.lattice, self.base.transitions)

    def read(self, tokens: Tokens) -> tuple[Scored, Array]:
        """The base's scores, the rest of each document considered, and their best path [tokens]."""
        scored = self.scored(tokens)
        path = scored.viterbi()
        if self.consistency is not None:
            changed = consistency.reconsider(scored, path, tokens.shared(abbreviations), self.consistency)
            path[changed.members] = scored.viterbi(changed)
        return scored, path

    def occurrences(self, tokens: Tokens) -> pa.Table:
        """The OCCURRENCES that a graph is built from."""
        return occurrences(tokens, *uncertain_tokens(self.read(tokens)[0], self.graph.uncertain_below))

    def find(self, tokens: Tokens) -> pa.Table:
        """Mentions, in order, each with the `row` of its text."""
        (scored, path), support = self.read(tokens), None
        if self.stored is not None:
            token, posteriors = uncertain_tokens(scored, self.graph.uncertain_below)
            beliefs = self.stored.beliefs(tokens, token, posteriors)
            path, support = mixed_path(scored, path, token, beliefs, self.propagation.alpha)
        spans = scored.mentions(path)
        row = tokens.document_of(spans.first)
        columns = {
            "row": row,
            "start": tokens.start[spans.first],
            "end": tokens.end_of(spans.stop - 1),
            "text": tokens.text(spans.first, spans.stop),
            "type": pa.array(self.types, pa.string()).take(spans.type),
            "score": self.calibration(
                scored.probability(spans), None if support is None else support_of(spans, support)
            ),
            "sentence": (tokens.sentence_of(spans.first) - tokens.document_sentences[row]).astype(np.int32),
            "model": pa.repeat(self.name, len(row)),
        }
        return pa.table(columns)


@dataclass(frozen=True)
class Tagger:
    """One model or several, over text that is tokenised once."""

    models: tuple[Model, ...]

    def __post_init__(self) -> None:
        names = [model.name for model in self.models]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two of the models are named {repeated[0]}; their mentions could not be told apart")

    @property
    def types(self) -> tuple[str, ...]:
        """The entity types that it finds."""
        return tuple(dict.fromkeys(name for model in self.models for name in model.types))

    @cached_property
    def _aligned(self) -> list[Model]:
        bases = aligned([model.base for model in self.models])
        return [replace(model, base=base) for model, base in zip(self.models, bases, strict=True)]

    def tag(self, texts: Texts) -> pa.Table:
        """The mentions in some texts. `doc_id` is a text's position, as a string."""
        if isinstance(texts, str | bytes):
            raise TypeError("tag takes a list of texts; for one, use tag([text])")
        if not isinstance(texts, pa.Array | pa.ChunkedArray):
            texts = pa.array(texts if hasattr(texts, "__len__") else list(texts), pa.large_string(), from_pandas=True)
        ids = pa.array(np.arange(len(texts))).cast(pa.string())
        return self.mentions(pa.table({"id": ids, "text": texts.cast(pa.large_string())}))[0]

    def mentions(self, documents: pa.Table) -> tuple[pa.Table, Array, Array]:
        """MENTIONS in documents (`id`, `text` and perhaps `passages`), in order; each one's row; tokens [documents]"""
        tables, rows, sizes = [MENTIONS.empty_table()], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for first, batch, tokens in self.batches(documents):
            found = pa.concat_tables(model.find(tokens) for model in self._aligned)
            if len(self.models) > 1:
                found = found.take(np.argsort((found["row"].to_numpy() << 32) + found["start"].to_numpy(), stable=True))
            row, has_passages = found["row"].to_numpy(), "passages" in batch.column_names
            columns = dict(zip(found.column_names, found.columns, strict=True)) | {
                "doc_id": batch["id"].take(row),
                "section": sections(batch["passages"], row, found["start"].to_numpy())
                if has_passages
                else pa.nulls(len(row), pa.string()),
                "long_form": long_forms(tokens, row, found["text"]),
            }
            tables.append(pa.table([columns[name] for name in MENTIONS.names], schema=MENTIONS))
            rows.append(row + first)
            sizes.append(np.diff(tokens.documents))
        return pa.concat_tables(tables), np.concatenate(rows), np.concatenate(sizes)

    def batches(self, documents: pa.Table) -> Iterator[tuple[int, pa.Table, Tokens]]:
        """Runs whose lattice scores take about the same memory, however many labels: first row, rows, and tokens."""
        bounds = offsets_of(pc.binary_length(documents["text"]).fill_null(0).to_numpy())
        size = _BATCH_BYTES * 9 // max(9, *(len(model.base.lattice.labels) for model in self.models))
        cuts = np.searchsorted(bounds, np.arange(size, bounds[-1] - size // 4, size))
        for first, stop in pairwise(sorted({0, *cuts.tolist(), len(documents)})):
            yield first, documents[first:stop], tokens_of(documents[first:stop])
