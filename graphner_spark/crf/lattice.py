"""The one lattice: scores in; paths, marginals, pairwise posteriors and mention probabilities out.

It knows nothing of text, and visits only legal transitions. A second-order model is the same lattice with label
pairs as its states.
"""

from functools import cached_property

import numpy as np

from graphner_spark.compiled import Array, offsets_of
from graphner_spark.crf import recurrences
from graphner_spark.crf.labels import OUTSIDE, Labels, Spans
from graphner_spark.crf.recurrences import LANES, Lanes, States


class Lattice:
    """The states and legal transitions of a label scheme."""

    def __init__(self, labels: Labels, order: int = 1) -> None:
        self.labels, self.order = labels, order
        self.pairs = np.argwhere(labels.follows)  # [pairs, 2] legal label bigrams
        if order == 1:
            label, opens, edges = np.arange(len(labels)), labels.opens, self.pairs
            pair = np.arange(len(edges))
        else:
            label, opens = self.pairs[:, 1], self.pairs[:, 0] == OUTSIDE
            edges = np.argwhere(label[:, None] == self.pairs[:, 0])
            pair = edges[:, 1]
        by_target = np.argsort(edges[:, 1], kind="stable")
        source, target = edges[by_target].T
        incoming = offsets_of(np.bincount(target))
        self.states = States(
            *(np.array(a, np.uint64) for a in (label, opens, source, target, pair[by_target], incoming))
        )
        # One weight a label bigram, and in second order one a trigram too.
        self.size = len(self.pairs) + (len(edges) if order == 2 else 0)

    def edge_scores(self, transitions: Array) -> Array:
        """transitions [size] -> [edges]"""
        scores = transitions[self.states.pair].astype(np.float64)
        return scores + transitions[len(self.pairs) :] if self.order == 2 else scores

    def transition_counts(self, edge_counts: Array) -> Array:
        """[edges] -> [size]: the transpose of `edge_scores`"""
        counts = np.bincount(self.states.pair.astype(np.int64), edge_counts, len(self.pairs))
        return np.concatenate([counts, edge_counts]) if self.order == 2 else counts

    def path_counts(self, path: Array, sentences: Array) -> Array:
        """[size] how often a legal path takes each transition"""
        opening = np.zeros(len(path), bool)
        opening[sentences[:-1]] = True
        state = path.astype(np.int64)
        if self.order == 2:
            state_of = np.cumsum(self.labels.follows).reshape(self.labels.follows.shape) - 1
            state = state_of[np.where(opening, OUTSIDE, np.roll(state, 1)), state]
        counts = np.zeros((len(self.states.label),) * 2)
        np.add.at(counts, (np.roll(state, 1)[~opening], state[~opening]), 1)
        return self.transition_counts(counts[self.states.source, self.states.target])


