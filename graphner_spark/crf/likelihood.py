"""The CRF's training objective: penalised negative log likelihood, with an optional softmax margin."""

import math
from concurrent.futures import Executor
from itertools import pairwise

import numpy as np

from graphner_spark.compiled import Array, kernel
from graphner_spark.crf.costs import FULL
from graphner_spark.crf.lattice import Lattice, Trellis, lanes_of
from graphner_spark.crf.weights import (
    Rows,
    Tables,
    Vocabulary,
    score_tokens,
    score_words,
    spread_from_tokens,
    spread_to_weights,
    table_shapes,
    totals,
)
from graphner_spark.text import Tokens

_CHUNK = 150_000  # token-states in a lattice that stays in cache
_CURVATURE = 0.005  # what one occurrence of a feature adds to it, on average: most tokens are easy


class Likelihood:
    """Loss and gradient at a point. A point is all the weights in one vector, each divided by its `scale`."""

    def __init__(
        self,
        lattice: Lattice,
        tokens: Tokens,
        vocabulary: Vocabulary,
        rows: Rows,
        gold: Array,
        costs: Array,
        *,
        l2: float,
        margin: float,
        pool: Executor,
    ) -> None:
        self.lattice, self.word, self.rows, self.gold, self.l2, self.pool = lattice, tokens.word, rows, gold, l2, pool
        width = len(lattice.labels)
        self.shapes = table_shapes(vocabulary, rows, width, lattice.size)
        self.size = sum(map(math.prod, self.shapes))
        self.width, self.costs, self.margin = width, costs, np.float32(margin / FULL)
        self.observed = lattice.transition_counts(lattice.edge_counts(gold, tokens.sentences))
        chunks = 2 * math.ceil(len(tokens) * min(len(lattice.states.label), 12) / _CHUNK / 2)
        cuts = np.unique(np.searchsorted(tokens.sentences, np.linspace(0, len(tokens), chunks + 1)))
        runs = [tokens.sentences[first : last + 1] for first, last in pairwise(cuts)]
        self.chunks = [(run, lanes_of(run - run[0])) for run in runs]
        self._weights, self._spare = np.empty(self.size, np.float32), np.empty(self.size, np.float32)
        self.scale = self._preconditioner(tokens, vocabulary)

    def tables(self, vector: Array) -> Tables:
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        return Tables(
            *(part.reshape(shape) for part, shape in zip(np.split(vector, ends[:-1]), self.shapes, strict=True))
        )

    def _preconditioner(self, tokens: Tokens, vocabulary: Vocabulary) -> Array:
        """The loss curves far more along a common feature than along a rare one; scaling evens that out."""
        ones = np.ones((len(tokens), 1), np.float32)
        counts = totals(vocabulary, self.rows._replace(dense=self.rows.dense**2), self.word, tokens.sentences, ones)
        each = [np.repeat(table.ravel(), self.width) for table in counts[:3]]
        seen = np.concatenate([*each, np.full(self.lattice.size, len(tokens) / 10, np.float32)])
        return (self.l2 + _CURVATURE * seen) ** np.float32(-0.5)

    def __call__(self, point: Array, gradient: Array) -> float:
        weights = self.tables(np.multiply(point, self.scale, out=self._weights))
        word_scores = score_words(weights, self.rows)
        # Always two halves, summed in order: the model does not depend on the number of cores.
        halves = [
            self.pool.submit(self._half, weights, word_scores, self.chunks[i::2], into)
            for i, into in enumerate((gradient, self._spare))
        ]
        loss = sum(half.result() for half in halves) - self.observed @ weights.transitions
        total = self.tables(gradient)
        total.transitions[:] -= self.observed
        total.local[0] = self.tables(self._spare).local[0] = 0
        _finish(gradient, self._spare, self._weights, np.float32(self.l2), self.scale)
        return float(loss + self.l2 / 2 * (self._weights @ self._weights))

    def _half(self, weights: Tables, word_scores: Array, chunks: list, into: Array) -> float:
        into[:] = 0
        gradient, by_word, loss = self.tables(into), np.zeros_like(word_scores), 0.0
        for sentences, lanes in chunks:
            gold = self.gold[sentences[0] : sentences[-1]]
            scores = score_tokens(weights, word_scores, self.word, self.rows.token, sentences)
            loss -= _add_costs(scores, gold, self.costs[sentences[0] : sentences[-1]], self.margin)
            trellis = Trellis(self.lattice, scores, weights.transitions, lanes)
            loss += trellis.log_partition()
            residual = trellis.marginals()
            _subtract_gold(residual, gold)
            spread_from_tokens(residual, self.word, self.rows.token, sentences, by_word, gradient.local)
            gradient.transitions[:] += trellis.expected_transitions()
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
def _subtract_gold(marginals: Array, gold: Array) -> None:
    for token in range(len(gold)):
        marginals[token, gold[token]] -= 1


@kernel
def _finish(gradient: Array, other_half: Array, weights: Array, l2: float, scale: Array) -> None:
    for i in range(len(gradient)):
        gradient[i] = (gradient[i] + other_half[i] + l2 * weights[i]) * scale[i]
