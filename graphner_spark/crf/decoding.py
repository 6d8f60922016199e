"""Tokens with their lattice scores, from any base, and the mentions that follow from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import Array, offsets_of, ranges
from graphner_spark.crf.brackets import balanced
from graphner_spark.crf.labels import Spans
from graphner_spark.crf.lattice import Lattice, Trellis
from graphner_spark.crf.narrowing import doubtful_runs
from graphner_spark.text import Tokens

_CHUNK = 400_000  # token-states in one trellis: it stays in cache, and memory does not grow with the batch


class Part(NamedTuple):
    """Some of a batch's sentences."""

    members: Array  # [tokens of the part] their numbers in the batch
    sentences: Array  # [sentences + 1] offsets into `members`

    def local(self, tokens: Array) -> Array:
        return np.searchsorted(self.members, tokens)


@dataclass(frozen=True)
class Scored:
    tokens: Tokens
    scores: Array  # [tokens, labels]
    lattice: Lattice
    transitions: Array

    def trellis(self, scores: Array, sentences: Array) -> Trellis:
        return Trellis(self.lattice, scores, self.transitions, sentences)

    def around(self, tokens: Array) -> Part:
        """The sentences that hold these tokens."""
        return Part(*self.tokens.members_of(self.tokens.sentences_holding(tokens)))

    def trellises(self, part: Part | None = None) -> Iterator[tuple[slice, Trellis]]:
        """The batch or a part in chunks: which of its tokens, and their trellis."""
        sentences = self.tokens.sentences if part is None else part.sentences
        size = max(_CHUNK // len(self.lattice.states.label), 16_000)
        cuts = np.unique(np.append(np.searchsorted(sentences, np.arange(0, sentences[-1], size)), len(sentences) - 1))
        for first, last in pairwise(cuts):
            run = slice(sentences[first], sentences[last])
            scores = self.scores[run] if part is None else self.scores.take(part.members[run], axis=0)
            yield run, self.trellis(scores, sentences[first : last + 1] - sentences[first])

    def viterbi(self, part: Part | None = None) -> Array:
        """[tokens] labels"""
        if self.lattice.order > 1:
            return self._viterbi(part)
        bounds = self.tokens.sentences if part is None else part.sentences
        first = bounds[:-1] if part is None else part.members[bounds[:-1]]
        starts, stops = doubtful_runs(self.lattice, self.transitions, self.scores, first, first + np.diff(bounds))
        doubtful, path = Part(ranges(starts, stops), offsets_of(stops - starts)), np.zeros(len(self.scores), np.uint16)
        path[doubtful.members] = self._viterbi(doubtful)
        return path if part is None else path[part.members]

    def _viterbi(self, part: Part | None) -> Array:
        return np.concatenate([np.empty(0, np.uint16), *(trellis.viterbi() for _, trellis in self.trellises(part))])

    def mentions(self, path: Array) -> Spans:
        spans = self.lattice.labels.decode(path)
        return spans.where(balanced(self.tokens, spans))

    def probability(self, spans: Spans) -> Array:
        """[spans], in any order. Only the sentences that hold one are summed over."""
        part, out = self.around(spans.first), np.empty(len(spans.first))
        order = np.argsort(spans.first, kind="stable")
        local = spans.where(order)
        local = local.shifted(part.local(local.first) - local.first)
        for run, trellis in self.trellises(part):
            chosen = slice(*np.searchsorted(local.first, [run.start, run.stop]))
            out[order[chosen]] = trellis.probability(local.where(chosen).shifted(-run.start))
        return out
