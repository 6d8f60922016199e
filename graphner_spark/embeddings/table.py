"""Word vectors with their clusters, as a feature extractor for the CRF."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphner_spark.compiled import Array
from graphner_spark.crf.features import Features, template
from graphner_spark.embeddings.keys import keys_of
from graphner_spark.hashing import Index, number
from graphner_spark.text import Tokens
from graphner_spark.text.words import BOUNDARY, Words

_LENGTH = 4  # of a vector as a feature: at unit length the CRF's penalty would all but silence it
_CLUSTERED_WORDS = 40_000
_LEAST_FOR_FALLBACK = (1, 2, 5)  # known words behind each kind of fallback key


@dataclass(frozen=True)
class Embeddings:
    keys: Array  # [entries] hashes of words, then of fallbacks for words never seen
    vectors: Array  # [entries + 1, dimensions] int8, of length 127; row 0 is zero
    leaves: Array  # [entries + 1] finest cluster
    hierarchy: Array  # [levels, leaves] the cluster that each leaf belongs to, coarse to fine

    @cached_property
    def _index(self) -> Index:
        return Index(self.keys)

    def rows(self, words: Words) -> Array:
        """[words] the row of the first key that is known"""
        keys = keys_of(words)
        rows = self._index.rows(keys[0])
        for fallback in keys[1:]:
            unknown = np.flatnonzero(rows == 0)
            rows[unknown] = self._index.rows(fallback[unknown])
        rows[BOUNDARY] = 0
        return rows

    def __call__(self, tokens: Tokens, features: Features) -> None:
        rows = self.rows(tokens.words)
        features.dense.append(self.vectors.take(rows, axis=0) * np.float32(_LENGTH / 127))
        for level, clusters in enumerate(self.hierarchy.take(self.leaves[rows], axis=1)):
            hashes = (clusters.astype(np.uint64) + np.uint64(1)) * (template(f"cluster {level}") | np.uint64(1))
            features.window.append(np.where(rows > 0, hashes, np.uint64(0)))


def build(keys: Array, vectors: Array, clusters: tuple[int, ...], seed: int) -> Embeddings:
    """keys [KEYS, words] and vectors [words, dimensions], commonest word first"""
    from scipy.cluster.hierarchy import fcluster, ward
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    vectors = _unit(vectors)
    common = vectors[:_CLUSTERED_WORDS]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a tiny text has fewer distinct vectors than clusters
        means = KMeans(min(max(clusters), len(common)), init="random", n_init=1, max_iter=12, random_state=seed)
        centres = means.fit(common).cluster_centers_
    tree = ward(centres) if len(centres) > 1 else None
    hierarchy = [np.ones(1) if tree is None else fcluster(tree, size, "maxclust") for size in sorted(clusters)]
    entries, vectors = _with_fallbacks(keys, vectors)
    table = np.zeros((len(entries) + 1, vectors.shape[1]), np.int8)
    table[1:] = np.rint(127 * vectors)
    return Embeddings(
        entries, table, np.append(0, means.predict(vectors)).astype(np.uint16), np.array(hierarchy, np.uint16)
    )


def _unit(vectors: Array) -> Array:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)).astype(np.float32)


def _with_fallbacks(keys: Array, vectors: Array) -> tuple[Array, Array]:
    """A fallback's vector is the mean of the known words that share it."""
    from scipy import sparse

    all_keys, all_vectors = [keys[0]], [vectors]
    for fallback, least in zip(keys[1:], _LEAST_FOR_FALLBACK, strict=True):
        group, first = number(fallback)
        members = sparse.csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))))
        wanted = np.flatnonzero(np.bincount(group) >= least)
        all_keys.append(fallback[first[wanted]])
        all_vectors.append(_unit(members[wanted] @ vectors))
    entries = np.concatenate(all_keys)
    _, first = number(entries)
    return entries[first], np.concatenate(all_vectors)[first]
