"""Exact cosines between vertices, and each vertex's best neighbours so far. Ties go to the lower id."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import I64, U64, Array, kernel, leaf, prefetch
from graphner_spark.graph.minhash import BUCKET_SHIFT
from graphner_spark.graph.vectors import FEATURE_BITS, FEATURE_MASK, Vectors

# `similarity` is the cosine times UNIT ** 2.
EDGES = pa.schema([("vertex", pa.int64()), ("neighbour", pa.int64()), ("similarity", pa.int32())])
_SLOTS = 1 << 12
_SHIFT = np.uint32(32 - 12)


class Best(NamedTuple):
    """Sorted lists, best first; a similarity of 0 is an empty place."""

    similarity: Array  # [vertices, size]
    neighbour: Array  # [vertices, size] ids
    worst: Array  # [vertices] the last similarity, apart, since most offers stop there

    @classmethod
    def empty(cls, vertices: int, size: int) -> "Best":
        shape = (vertices, size)
        return cls(np.zeros(shape, np.int32), np.zeros(shape, np.int64), np.ones(vertices, np.int32))

    def edges(self, ids: Array) -> pa.Table:
        filled = self.similarity > 0
        return pa.table(
            [np.repeat(ids, filled.sum(axis=1)), self.neighbour[filled], self.similarity[filled]], schema=EDGES
        )


@leaf
def _insert(similarity: Array, neighbour: Array, worst: Array, row: int, other: int, value: int) -> None:
    last = similarity.shape[1] - 1
    at = last + 1
    while at and (
        similarity[row, at - 1] < value or (similarity[row, at - 1] == value and neighbour[row, at - 1] >= other)
    ):
        at -= 1
        if neighbour[row, at] == other and similarity[row, at] == value:
            return
    if at <= last:
        for i in range(last, at, -1):
            similarity[row, i], neighbour[row, i] = similarity[row, i - 1], neighbour[row, i - 1]
        similarity[row, at], neighbour[row, at] = value, other
        worst[row] = max(worst[row], similarity[row, last])


@kernel
def offer_all(best: Best, rows: Array, others: Array, values: Array) -> None:
    similarity, neighbour, worst = best
    for i in range(len(rows)):
        if values[i] >= worst[rows[i]]:
            _insert(similarity, neighbour, worst, I64(rows[i]), others[i], I64(values[i]))


@leaf
def _slot(entry: U64, multiplier: np.uint32) -> np.uint32:
    return np.uint32(np.uint32(np.uint32(entry) * multiplier) >> _SHIFT)


@leaf
def _spread(entries: Array, first: int, stop: int, table: Array) -> np.uint32:
    """Put a vector in an empty table, by the first multiplier under which no two of its features collide."""
    multiplier = np.uint32(1)
    while True:
        for i in range(first, stop):
            slot = _slot(entries[i], multiplier)
            if table[slot] and np.uint32(table[slot]) != np.uint32(entries[i]):
                _clear(entries, first, i, table, multiplier)
                break
            table[slot] = entries[i]
        else:
            return multiplier
        multiplier = np.uint32(multiplier * np.uint32(0x9E3779B1))


@leaf
def _clear(entries: Array, first: int, stop: int, table: Array, multiplier: np.uint32) -> None:
    for i in range(first, stop):
        table[_slot(entries[i], multiplier)] = 0


@leaf
def _dot(entries: Array, first: int, stop: int, table: Array, multiplier: np.uint32) -> int:
    total = U64(0)
    for i in range(U64(first), U64(stop)):
        entry = entries[i]
        other = table[_slot(entry, multiplier)]
        total += (entry >> FEATURE_BITS) * (other >> FEATURE_BITS) if (entry ^ other) & FEATURE_MASK == 0 else U64(0)
    return I64(total)


@leaf
def _fetch(entries: Array, first: int, stop: int) -> None:
    for i in range(first, stop + 7, 8):
        prefetch(entries, i)


@kernel
def near_seekers(seeks: Array, keys: Array, rows: Array, window: int) -> Array:
    """[n] whether each sorted key has a seeker's within the window, in its bucket; only those are ever scored"""
    near = np.zeros(len(keys), np.bool_)
    for i in range(len(keys)):
        if seeks[rows[i]]:
            for j in range(max(i - window, 0), min(i + window + 1, len(keys))):
                near[j] |= keys[i] >> BUCKET_SHIFT == keys[j] >> BUCKET_SHIFT
    return near


@kernel
def order_ties(keys: Array, rows: Array, ids: Array) -> None:
    """Among the few equal keys, put rows in order of id."""
    for i in range(1, len(keys)):
        while i and keys[i - 1] == keys[i] and ids[rows[i - 1]] > ids[rows[i]]:
            rows[i - 1], rows[i] = rows[i], rows[i - 1]
            i -= 1


