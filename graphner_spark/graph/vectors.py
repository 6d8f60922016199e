"""PMI vectors of trigrams, and the labelled text whose statistics they are measured against."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from graphner_spark.compiled import (
    I64,
    U64,
    Array,
    binaries_of,
    binary_values,
    kernel,
    offsets_of,
    one_array,
    owners,
    ranges,
)
from graphner_spark.crf.features import REACH, WINDOW, Features
from graphner_spark.crf.features.banner import LEMMA, HashedText
from graphner_spark.crf.weights import Rows, Tables, Vocabulary, totals
from graphner_spark.graph.settings import GraphSettings
from graphner_spark.graph.trigrams import (
    MAX_CONTEXTS,
    column_matrix,
    combine,
    least_contexts,
    matrix_column,
    vertex_ids,
)
from graphner_spark.hashing import Index, hash_ranges
from graphner_spark.text import tokenise
from graphner_spark.text.words import BOUNDARY

# An entry of a vector is one uint64: a weight above 48 bits of the feature's hash. Weights have length UNIT, so a
# dot product is an exact integer, whatever the order of its sum.
FEATURE_BITS = U64(48)
FEATURE_MASK = U64((1 << 48) - 1)
UNIT = 32767
MAX_ENTRIES = 96

VERTICES = pa.schema(
    [
        ("vertex", pa.int64()),
        ("labelled", pa.bool_()),
        ("belief", pa.list_(pa.float32())),  # the reference distribution, else the CRF's mean posterior
        ("vector", pa.binary()),  # entries; empty for a labelled vertex
    ]
)


class Vectors(NamedTuple):
    ids: Array  # [vertices]
    entries: Array
    starts: Array  # [vertices]
    stops: Array  # [vertices]


@dataclass(frozen=True)
class LabelledText:
    """What a model keeps of its training data for the graph."""

    text: HashedText
    path: Array  # [tokens] gold labels
    labels: int

    @property
    def digest(self) -> str:
        return xxh3_64_hexdigest(b"".join(array.tobytes() for array in (*self.text, self.path)))

    @cached_property
    def vertex(self) -> Array:
        """[tokens]"""
        text = self.text
        return vertex_ids(text.word, text.lower, text.sentences, owners(text.sentences), np.arange(len(text.word)))


class Representation:
    """Turns trigrams into vectors. Feature frequencies come from the labelled text alone, so a vertex's vector does
    not change as unlabelled text is added."""

    def __init__(self, labelled: LabelledText, settings: GraphSettings) -> None:
        self.labelled, text = labelled, labelled.text
        features = text.add_to(Features())
        self._vocabulary = Vocabulary.of(features, 2)
        self._rows = self._vocabulary.look_up(features, len(text.lower), len(text.word))
        counts = self._totals(np.ones((len(text.word), 1), np.float32))
        counts.local[0] = 0
        # -log P(feature); a feature never seen counts as seen once. Zero leaves a feature out.
        self._window, self._local = (np.log(len(text.word) / np.maximum(table, 1)) for table in counts[:2])
        self._templates = np.array([LEMMA]) if settings.representation == "lexical" else np.arange(len(text.window))
        if settings.representation == "lexical":
            self._local[:] = 0
        if settings.representation == "mi":
            one_hot = np.eye(labelled.labels, dtype=np.float32)[labelled.path]
            for surprise, joint in zip((self._window, self._local), self._totals(one_hot), strict=False):
                information = mutual_information(joint.reshape(-1, labelled.labels), one_hot.sum(0, dtype=np.float64))
                surprise[information.reshape(surprise.shape) <= settings.mi_threshold] = 0
                surprise[0] = 0
        self._labelled = self._weighted(text, features, self._rows)

    def _totals(self, values: Array) -> Tables:
        return totals(self._vocabulary, self._rows, self.labelled.text.word, self.labelled.text.sentences, values)

    @cached_property
    def _contexts(self) -> tuple[Array, Array, Array]:
        """The labelled vertices' ids, in order; the tokens that give their vectors; and offsets into those."""
        text, vertex = self.labelled.text, self.labelled.vertex
        windows = _windows(text.word, text.sentences, np.arange(len(vertex)))
        token, offsets = least_contexts(vertex, hash_ranges(windows.ravel(), np.arange(len(vertex) + 1) * WINDOW))
        return vertex[token[offsets[:-1]]], token, offsets

    @cached_property
    def _index(self) -> Index:
        return Index(self.labelled_ids)

    @property
    def labelled_ids(self) -> Array:
        return self._contexts[0]

    def labelled_vertices(self, ids: Array) -> pa.Table:
        """VERTICES, with their reference distributions."""
        labels = self.labelled.labels
        cell = Index(ids).rows(self.labelled.vertex).astype(np.int64) * labels + self.labelled.path
        counts = np.bincount(cell, minlength=(len(ids) + 1) * labels).reshape(-1, labels)[1:]
        return _table(ids, True, counts, np.empty(0, np.uint64), np.zeros(len(ids) + 1, np.int64))

    def unlabelled_vertices(self, occurrences: pa.Table) -> pa.Table:
        """VERTICES of those OCCURRENCES whose trigram is not in the labelled text."""
        combined = combine(occurrences.filter(self._index.rows(occurrences["vertex"].to_numpy()) == 0))
        ids, heads = np.unique(one_array(combined["vertex"]).to_numpy(), return_index=True)
        groups, centre = np.append(heads, len(combined)), combined["centre"].to_numpy()
        vectors = self.in_contexts(ids, one_array(combined["context"]), centre, groups)
        beliefs = column_matrix(combined["belief"], self.labelled.labels)[heads]
        return _table(ids, False, beliefs, vectors.entries, np.append(0, vectors.stops))

    def in_contexts(self, ids: Array, context: pa.Array, centre: Array, groups: Array | None = None) -> Vectors:
        """Vectors from the contexts groups[v]:groups[v + 1] of each vertex; by default it has one."""
        text = HashedText.of(tokenise(context, split=False))
        features = text.add_to(Features())
        weighted = self._weighted(text, features, self._vocabulary.look_up(features, len(text.lower), len(text.word)))
        groups = np.arange(len(ids) + 1) if groups is None else groups
        entries, offsets = _vectors(weighted, text.sentences[:-1] + centre, groups)
        return Vectors(ids, entries, offsets[:-1], offsets[1:])

    def vectors(self, vertices: pa.Table, needed: Array | bool = True) -> Vectors:
        """The vectors of VERTICES. Those of labelled ones are made here, where needed, and never shipped."""
        ids = np.array(one_array(vertices["vertex"]))
        shipped, bounds = binary_values(vertices["vector"], np.uint64)
        starts, stops = bounds[:-1].copy(), bounds[1:].copy()
        missing = np.flatnonzero(vertices["labelled"].to_numpy() & needed)
        _, token, groups = self._contexts
        row = self._index.rows(ids[missing]).astype(np.int64) - 1
        first, stop = groups[row], groups[row + 1]
        entries, made = _vectors(self._labelled, token[ranges(first, stop)], offsets_of(stop - first), shipped)
        starts[missing], stops[missing] = made[:-1], made[1:]
        return Vectors(ids, entries, starts, stops)

    def _weighted(self, text: HashedText, features: Features, rows: Rows) -> "_Weighted":
        places = np.arange(WINDOW, dtype=np.uint64)[:, None] * U64(0x9E3779B97F4A7C15)
        return _Weighted(
            text,
            np.ascontiguousarray(text.window[self._templates].T[:, None, :] + places),
            np.ascontiguousarray(self._window[rows.window[self._templates]].transpose(1, 2, 0)),
            self._local[rows.own[0][0], 0],
            np.stack(features.token, axis=1),
            np.ascontiguousarray(self._local[rows.token.T, 0]),
        )


