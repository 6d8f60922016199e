"""New text, joined to a graph that has been built and propagated.

A trigram that is a vertex takes that vertex's belief. Any other becomes a leaf: it finds its nearest vertices, and one
step of equation 2 gives its belief. No edge points to a leaf, so the graph stays as it is, and nothing is shuffled.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array, one_array, string_buffers
from graphner_spark.graph.cosine import Best, order_ties, score_all, score_leaves
from graphner_spark.graph.minhash import sort_keys
from graphner_spark.graph.propagation import edge_weight, equation_2
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import PropagationSettings
from graphner_spark.graph.trigrams import column_matrix, contexts, vertices_at
from graphner_spark.graph.vectors import Vectors
from graphner_spark.hashing import Index, hash_ranges, number
from graphner_spark.text import Tokens


@dataclass(frozen=True)
class StoredGraph:
    search: Search
    vertices: pa.Table  # VERTICES, with their beliefs after propagation
    propagation: PropagationSettings

    @cached_property
    def _index(self) -> Index:
        return Index(self.vertices["vertex"].to_numpy())

    @cached_property
    def _beliefs(self) -> Array:
        """[vertices + 1, labels] by row of the index"""
        labels = self.search.representation.labelled.labels
        return np.vstack([np.zeros(labels, np.float32), column_matrix(self.vertices["belief"], labels)])

    @cached_property
    def _vectors(self) -> Vectors:
        return self.search.representation.vectors(self.vertices)

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        """[tables, vertices] the keys in order, and whose each is"""
        keys = np.ascontiguousarray(sort_keys(self._vectors, self.search.settings, self.search.seed).T)
        rows = np.empty(keys.shape, np.int32)
        for table, owner in zip(keys, rows, strict=True):
            owner[:] = np.argsort(table)
            table[:] = table[owner]
            order_ties(table, owner, self._vectors.ids)
        return keys, rows

    def beliefs(self, tokens: Tokens, token: Array, posteriors: Array) -> Array:
        """token [n], with the base's posteriors [n, labels] -> the graph's beliefs [n, labels]"""
        row = self._index.rows(vertices_at(tokens, token))
        beliefs, leaf = self._beliefs[row], np.flatnonzero(row == 0)
        if not len(leaf) or not self.propagation.rounds:
            return np.where(row[:, None] > 0, beliefs, posteriors)
        neighbour, similarity = self.neighbours(tokens, token[leaf])
        weight, pull = edge_weight(similarity, self.propagation), np.zeros((len(leaf), beliefs.shape[1]))
        for rows, weights in zip(self._index.rows(neighbour.ravel()).reshape(weight.shape).T, weight.T, strict=True):
            pull += weights[:, None] * self._beliefs[rows]
        beliefs[leaf] = equation_2(0, 0, pull, weight.sum(axis=1)[:, None], self.propagation)
        return beliefs

    def neighbours(self, tokens: Tokens, token: Array) -> tuple[Array, Array]:
        """[n, k] the vertices nearest to each token in its own context, and their similarities; 0 is none"""
        settings, (context, centre) = self.search.settings, contexts(tokens, token)
        same, first = number(hash_ranges(*string_buffers(context)) + centre.astype(np.uint64))
        best = Best.empty(len(first), settings.k)
        if settings.k:
            ids = vertices_at(tokens, token[first])
            leaves = self.search.representation.in_contexts(ids, one_array(context.take(first)), centre[first])
            if settings.search == "exact":
                score_all(leaves, self._vectors, best)
            else:
                keys = sort_keys(leaves, settings, self.search.seed)
                places = np.empty(keys.shape, np.int64)
                for table, (stored, own) in enumerate(zip(self._tables[0], keys.T, strict=True)):
                    order = np.argsort(own)  # a search for sorted keys stays in cache
                    places[order, table] = np.searchsorted(stored, own[order])
                order = np.argsort(places[:, 0])
                score_leaves(leaves, order, keys, places, self._vectors, *self._tables, settings.window, best)
        return best.neighbour[same], best.similarity[same]