@kernel
def score_windows(vectors: Vectors, seeks: Array, keys: Array, rows: Array, window: int, best: Best) -> None:
    """Score each vertex against the next `window` in its bucket, if either seeks neighbours.

    keys [n] sorted; rows [n] whose each is; seeks [vertices]
    """
    (ids, entries, starts, stops), (similarity, neighbour, worst) = vectors, best
    table, size = np.zeros(_SLOTS, np.uint64), similarity.shape[1]
    for i in range(len(keys)):
        soon, later = rows[min(i + window + 2, len(keys) - 1)], rows[min(i + window + 8, len(keys) - 1)]
        _fetch(entries, starts[soon], stops[soon])
        for column in (ids, starts, stops):
            prefetch(column, later)
        prefetch(worst, later)
        for place in (soon * size, soon * size + size - 1):
            prefetch(similarity, place)
            prefetch(neighbour, place)
        one, multiplier = rows[i], np.uint32(0)
        for j in range(i + 1, min(i + window + 1, len(keys))):
            if keys[i] >> BUCKET_SHIFT != keys[j] >> BUCKET_SHIFT:
                break
            two = rows[j]
            if not (seeks[one] or seeks[two]):
                continue
            if not multiplier:
                multiplier = _spread(entries, starts[one], stops[one], table)
            value = _dot(entries, starts[two], stops[two], table, multiplier)
            if value >= worst[one]:
                _insert(similarity, neighbour, worst, one, ids[two], value)
            if value >= worst[two]:
                _insert(similarity, neighbour, worst, two, ids[one], value)
        if multiplier:
            _clear(entries, starts[one], stops[one], table, multiplier)


@kernel
def score_circles(vectors: Vectors, seekers: Array, joined: Array, bounds: Array, members: Array, best: Best) -> None:
    """Score each seeker against the members of every circle that it joined.

    joined[bounds[v]:bounds[v + 1]] are vertex v's circles; members [circles, size] are rows, padded with -1
    """
    (ids, entries, starts, stops), (similarity, neighbour, worst) = vectors, best
    table, met = np.zeros(_SLOTS, np.uint64), np.full(len(ids), -1, np.int32)
    queue = np.empty(np.diff(bounds).max() * members.shape[1] + 1, np.int64)
    for one in seekers:
        met[one], count = one, 0
        for i in range(bounds[one], bounds[one + 1]):
            prefetch(members, joined[i] * members.shape[1])
        for i in range(bounds[one], bounds[one + 1]):
            for k in range(members.shape[1]):
                two = members[joined[i], k]
                if two < 0:
                    break
                prefetch(starts, two)
                prefetch(stops, two)
                queue[count] = two
                count += met[two] != one
                met[two] = one
        multiplier = _spread(entries, starts[one], stops[one], table)
        for i in range(count):
            two, soon = queue[i], queue[min(i + 4, count - 1)]
            _fetch(entries, starts[soon], stops[soon])
            value = _dot(entries, starts[two], stops[two], table, multiplier)
            if value >= worst[one]:
                _insert(similarity, neighbour, worst, one, ids[two], value)
        _clear(entries, starts[one], stops[one], table, multiplier)


@kernel
def score_leaves(
    leaves: Vectors,
    order: Array,
    own: Array,
    places: Array,
    vectors: Vectors,
    keys: Array,
    rows: Array,
    window: int,
    best: Best,
) -> None:
    """Score each leaf against the `window` vertices on either side of its place in each table, within its bucket.

    order [leaves] to take them in; own, places [leaves, tables]; keys [tables, vertices] sorted; rows whose each is
    """
    (ids, entries, starts, stops), (similarity, neighbour, worst) = vectors, best
    table, met = np.zeros(_SLOTS, np.uint64), np.full(_SLOTS, -1, np.int32)
    queue = np.empty(2 * window * len(keys) + 1, np.int64)
    for at in range(len(order)):
        one, soon, count = order[at], order[min(at + 1, len(order) - 1)], 0
        for t in range(len(keys)):
            for step in range(-window, window + 7, 8):
                prefetch(keys, t * len(ids) + places[soon, t] + step)
                prefetch(rows, t * len(ids) + places[soon, t] + step)
            for j in range(max(places[one, t] - window, 0), min(places[one, t] + window, len(ids))):
                two = rows[t, j]
                if keys[t, j] >> BUCKET_SHIFT == own[one, t] >> BUCKET_SHIFT and met[two % _SLOTS] != two:
                    met[two % _SLOTS] = queue[count] = two  # forgetting one costs only a second look at it
                    count += 1
                    prefetch(starts, two)
                    prefetch(stops, two)
        multiplier = _spread(leaves.entries, leaves.starts[one], leaves.stops[one], table)
        for i in range(count):
            two, ahead = queue[i], queue[min(i + 4, count - 1)]
            _fetch(entries, starts[ahead], stops[ahead])
            met[two % _SLOTS] = -1
            value = _dot(entries, starts[two], stops[two], table, multiplier)
            if value >= worst[one]:
                _insert(similarity, neighbour, worst, one, ids[two], value)
        _clear(leaves.entries, leaves.starts[one], leaves.stops[one], table, multiplier)


@kernel
def score_all(queries: Vectors, vectors: Vectors, best: Best) -> None:
    """Score every query against every vertex."""
    (ids, entries, starts, stops), (similarity, neighbour, worst) = vectors, best
    table = np.zeros(_SLOTS, np.uint64)
    for row in range(len(ids)):
        multiplier = _spread(entries, starts[row], stops[row], table)
        for query in range(len(queries.ids)):
            value = _dot(queries.entries, queries.starts[query], queries.stops[query], table, multiplier)
            if value >= worst[query] and ids[row] != queries.ids[query]:
                _insert(similarity, neighbour, worst, query, ids[row], value)
        _clear(entries, starts[row], stops[row], table, multiplier)
