"""Whether one system beats another by more than chance: approximate randomisation (Yeh, 2000) and the bootstrap.

The unit is the document. Documents with equal counts are interchangeable, so each kind is drawn for at once.
"""

from typing import Any

import numpy as np

from graphner_spark.compiled import Array

MEASURES = ("precision", "recall", "f1")
_ROUNDS_AT_ONCE = 1000


def measures(counts: Array) -> Array:
    """tp, fp, fn [..., 3] -> MEASURES [..., 3]"""
    tp, fp, fn = np.moveaxis(counts, -1, 0)
    return np.stack([tp, tp, 2 * tp], -1) / np.maximum(np.stack([tp + fp, tp + fn, 2 * tp + fp + fn], -1), 1)


def compare(one: Array, other: Array, *, rounds: int = 10_000, seed: int = 0, tests: int = 1) -> dict[str, Any]:
    """one, other [documents, 3]: tp, fp and fn. For each measure, the difference, its two-sided p and its 95% interval.

    With several `tests`, p and the interval have Bonferroni's correction.
    """
    random, totals = np.random.default_rng(seed), (one.sum(axis=0), other.sum(axis=0))
    observed = measures(totals[0]) - measures(totals[1])
    swaps, alike = np.unique(other - one, axis=0, return_counts=True)
    kinds, often = np.unique(np.hstack([one, other]), axis=0, return_counts=True)
    shuffled, resampled = [], []
    for size in np.diff(np.append(np.arange(0, rounds, _ROUNDS_AT_ONCE), rounds)):
        moved = random.binomial(alike, 0.5, (size, len(alike))) @ swaps
        shuffled.append(measures(totals[0] + moved) - measures(totals[1] - moved))
        drawn = random.multinomial(len(one), often / len(one), size) @ kinds
        resampled.append(measures(drawn[:, :3]) - measures(drawn[:, 3:]))
    p = (1 + (np.abs(np.vstack(shuffled)) >= np.abs(observed) - 1e-12).sum(axis=0)) / (1 + rounds)
    intervals = np.quantile(np.vstack(resampled), [0.025 / tests, 1 - 0.025 / tests], axis=0).T
    return {
        name: {"difference": float(observed[i]), "p": min(float(p[i]) * tests, 1.0), "interval": intervals[i].tolist()}
        for i, name in enumerate(MEASURES)
    }
