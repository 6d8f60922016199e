"""The steps of the k-NN search. Each takes all the rows of one block, so its result is the same in any partitioning.

    vertices -(buckets)-> candidates -(home)-> shortlists -(circles)-> candidates -(home)-> edges

Refinement compares neighbours' neighbours: every vertex joins its own circle and those of the vertices on its
shortlist, and meets the closest members of each.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array, list_values, lists_of, offsets_of, one_array, owners
from graphner_spark.graph.cosine import (
    EDGES,
    Best,
    near_seekers,
    offer_all,
    order_ties,
    score_all,
    score_circles,
    score_windows,
)
from graphner_spark.graph.minhash import BUCKET_SHIFT, sort_keys
from graphner_spark.graph.settings import GraphSettings
from graphner_spark.graph.trigrams import matrix_column
from graphner_spark.graph.vectors import Representation
from graphner_spark.hashing import Index, number

_SHIPPED = ["vertex", "labelled", "vector"]
_OWN_CIRCLE = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Search:
    representation: Representation
    settings: GraphSettings
    seed: int = 0
    from_labelled: bool = True  # whether labelled vertices get out-edges too

    def seeks(self, vertices: pa.Table) -> Array:
        return self.from_labelled | ~vertices["labelled"].to_numpy()

    def size(self, refinements_left: int) -> int:
        return self.settings.shortlist if refinements_left else self.settings.k

    def with_keys(self, vertices: pa.Table) -> pa.Table:
        """Each vertex with `keys`, its place in every table. `buckets` says where each key goes."""
        keys = sort_keys(self.representation.vectors(vertices), self.settings, self.seed).view(np.int64)
        return vertices.select(_SHIPPED).append_column("keys", matrix_column(keys))

    def in_buckets(self, rows: pa.Table) -> pa.Table:
        """Candidate EDGES from the sorted windows of a block's buckets."""
        seeks, (keys, offsets) = self.seeks(rows), list_values(rows["keys"])
        keys = keys.to_numpy().view(np.uint64)
        order = np.argsort(keys)
        keys, owner = keys[order], owners(offsets)[order]
        order_ties(keys, owner, np.array(rows["vertex"]))
        near = near_seekers(seeks, keys, owner, self.settings.window)
        keys, owner = keys[near], owner[near]
        vectors = self.representation.vectors(rows, np.bincount(owner, minlength=len(rows)) > 0)
        best = Best.empty(len(rows), self.size(self.settings.refinements))
        if not self.settings.refinements:
            best.worst[~seeks] = _OWN_CIRCLE
        score_windows(vectors, seeks, keys, owner, self.settings.window, best)
        return best.edges(vectors.ids)

    def with_circles(self, vertices: pa.Table, candidates: pa.Table) -> pa.Table:
        """The vertices that have candidates, with `circles` to join, their `closeness` to each, and the similarity
        to beat."""
        ids, best = _merge(candidates, self.settings.shortlist)
        vertices = vertices.take(Index(vertices["vertex"].to_numpy()).rows(ids) - 1)
        closeness = np.column_stack([np.full(len(ids), _OWN_CIRCLE, np.int32), best.similarity])
        filled = closeness > 0
        offsets = offsets_of(filled.sum(axis=1))
        columns = {
            "circles": lists_of(np.column_stack([ids, best.neighbour])[filled], offsets),
            "closeness": lists_of(closeness[filled], offsets),
            "bar": np.maximum(best.similarity[:, self.settings.k - 1], 1),
        }
        return pa.table({**{name: vertices[name] for name in _SHIPPED}, **columns})

    def in_circles(self, rows: pa.Table, refinements_left: int) -> pa.Table:
        """Candidate EDGES from a block's circles, the shortlists' own among them."""
        vectors, seeks = self.representation.vectors(rows), self.seeks(rows) | (refinements_left > 0)
        (centres, bounds), closeness = list_values(rows["circles"]), list_values(rows["closeness"])[0].to_numpy()
        centres, joiner = centres.to_numpy(), owners(bounds)
        joined, first = number(centres)
        closest = Best.empty(len(first), 2 * self.settings.shortlist)
        offer_all(closest, joined, vectors.ids[joiner], closeness)
        members = (
            Index(vectors.ids).rows(closest.neighbour.ravel()).astype(np.int32).reshape(closest.neighbour.shape) - 1
        )
        members[closest.similarity == 0] = -1

        best = Best.empty(len(rows), self.size(refinements_left))
        known = seeks[joiner] & (closeness != _OWN_CIRCLE)
        if not refinements_left:
            best.worst[:] = rows["bar"].to_numpy()
        offer_all(best, joiner[known].astype(np.uint32), centres[known], closeness[known])
        # Vertices of one circle go one after another, while its vectors are in cache.
        seekers = np.flatnonzero(self.seeks(rows))
        if len(seekers):
            seekers = seekers[np.argsort(np.minimum.reduceat(joined, bounds[:-1])[seekers])]
            score_circles(vectors, seekers, joined, bounds, members, best)
        return best.edges(vectors.ids)

    def exact(self, queries: pa.Table, vertices: pa.Table) -> pa.Table:
        """EDGES from each query to its k nearest among these vertices."""
        wanted, best = self.representation.vectors(queries), Best.empty(len(queries), self.settings.k)
        score_all(wanted, self.representation.vectors(vertices), best)
        return best.edges(wanted.ids)

    def top(self, candidates: pa.Table) -> pa.Table:
        ids, best = _merge(candidates, self.settings.k)
        return best.edges(ids)

    def in_one_block(self, vertices: pa.Table) -> pa.Table:
        """EDGES of a graph that fits in memory: the same steps, with nothing to move."""
        seeks = self.seeks(vertices)
        if self.settings.k == 0:
            return EDGES.empty_table()
        if self.settings.is_exact(int(seeks.sum()), len(vertices)):
            return self.exact(vertices.filter(seeks), vertices)
        candidates = self.in_buckets(self.with_keys(vertices))
        for left in reversed(range(self.settings.refinements)):
            candidates = self.in_circles(self.with_circles(vertices, candidates), left)
        return self.top(candidates)


def buckets(keys: Array) -> Array:
    return (keys.view(np.uint64) >> BUCKET_SHIFT).view(np.int64)


def _merge(candidates: pa.Table, size: int) -> tuple[Array, Best]:
    vertex, neighbour, similarity = (one_array(column).to_numpy() for column in candidates.columns)
    rows, first = number(vertex)
    best = Best.empty(len(first), size)
    offer_all(best, rows, neighbour, similarity)
    return vertex[first], best
