"""L-BFGS for millions of single-precision weights.

SciPy's keeps doubles and walks its history four times a step, which takes longer than the CRF's gradient. Here the
two-loop recursion runs on the history's dot products (Chen, Wang and Zhou, 2014), and the history is read twice.
"""

from collections.abc import Callable

import numpy as np

from graphner_spark.compiled import Array

Objective = Callable[[Array, Array], float]  # (point, gradient to fill) -> loss
_PERIOD = 5  # iterations over which progress is judged


def minimise(
    objective: Objective,
    point: Array,
    *,
    iterations: int,
    tolerance: float,
    memory: int = 6,
    advance: Callable[[], None] = lambda: None,
) -> Array:
    """Stop after `iterations`, or when the loss falls by less than `tolerance` of itself an iteration."""
    # Rows: s and y of each remembered step in turn, then the gradient.
    basis = np.zeros((2 * memory + 1, len(point)), np.float32)
    dots = np.zeros((len(basis),) * 2)
    gradient, trial, direction, fresh = basis[-1], np.empty_like(point), np.empty_like(point), np.empty_like(point)
    losses = [objective(point, gradient)]
    dots[-1, -1] = gradient @ gradient
    remembered: list[int] = []  # rows of s, oldest first
    for iteration in range(iterations):
        mix = _two_loop(dots, remembered)
        slope = mix @ dots[-1]
        if not slope < 0:
            break
        np.dot(mix.astype(np.float32), basis, out=direction)
        for _ in range(20):
            np.add(point, direction, out=trial)
            loss = objective(trial, fresh)
            if loss <= losses[-1] + 1e-4 * slope:
                break
            shrink = float(np.clip(np.nan_to_num(-slope / (2 * (loss - losses[-1] - slope))), 0.1, 0.5))
            direction *= np.float32(shrink)
            mix, slope = mix * shrink, slope * shrink
        else:
            break  # single precision can resolve no further descent
        point, trial = trial, point
        s = 2 * (iteration % memory)
        remembered = [row for row in remembered if row != s]
        _remember(basis, dots, s, direction, mix, fresh)
        if dots[s, s + 1] > 0:
            remembered.append(s)
        losses.append(loss)
        advance()
        if len(losses) > _PERIOD and losses[-_PERIOD - 1] - loss < _PERIOD * tolerance * abs(loss):
            break
    return point


def _two_loop(dots: Array, remembered: list[int]) -> Array:
    """The search direction, as coefficients of the basis."""
    mix = np.zeros(len(dots))
    mix[-1] = -1.0
    if not remembered:
        return mix / max(np.sqrt(dots[-1, -1]), 1e-30)
    alphas = {}
    for s in reversed(remembered):
        alphas[s] = mix @ dots[s] / dots[s, s + 1]
        mix[s + 1] -= alphas[s]
    newest = remembered[-1]
    mix *= dots[newest, newest + 1] / dots[newest + 1, newest + 1]
    for s in remembered:
        mix[s] += alphas[s] - mix @ dots[s + 1] / dots[s, s + 1]
    return mix


def _remember(basis: Array, dots: Array, s: int, direction: Array, mix: Array, fresh: Array) -> None:
    """Store a step in rows s and s + 1. One pass over the basis gives every dot product that changed."""
    with_step, step_step, with_old = mix @ dots, mix @ dots @ mix, dots[-1].copy()
    y = s + 1
    basis[s] = direction
    np.subtract(fresh, basis[-1], out=basis[y])
    basis[-1] = fresh
    with_new = (basis @ fresh).astype(np.float64)
    dots[s] = dots[:, s] = with_step
    dots[y] = dots[:, y] = with_new - with_old
    dots[-1] = dots[:, -1] = with_new
    dots[s, s], dots[y, y] = step_step, basis[y] @ basis[y]
    dots[s, y] = dots[y, s] = basis[s] @ basis[y]
