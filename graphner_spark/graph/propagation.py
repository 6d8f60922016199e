"""Equation 2 of the GraphNER paper, and its use on a graph in memory, where settings are tried by the dozen."""

from typing import Any

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array
from graphner_spark.graph.settings import PropagationSettings
from graphner_spark.graph.trigrams import column_matrix
from graphner_spark.graph.vectors import UNIT
from graphner_spark.hashing import Index


def edge_weight(similarity: Any, settings: PropagationSettings) -> Any:
    return (similarity / float(UNIT**2)) ** settings.sharpness


def equation_2(
    labelled: Any, reference: Any, pull: Any, weight: Any, labels: int, settings: PropagationSettings
) -> Any:
    """A vertex's new belief in a label, on NumPy arrays or Spark columns.

    `labelled` is 0 or 1; `pull` is the sum of w * X over its neighbours, and `weight` the sum of w.
    """
    mu, nu = settings.mu, settings.nu
    return (labelled * reference + mu * pull + nu / labels) / (labelled + nu + mu * weight)


def propagate(vertices: pa.Table, edges: pa.Table, settings: PropagationSettings) -> Array:
    """[vertices, labels]"""
    from scipy import sparse

    index, initial = Index(vertices["vertex"].to_numpy()), column_matrix(vertices["belief"])
    ends = [index.rows(edges[name].to_numpy()).astype(np.int64) - 1 for name in ("vertex", "neighbour")]
    weights = sparse.csr_array((edge_weight(edges["similarity"].to_numpy(), settings), ends), (len(vertices),) * 2)
    labelled, total = vertices["labelled"].to_numpy()[:, None].astype(float), weights.sum(axis=1)[:, None]
    beliefs = initial
    for _ in range(settings.rounds):
        before, beliefs = beliefs, equation_2(labelled, initial, weights @ beliefs, total, initial.shape[1], settings)
        if np.abs(beliefs - before).max() < settings.tolerance:
            break
    return beliefs
