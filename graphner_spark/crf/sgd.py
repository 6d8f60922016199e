"""Averaged stochastic gradient descent on the lattice, for the likelihood or for a structured hinge loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import Array, offsets_of, ranges
from graphner_spark.crf.costs import FULL
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.lattice import Lattice, Trellis, lanes_of
from graphner_spark.crf.model import Crf
from graphner_spark.crf.problem import Problem
from graphner_spark.crf.recurrences import Lanes
from graphner_spark.crf.weights import Rows, Tables, score_tokens, score_words, spread_from_tokens, spread_to_weights
from graphner_spark.text.words import BOUNDARY

_SENTENCES = 16  # to a step
_SNAPSHOTS = 4  # an epoch; the weights are penalised and averaged then, since both touch every one


class _Batch(NamedTuple):
    rows: Rows
    word: Array
    sentences: Array
    lanes: Lanes
    gold: Array
    costs: Array
    counts: Array  # of the gold path's transitions


def fit_by_sgd(
    examples: Examples,
    lattice: Lattice,
    extractors: Sequence[Extractor],
    *,
    hinge: bool,
    epochs: int,
    rate: float,
    l2: float,
    margin: float,
    seed: int,
) -> Crf:
    problem, random = Problem.of(examples, lattice, extractors), np.random.default_rng(seed)
    order = random.permutation(len(examples.tokens.sentences) - 1)
    batches = [_batch(problem, order[i : i + _SENTENCES], margin) for i in range(0, len(order), _SENTENCES)]
    shapes = problem.shapes
    weights, mean = (Tables(*(np.zeros(shape, np.float32) for shape in shapes)) for _ in range(2))
    unaveraged = epochs * _SNAPSHOTS // 3
    shares = (share for _ in range(epochs) for share in np.array_split(random.permutation(len(batches)), _SNAPSHOTS))
    for snapshot, share in enumerate(shares):
        for number in share:
            _step(lattice, weights, batches[number], hinge, np.float32(rate))
        for table, average in zip(weights, mean, strict=True):
            table *= np.float32(np.exp(-rate * l2 / _SNAPSHOTS))
            if snapshot >= unaveraged:
                average += table / np.float32(epochs * _SNAPSHOTS - unaveraged)
    return problem.model(mean)


def _batch(problem: Problem, chosen: Array, margin: float) -> _Batch:
    """Some sentences, with their words numbered afresh so that a step costs nothing for the others."""
    tokens, rows, lattice = problem.examples.tokens, problem.rows, problem.lattice
    members, sentences = tokens.members_of(chosen)
    words, word = np.unique(np.append(BOUNDARY, tokens.word[members]), return_inverse=True)
    own = [(values[ranges(at[words], at[words + 1])], offsets_of(at[words + 1] - at[words])) for values, at in rows.own]
    local = Rows(rows.window.take(words, axis=1), own, rows.token.take(members, axis=1), rows.dense[words])
    gold, costs = problem.gold[members], problem.costs[members] * np.float32(margin / FULL)
    counts = lattice.path_counts(gold, sentences)
    return _Batch(local, word[1:].astype(np.uint32), sentences, lanes_of(sentences), gold, costs, counts)


def _step(lattice: Lattice, weights: Tables, batch: _Batch, hinge: bool, rate: np.float32) -> None:
    word_scores = score_words(weights, batch.rows)
    scores = score_tokens(weights, word_scores, batch.word, batch.rows.token, batch.sentences)
    trellis = Trellis(lattice, scores + batch.costs, weights.transitions, batch.lanes)
    if hinge:
        path, one_hot = trellis.viterbi(), np.eye(scores.shape[1], dtype=np.float32)
        residual, surplus = (
            one_hot[path] - one_hot[batch.gold],
            lattice.path_counts(path, batch.sentences) - batch.counts,
        )
    else:
        residual, surplus = trellis.gradient(batch.gold, batch.counts)
    # The gradient is linear in the residual, so spreading a scaled one onto the weights is the update.
    by_word = np.zeros_like(word_scores)
    spread_from_tokens(residual * -rate, batch.word, batch.rows.token, batch.sentences, by_word, weights.local)
    spread_to_weights(by_word, batch.rows, weights)
    weights.local[0] = 0
    weights.transitions[:] -= rate * surplus