def lanes_of(sentences: Array) -> Lanes:
    """Lay sentences side by side, longest first, LANES to a group, so that a step of a recurrence is vector code."""
    lengths = np.diff(sentences)
    order = np.argsort(-lengths, kind="stable")
    group_steps = offsets_of(lengths[order[::LANES]])
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    first_step = group_steps[rank // LANES]
    change = np.bincount(first_step, minlength=group_steps[-1] + 1) - np.bincount(
        first_step + lengths, minlength=group_steps[-1] + 1
    )
    base = offsets_of(np.cumsum(change)[:-1])
    return Lanes(*(a.astype(np.uint64) for a in (sentences, order, first_step, rank % LANES, group_steps, base)))


class Trellis:
    """A lattice unrolled over sentences. scores [tokens, labels]; transitions [lattice.size]."""

    def __init__(self, lattice: Lattice, scores: Array, transitions: Array, sentences: Array | Lanes) -> None:
        self.lattice, self.states = lattice, lattice.states
        self.lanes = sentences if isinstance(sentences, Lanes) else lanes_of(sentences)
        self.tokens, self.width = scores.shape
        self._edges = lattice.edge_scores(transitions)
        self._scores, self._peaks = self._pack(scores)

    def _pack(self, scores: Array) -> tuple[Array, Array]:
        packed, peaks = np.empty(scores.size, np.float32), np.empty(self.tokens, np.float32)
        labels = self.lattice.labels
        flat = np.ascontiguousarray(scores, np.float32).ravel()
        recurrences.pack(self.lanes, flat, labels.opens, labels.closes, packed, peaks)
        return packed, peaks

    def _unpack(self, packed: Array, width: int) -> Array:
        out = np.empty((self.tokens, width), np.float32)
        recurrences.unpack(self.lanes, packed, np.uint64(width), out.ravel())
        return out

    def _best_path(self, scores: Array, edges: Array, pair_scores: Array) -> Array:
        path = np.empty(self.tokens, np.uint16)
        sizes = np.uint64(self.width), np.uint64(len(self.lattice.pairs))
        recurrences.viterbi(self.lanes, self.states, *sizes, scores, edges.astype(np.float32), pair_scores, path)
        return path

    def viterbi(self) -> Array:
        """[tokens] the most probable labels"""
        return self._best_path(self._scores, self._edges, np.empty(0, np.float32))

    def viterbi_over_posteriors(self, beliefs: Array, floor: float) -> Array:
        """[tokens] the labels with the greatest product of beliefs [tokens, labels] and pairwise posteriors."""
        scores, _ = self._pack(np.log(np.maximum(beliefs, 1e-30)))
        return self._best_path(scores, np.zeros_like(self._edges), np.log(np.maximum(self._pairs, np.float32(floor))))

    @cached_property
    def _sums(self) -> recurrences.Sums:
        size = self.tokens * len(self.states.label)
        potentials = np.exp(np.maximum(self._edges - self._edges.max(), -80.0))
        sums = recurrences.Sums(np.exp(self._scores), potentials, np.empty(size), np.empty(size), np.empty(self.tokens))
        recurrences.forward(self.lanes, self.states, np.uint64(self.width), sums)
        recurrences.backward(self.lanes, self.states, np.uint64(self.width), sums)
        return sums

    def log_partition(self) -> float:
        """log Z, summed over the sentences"""
        steps = self.tokens - len(self.lanes.order)
        return float(self._peaks.sum(dtype=np.float64) - np.log(self._sums.scale).sum() + steps * self._edges.max())

    def marginals(self) -> Array:
        """[tokens, labels] P(t[i] | sentence)"""
        packed = np.zeros(self.tokens * self.width, np.float32)
        recurrences.marginals(self.lanes, self.states, np.uint64(self.width), self._sums, packed)
        return self._unpack(packed, self.width)

    def _edge_posteriors(self, totals: Array, pairs: Array) -> None:
        sizes = np.uint64(self.width), np.uint64(len(self.lattice.pairs))
        recurrences.edge_posteriors(self.lanes, self.states, *sizes, self._sums, totals, pairs)

    @cached_property
    def _pairs(self) -> Array:
        packed = np.zeros(self.tokens * len(self.lattice.pairs), np.float32)
        self._edge_posteriors(np.empty(0), packed)
        return packed

    def pairwise(self) -> Array:
        """[tokens, pairs] P(t[i-1], t[i] | sentence) for `lattice.pairs`; zero at a sentence's first token"""
        return self._unpack(self._pairs, len(self.lattice.pairs))

    def expected_transitions(self) -> Array:
        """[lattice.size] expected counts, summed over the sentences"""
        totals = np.zeros((len(self._edges), LANES))
        self._edge_posteriors(totals.ravel(), np.empty(0, np.float32))
        return self.lattice.transition_counts(totals.sum(axis=1))

    def gradient(self, gold: Array, counts: Array) -> tuple[Array, Array]:
        """Of -log P(gold [tokens]), by scores and by transitions. `counts` are the gold path's."""
        residual = self.marginals()
        residual.ravel()[np.arange(0, residual.size, self.width) + gold] -= 1
        return residual, self.expected_transitions() - counts

    def probability(self, spans: Spans) -> Array:
        """[spans] the probability that exactly this run of tokens is a mention of this type"""
        labels, out = self.lattice.labels, np.empty(len(spans.first))
        sentence = np.searchsorted(self.lanes.sentences.view(np.int64), spans.first, "right") - 1
        wanted, offsets = labels.of_spans(spans), offsets_of(spans.stop - spans.first)
        recurrences.span_probabilities(
            self.lanes, self.states, self.width, self._sums, labels.opens, sentence, spans.first, wanted, offsets, out
        )
        return np.clip(out, 0.0, 1.0)
