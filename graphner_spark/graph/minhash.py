"""MinHash sketches, as keys that sort similar vertices next to each other.

A key is, from its top bits down: the table, three min-hashes, and some bits of the vertex id. Vertices that agree
in the table and first hash share a bucket.
"""

import numpy as np

from graphner_spark.compiled import I64, U64, Array, kernel
from graphner_spark.graph.settings import GraphSettings
from graphner_spark.graph.vectors import FEATURE_BITS, FEATURE_MASK, Vectors
from graphner_spark.hashing import pair

BUCKET_SHIFT = U64(30)
_HASHES = 3  # to a table


def sort_keys(vectors: Vectors, settings: GraphSettings, seed: int) -> Array:
    """[vertices, tables]"""
    sketch = weighted_minhash if settings.minhash == "weighted" else jaccard_minhash
    return _keys(sketch(vectors, _HASHES * settings.tables, seed), vectors.ids.view(np.uint64))


def weighted_minhash(vectors: Vectors, hashes: int, seed: int) -> Array:
    """[vertices, hashes] for each hash, the feature with the least random(feature) / weight ** 2"""
    out = np.zeros((len(vectors.ids), hashes), np.uint32)
    # Not NumPy's generators, whose streams may change between releases.
    odd = np.array([int(pair(seed, i)) >> 32 | 1 for i in range(2 * hashes)], np.uint32)
    _weighted(vectors, odd[:hashes], odd[hashes:], out)
    return out


def jaccard_minhash(vectors: Vectors, hashes: int, seed: int) -> Array:
    """[vertices, hashes] plain MinHash of the sets of features"""
    from datasketch import MinHash

    features = vectors.entries.astype(np.uint32)
    sets = (features[start:stop].tolist() for start, stop in zip(vectors.starts, vectors.stops, strict=True))
    sketches = MinHash.generator(sets, num_perm=hashes, seed=seed, hashfunc=int)
    return np.array([sketch.hashvalues for sketch in sketches]).astype(np.uint32).reshape(-1, hashes)


@kernel
def _weighted(vectors: Vectors, first: Array, second: Array, out: Array) -> None:
    # A uniform variate stands in for the exponential one: the least of dozens is small, and there the two agree.
    least, chosen = np.empty(len(first), np.float32), np.empty(len(first), np.uint32)
    for vertex in range(len(out)):
        least[:] = np.inf
        chosen[:] = 0
        for entry in vectors.entries[vectors.starts[vertex] : vectors.stops[vertex]]:
            weight = np.float32(I64(entry >> FEATURE_BITS))
            cost, low, high = (
                np.float32(1) / (weight * weight),
                np.uint32(entry),
                np.uint32((entry & FEATURE_MASK) >> U64(16)),
            )
            for j in range(len(first)):
                uniform = np.int32(np.uint32(np.uint32(low * first[j]) + np.uint32(high * second[j])) >> np.uint32(1))
                value = np.float32(uniform) * cost
                chosen[j] = low if value < least[j] else chosen[j]
                least[j] = value if value < least[j] else least[j]
        for j in range(len(first)):
            out[vertex, j] = chosen[j]


@kernel
def _keys(sketches: Array, ids: Array) -> Array:
    out = np.empty((len(ids), sketches.shape[1] // _HASHES), np.uint64)
    for vertex in range(len(ids)):
        for table in range(out.shape[1]):
            key = U64(table)
            for j, bits in enumerate((29, 11, 8)):
                key = key << U64(bits) | pair(table, sketches[vertex, _HASHES * table + j]) >> U64(64 - bits)
            out[vertex, table] = key << U64(11) | pair(table, ids[vertex]) >> U64(53)
    return out
