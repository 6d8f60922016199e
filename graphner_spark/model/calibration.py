"""Scores on one scale: the probability that a mention's span and type are exactly right."""

from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import Array, offsets_of, owners, ranges
from graphner_spark.crf.labels import Spans


class Calibration(NamedTuple):
    """Logistic regressions (Platt scaling), fitted on held-out documents."""

    plain: tuple[float, ...] = (0.0, 1.0)  # intercept, log odds of the CRF's probability
    mixed: tuple[float, ...] = (0.0, 1.0, 0.0)  # the same and the graph's support, for mentions that it judged

    @classmethod
    def typical(cls, margin: float) -> "Calibration":
        """For a model with no held-out documents. A margin inflates log odds: about 3.4 times at a margin of 4."""
        slope = 1 / (1 + 0.6 * margin)
        return cls((0.0, slope), (0.0, slope, 0.0))

    def __call__(self, probability: Array, support: Array | None = None) -> Array:
        """probability [mentions]; support [mentions], NaN where the graph had no say"""
        odds = self.plain[0] + self.plain[1] * _logit(probability)
        if support is not None:
            mixed = self.mixed[0] + self.mixed[1] * _logit(probability) + self.mixed[2] * _logit(support)
            odds = np.where(np.isnan(support), odds, mixed)
        return (1 / (1 + np.exp(-odds))).astype(np.float32)


def support_of(spans: Spans, token_support: Array) -> Array:
    """[spans] the mean over those tokens that are not NaN"""
    values = token_support[ranges(spans.first, spans.stop)]
    judged = ~np.isnan(values)
    span = owners(offsets_of(spans.stop - spans.first))[judged]
    with np.errstate(invalid="ignore"):
        return np.bincount(span, values[judged], len(spans.first)) / np.bincount(span, minlength=len(spans.first))


def fit_logistic(right: Array, prior: tuple[float, ...], *probabilities: Array) -> tuple[float, ...]:
    """Coefficients for an intercept and each column's log odds. Few mentions leave them near `prior`."""
    from scipy.optimize import minimize
    from scipy.special import expit

    design = np.column_stack([np.ones(len(right)), *map(_logit, probabilities)])

    def loss(weights: Array) -> tuple[float, Array]:
        odds, away = design @ weights, weights - prior
        return (np.logaddexp(0, odds) - right * odds).sum() + away @ away, (expit(odds) - right) @ design + 2 * away

    return tuple(minimize(loss, prior, jac=True, method="L-BFGS-B").x.tolist())


def _logit(probability: Array) -> Array:
    clipped = np.clip(probability.astype(np.float64), 1e-5, 1 - 1e-5)
    return np.log(clipped / (1 - clipped))
