"""From context counts to vectors: positive PMI, then a truncated SVD fitted on the commonest words."""

import numpy as np
from scipy import sparse

from graphner_spark.compiled import Array, owners

FITTED_WORDS = 20_000  # bounds what the driver holds
_CONTEXTS_KEPT = 500


def positive_pmi(counts: sparse.csr_array, word_counts: Array, shares: Array) -> sparse.csr_array:
    """counts [words, contexts] -> each word's strongest contexts, as rows of unit length"""
    counts.sort_indices()
    row = owners(counts.indptr)
    seen = counts.data.astype(np.float32)
    pmi = np.log(seen / (word_counts.astype(np.float32)[row] * shares[counts.indices]))
    # PMI overrates what was seen once or twice (Pantel and Lin, 2002).
    pmi = np.maximum(pmi, 0) * (seen / (seen + 1))
    for long in np.flatnonzero(np.diff(counts.indptr) > _CONTEXTS_KEPT):
        values = pmi[counts.indptr[long] : counts.indptr[long + 1]]
        values[values < np.partition(values, -_CONTEXTS_KEPT)[-_CONTEXTS_KEPT]] = 0
    norms = np.sqrt(np.bincount(row, pmi * pmi, counts.shape[0])).astype(np.float32)
    matrix = sparse.csr_array((pmi / np.maximum(norms, 1e-9)[row], counts.indices, counts.indptr), counts.shape)
    matrix.eliminate_zeros()
    return matrix


def projection(matrix: sparse.csr_array, dimensions: int, seed: int) -> Array:
    """[contexts, dimensions] what turns a row of PMI into a vector, with singular values to the power 1/2"""
    from sklearn.utils.extmath import randomized_svd

    _, values, right = randomized_svd(matrix, min(dimensions, *matrix.shape), n_iter=2, random_state=seed)
    return np.ascontiguousarray(right.T / np.sqrt(np.maximum(values, 1e-6)), np.float32)