class _Weighted(NamedTuple):
    """A text's features, each beside its -log P."""

    text: HashedText
    window: Array  # [words, WINDOW, templates]
    window_weight: Array
    own_weight: Array  # as `text.own`
    across: Array  # [tokens, templates]
    across_weight: Array


def _vectors(weighted: _Weighted, token: Array, groups: Array, before: Array | None = None) -> tuple[Array, Array]:
    """token [contexts], groups [vertices + 1] -> entries, after a copy of those `before`, and offsets [vertices + 1]"""
    offsets = np.full(len(groups), 0 if before is None else len(before))
    entries = np.empty(offsets[0] + (len(groups) - 1) * MAX_ENTRIES, np.uint64)
    if before is not None:
        entries[: len(before)] = before
    _pmi(weighted, token, _windows(weighted.text.word, weighted.text.sentences, token), groups, entries, offsets)
    return entries[: offsets[-1]], offsets


def _table(ids: Array, labelled: bool, weights: Array, entries: Array, offsets: Array) -> pa.Table:
    beliefs = matrix_column((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
    return pa.table([ids, np.full(len(ids), labelled), beliefs, binaries_of(entries, offsets)], schema=VERTICES)


def mutual_information(joint: Array, label_counts: Array) -> Array:
    """[features] bits between having a feature and the label. joint [features, labels]; label_counts [labels]"""
    from scipy.special import entr

    def spread(counts: Array) -> Array:  # entropy times the number of tokens
        return entr(counts).sum(axis=-1) - entr(counts.sum(axis=-1))

    having = np.minimum(joint, label_counts)
    return (spread(label_counts) - spread(having) - spread(label_counts - having)) / label_counts.sum() / np.log(2)


def _windows(word: Array, sentences: Array, token: Array) -> Array:
    """[n, WINDOW] the words around each token"""
    shift = REACH * (owners(sentences) + 1)
    padded = np.full(len(word) + REACH * len(sentences) + WINDOW, BOUNDARY, np.uint32)
    padded[np.arange(len(word)) + shift] = word
    return np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[token + shift[token] - REACH]


@kernel
def _pmi(weighted: _Weighted, token: Array, words: Array, groups: Array, entries: Array, offsets: Array) -> None:
    """PMI(vertex, feature) = log P(feature | vertex) - log P(feature), kept where positive.

    token [contexts], words [contexts, WINDOW], groups [vertices + 1] -> entries from offsets[0] on, offsets
    """
    text, window, window_weight, own_weight, across, across_weight = weighted
    own, own_offsets = text.own, text.own_offsets
    room = 256 * MAX_CONTEXTS
    feature, weight, seen = np.empty(room, np.uint64), np.empty(room, np.float32), np.empty(room, np.int32)
    slots, mask, used = np.zeros(4 * room, np.uint16), U64(4 * room - 1), np.empty(room, np.uint64)
    logs, packed, written = np.log(np.arange(room + 1).astype(np.float32)), np.empty(room, np.uint64), offsets[0]
    for vertex in range(len(groups) - 1):
        size = 0
        for context in range(groups[vertex], groups[vertex + 1]):
            for place in range(WINDOW):
                word = words[context, place]
                for k in range(window.shape[2]):
                    feature[size], weight[size] = window[word, place, k], window_weight[word, place, k]
                    size += 1
            for i in range(own_offsets[words[context, REACH]], own_offsets[words[context, REACH] + 1]):
                feature[size], weight[size] = own[i], own_weight[i]
                size += 1
            for k in range(across.shape[1]):
                feature[size], weight[size] = across[token[context], k], across_weight[token[context], k]
                size += 1
        distinct = 0
        for i in range(size):
            at = feature[i] & mask
            while slots[at] and feature[slots[at] - 1] != feature[i]:
                at = (at + U64(1)) & mask
            if slots[at]:
                seen[slots[at] - 1] += 1
            else:
                feature[distinct], weight[distinct], seen[distinct], used[distinct] = feature[i], weight[i], 1, at
                distinct += 1
                slots[at] = distinct
        contexts, size = groups[vertex + 1] - groups[vertex], 0
        for i in range(distinct):
            slots[used[i]] = 0
            pmi = weight[i] + logs[min(seen[i], contexts)] - logs[contexts]
            packed[size] = U64(I64(max(pmi, 0) * 1024)) << FEATURE_BITS | feature[i] & FEATURE_MASK
            size += packed[size] > FEATURE_MASK
        first = max(size - MAX_ENTRIES, 0)
        if first:
            packed[:size].sort()
        square = 0
        for i in range(first, size):
            square += I64(packed[i] >> FEATURE_BITS) ** 2
        scale = UNIT / np.sqrt(square)
        for i in range(first, size):
            unit = I64(I64(packed[i] >> FEATURE_BITS) * scale + 0.5)
            entries[written] = U64(unit) << FEATURE_BITS | packed[i] & FEATURE_MASK
            written += 1
        offsets[vertex + 1] = written
