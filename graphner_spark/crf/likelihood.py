"""The CRF's training objective: penalised negative log likelihood, with an optional softmax margin."""

import math
from concurrent.futures import Executor
from itertools import pairwise

import numpy as np

from graphner_spark.compiled import Array, kernel
from graphner_spark.crf.costs import FULL
from graphner_spark.crf.lattice import Trellis, lanes_of
from graphner_spark.crf.problem import Problem
from graphner_spark.crf.weights import (
    Tables,
    Vocabulary,
    score_tokens,
    score_words,
    spread_from_tokens,
    spread_to_weights,
    totals,
)
from graphner_spark.text import Tokens

_CHUNK = 150_000  # token-states in a lattice that stays in cache
_CURVATURE = 0.005  # what one occurrence of a feature adds to it, on average: most tokens are easy


class Likelihood:
    """Loss and gradient at a point. A point is all the weights in one vector, each divided by its `scale`."""

    def __init__(self, problem: Problem, *, l2: float, margin: float, pool: Executor) -> None:
        tokens, lattice = problem.examples.tokens, problem.lattice
        self.lattice, self.word, self.rows, self.gold, self.costs = (
            lattice,
            tokens.word,
            problem.rows,
            problem.gold,
            problem.costs,
        )
        self.l2, self.margin, self.pool = l2, np.float32(margin / FULL), pool
        self.shapes, self.size = problem.shapes, sum(map(math.prod, problem.shapes))
        chunks = 2 * math.ceil(len(tokens) * min(len(lattice.states.label), 12) / _CHUNK / 2)
        weights = np.ones(len(tokens.documents) - 1) if problem.examples.weights is None else problem.examples.weights
        steps = tokens.documents[1 + np.flatnonzero(np.diff(weights))]  # a chunk has one weight
        cuts = np.unique(np.searchsorted(tokens.sentences, np.append(np.linspace(0, len(tokens), chunks + 1), steps)))
        runs = [tokens.sentences[first : last + 1] for first, last in pairwise(cuts)]
        self.chunks = [
            (
                run,
                lanes_of(run - run[0]),
                lattice.path_counts(self.gold[run[0] : run[-1]], run - run[0]),
                float(weights[tokens.document_of(run[0])]),
            )
            for run in runs
        ]
        self._weights, self._spare = np.empty(self.size, np.float32), np.empty(self.size, np.float32)
        self.scale = self._preconditioner(tokens, problem.vocabulary, weights)

    def tables(self, vector: Array) -> Tables:
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        return Tables(
            *(part.reshape(shape) for part, shape in zip(np.split(vector, ends[:-1]), self.shapes, strict=True))
        )

    def _preconditioner(self, tokens: Tokens, vocabulary: Vocabulary, weights: Array) -> Array:
        """The loss curves far more along a common feature than along a rare one; scaling evens that out."""
        mass = np.repeat(weights.astype(np.float32), np.diff(tokens.documents))[:, None]
        counts = totals(vocabulary, self.rows._replace(dense=self.rows.dense**2), self.word, tokens.sentences, mass)
        each = [np.repeat(table.ravel(), len(self.lattice.labels)) for table in counts[:3]]
        seen = np.concatenate([*each, np.full(self.lattice.size, mass.sum(dtype=float) / 10, np.float32)])
        return (self.l2 + _CURVATURE * seen) ** np.float32(-0.5)

    def __call__(self, point: Array, gradient: Array) -> float:
        weights = self.tables(np.multiply(point, self.scale, out=self._weights))
        word_scores = score_words(weights, self.rows)
        # Always two halves, summed in order: the model does not depend on the number of cores.
        halves = [
            self.pool.submit(self._half, weights, word_scores, self.chunks[i::2], into)
            for i, into in enumerate((gradient, self._spare))
        ]
        loss = sum(half.result() for half in halves)
        self.tables(gradient).local[0] = self.tables(self._spare).local[0] = 0
        _finish(gradient, self._spare, self._weights, np.float32(self.l2), self.scale)
        return float(loss + self.l2 / 2 * (self._weights @ self._weights))

    def _half(self, weights: Tables, word_scores: Array, chunks: list, into: Array) -> float:
        into[:] = 0
        gradient, by_word, loss = self.tables(into), np.zeros_like(word_scores), 0.0
        for sentences, lanes, counts, weight in chunks:
            gold = self.gold[sentences[0] : sentences[-1]]
            scores = score_tokens(weights, word_scores, self.word, self.rows.token, sentences)
            loss -= weight * _add_costs(scores, gold, self.costs[sentences[0] : sentences[-1]], self.margin)
            trellis = Trellis(self.lattice, scores, weights.transitions, lanes)
            loss += weight * (trellis.log_partition() - counts @ weights.transitions)
            residual, surplus = trellis.gradient(gold, counts)
            residual *= np.float32(weight)
            spread_from_tokens(residual, self.word, self.rows.token, sentences, by_word, gradient.local)
            gradient.transitions[:] += weight * surplus
        spread_to_weights(by_word, self.rows, gradient)
        return loss


@kernel
def _add_costs(scores: Array, gold: Array, costs: Array, unit: float) -> float:
    """Raise each wrong label's score by its cost, and return the gold labels' total score."""
    total = 0.0
    for token in range(len(gold)):
        total += scores[token, gold[token]]
        for label in range(scores.shape[1]):
            scores[token, label] += unit * costs[token, label]
    return total


@kernel
def _finish(gradient: Array, other_half: Array, weights: Array, l2: float, scale: Array) -> None:
    for i in range(len(gradient)):
        gradient[i] = (gradient[i] + other_half[i] + l2 * weights[i]) * scale[i]
