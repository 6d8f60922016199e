"""What the graph changed: sentences before and after, and the trigrams that were responsible."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark import tables
from graphner_spark.compiled import Array
from graphner_spark.graph.joining import StoredGraph
from graphner_spark.graph.mixing import uncertain_tokens
from graphner_spark.graph.trigrams import column_matrix, vertices_at
from graphner_spark.graph.vectors import UNIT
from graphner_spark.model.graphs import read_vertices, search_of
from graphner_spark.model.mentions import pieces
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.text import Tokens, tokenise

_NEIGHBOURS = 4
_KEY = ["doc_id", "start", "end", "type"]


@dataclass(frozen=True)
class Explainer:
    model: Model  # as the run had it
    folder: str  # of its graph
    seed: int

    @cached_property
    def edges(self) -> pa.Table:
        return pa.concat_tables(tables.read_parts(f"{self.folder}/edges"))

    @cached_property
    def _graph(self) -> StoredGraph:
        search = search_of(self.model.labelled, self.model.graph, self.seed)
        return StoredGraph(search, read_vertices(self.folder, self.folder), self.model.propagation)

    def changes(self, documents: pa.Table, stored: pa.Table, limit: int) -> tuple[dict[str, int], list[dict[str, Any]]]:
        """Counts of mentions added and removed in some documents, and up to `limit` of the sentences, explained."""
        before = Tagger((self.model,)).mentions(documents)[0]
        after = stored.filter(pc.field("model") == self.model.name).filter(pc.field("doc_id").isin(documents["id"]))
        added, removed = (
            a.join(b.select(_KEY), _KEY, join_type="left anti") for a, b in ((after, before), (before, after))
        )
        changed = pa.concat_tables([added, removed]).sort_by([("doc_id", "ascending"), ("start", "ascending")])
        firsts = {row["doc_id"]: row for row in reversed(changed.to_pylist())}
        texts = dict(zip(documents["id"].to_pylist(), documents["text"].to_pylist(), strict=True))
        shown = [
            self._explained(
                texts[id], row, *(side.filter(pc.field("doc_id") == id).to_pylist() for side in (before, after))
            )
            for id, row in sorted(firsts.items())[:: max(1, len(firsts) // limit)][:limit]
        ]
        return {"added": len(added), "removed": len(removed), "mentions": len(after)}, shown

    def _explained(self, text: str, mention: Mapping[str, Any], *sides: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        tokens = tokenise(pa.array([text]))
        first, stop = tokens.sentences[mention["sentence"] : mention["sentence"] + 2]
        start, end = max(tokens.start[first], mention["start"] - 150), min(tokens.end[stop - 1], mention["end"] + 150)
        token, posteriors = uncertain_tokens(self.model.read(tokens)[0], self.model.graph.uncertain_below)
        beliefs = self._graph.beliefs(tokens, token, posteriors)
        # The graph acts through the token on which it and the CRF differ most, at or beside the mention.
        near = (tokens.end[token] >= mention["start"] - 1) & (tokens.start[token] <= mention["end"] + 1)
        at = np.argsort(np.abs(beliefs - posteriors).sum(axis=1) + 2 * near + 4 * ((first <= token) & (token < stop)))[
            -1:
        ]
        shifted = ([{**m, "start": m["start"] - start, "end": m["end"] - start} for m in side] for side in sides)
        before, after = (list(pieces(text[start:end], side)) for side in shifted)
        reasons = [self._reason(tokens, token[i : i + 1], posteriors[i], beliefs[i]) for i in at]
        return {"id": mention["doc_id"], "before": before, "after": after, "reasons": reasons}

    def _reason(self, tokens: Tokens, token: Array, posterior: Array, belief: Array) -> dict[str, Any]:
        [vertex] = vertices_at(tokens, token).tolist()
        own = self._vertex(vertex)
        if own is None:
            neighbours = zip(*(row[0].tolist() for row in self._graph.neighbours(tokens, token)), strict=True)
        else:
            edges = self.edges.filter(pc.field("vertex") == vertex).sort_by([("similarity", "descending")])
            neighbours = zip(edges["neighbour"].to_pylist(), edges["similarity"].to_pylist(), strict=True)
        nearest = [{**found, "cosine": cosine / UNIT**2} for id, cosine in neighbours if (found := self._vertex(id))]
        labelled = bool(own and own["labelled"])
        return {
            "vertex": vertex,
            "labelled": labelled,
            "crf": self._best(posterior),
            "graph": self._best(belief),
            "neighbours": [] if labelled else nearest[:_NEIGHBOURS],
        }

    def _vertex(self, id: int) -> dict[str, Any] | None:
        row = self._graph.vertices.filter(pc.field("vertex") == id)
        if not len(row):
            return None
        return {
            "vertex": id,
            "labelled": row["labelled"][0].as_py(),
            "belief": self._best(column_matrix(row["belief"])[0]),
        }

    def _best(self, belief: Array) -> str:
        return f"{self.model.base.lattice.labels.names[int(belief.argmax())]} {belief.max():.2f}"


def spellings(vertices: Iterable[int], texts: Iterator[pa.Array]) -> dict[int, tuple[str, str, str]]:
    """A graph holds only hashes, so each trigram is looked for in text: the word before, the word, the word after."""
    wanted, found = set(vertices), dict[int, tuple[str, str, str]]()
    while wanted and (batch := next(texts, None)) is not None:
        tokens = tokenise(batch)
        ids = vertices_at(tokens, np.arange(len(tokens)))
        hits = np.flatnonzero(pc.is_in(pa.array(ids), pa.array(wanted, pa.int64())))
        for token in hits[np.unique(ids[hits], return_index=True)[1]].tolist():
            first, stop = tokens.sentences[tokens.sentence_of(np.array([token]))[0] :][:2]
            before, word, after = (
                tokens.text(np.array([at]), np.array([at + 1]))[0].as_py() if first <= at < stop else ""
                for at in (token - 1, token, token + 1)
            )
            found[int(ids[token])] = before, word, after
        wanted -= found.keys()
    return found
