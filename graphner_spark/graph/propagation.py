"""Equation 2 of the GraphNER paper, and its use on a graph in memory, where settings are tried by the dozen."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import Array
from graphner_spark.graph.settings import PropagationSettings
from graphner_spark.graph.trigrams import add_rows, column_matrix, matrix_column
from graphner_spark.graph.vectors import UNIT
from graphner_spark.hashing import Index

BELIEFS = pa.schema([("vertex", pa.int64()), ("belief", pa.list_(pa.float32()))])
_FIXED = float(1 << 40)  # sums are of integers, so that their order does not matter


def edge_weight(similarity: Array, settings: PropagationSettings) -> Array:
    return (similarity / float(UNIT**2)) ** settings.sharpness


def equation_2(labelled: Any, reference: Any, pull: Array, weight: Array, settings: PropagationSettings) -> Array:
    """New beliefs [n, labels]. `labelled` is 0 or 1; `pull` sums w * X over neighbours, and `weight` [n, 1] w."""
    mu, nu = settings.mu, settings.nu
    return (labelled * reference + mu * pull + nu / pull.shape[1]) / (labelled + nu + mu * weight)


def updated(rows: pa.Table, settings: PropagationSettings) -> pa.Table:
    """One round for some vertices. Each has a row of its own, with `labelled` and its first `belief`, and one for each
    edge, with its `similarity` and the neighbour's `belief`."""
    own, heard = (rows.filter(test(rows["similarity"])) for test in (pc.is_null, pc.is_valid))
    ids, reference = own["vertex"].to_numpy(), column_matrix(own["belief"])
    weight = edge_weight(heard["similarity"].to_numpy(), settings)[:, None] * _FIXED
    sums = np.zeros((len(ids) + 1, reference.shape[1] + 1), np.int64)
    parts = np.hstack([weight, weight * column_matrix(heard["belief"], reference.shape[1])]).astype(np.int64)
    add_rows(sums, Index(ids).rows(heard["vertex"].to_numpy()), parts)
    totals = sums[1:] / _FIXED
    beliefs = equation_2(own["labelled"].to_numpy()[:, None], reference, totals[:, 1:], totals[:, :1], settings)
    return pa.table([ids, matrix_column(beliefs.astype(np.float32))], schema=BELIEFS)


def propagate(vertices: pa.Table, edges: pa.Table, settings: PropagationSettings) -> Array:
    """[vertices, labels]"""
    from scipy import sparse

    index, initial = Index(vertices["vertex"].to_numpy()), column_matrix(vertices["belief"])
    ends = [index.rows(edges[name].to_numpy()).astype(np.int64) - 1 for name in ("vertex", "neighbour")]
    weights = sparse.csr_array((edge_weight(edges["similarity"].to_numpy(), settings), ends), (len(vertices),) * 2)
    labelled, total = vertices["labelled"].to_numpy()[:, None].astype(float), weights.sum(axis=1)[:, None]
    beliefs = initial
    for _ in range(settings.rounds):
        before, beliefs = beliefs, equation_2(labelled, initial, weights @ beliefs, total, settings)
        if np.abs(beliefs - before).max() < settings.tolerance:
            break
    return beliefs
