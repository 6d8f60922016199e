"""The voter at work: each member's opinion of a batch, weighed into lattice scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from graphner_spark.compiled import Array, kernel
from graphner_spark.crf.consistency import reconsider, typical_weights
from graphner_spark.crf.decoding import Scored
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Base
from graphner_spark.graph.mixing import uncertain_tokens
from graphner_spark.text import Tokens
from graphner_spark.text.abbreviations import abbreviations
from graphner_spark.voter.members.registry import MEMBERS

NATS = 14  # a posterior this far under 1, on the log scale, is as good as 0


def is_slow(name: str) -> bool:
    return name in MEMBERS and MEMBERS[name].slow


def opinion_of(name: str, member: Base, tokens: Tokens, *, hard: bool, in_context: bool) -> Array:
    """[tokens, labels] a member's posteriors or, if `hard`, 1 for the label on its best path

    `in_context`, our quick members first weigh the rest of the document; else, each having missed a name's recurrence,
    together they would be too sure of it for the voter's own document-level pass to mend.
    """
    scored = Scored(tokens, member.scores(tokens), member.lattice, member.transitions)
    if in_context and name in MEMBERS and not is_slow(name):
        reconsider(scored, scored.viterbi(), tokens.shared(abbreviations), typical_weights(4))
    if hard:
        return np.eye(len(member.lattice.labels), dtype=np.float32)[scored.viterbi()]
    out = np.empty_like(scored.scores)
    for run, trellis in scored.trellises():
        out[run] = trellis.marginals()
    return out


def strengths(opinion: Array) -> Array:
    """Its logarithm, scaled from 0 for next to impossible to 1 for certain."""
    return 1 + np.log(opinion + np.float32(np.exp(-NATS))) / np.float32(NATS)


@dataclass(frozen=True)
class Voter:
    lattice: Lattice
    members: Mapping[str, Base]
    weights: Array  # [members, labels, labels] what the strength of each label of a member adds to each score
    transitions: Array
    hard: bool  # whether members give labels, and not posteriors
    in_context: bool = False
    cascade: float = 1.0  # slow members see the sentences where, without them, a top posterior falls under this

    def scores(self, tokens: Tokens) -> Array:
        slow = np.array([is_slow(name) for name in self.members])
        if self.cascade == 1 or slow.all() or not slow.any():
            return self._weighed(tokens, np.ones_like(slow))
        # Until a slow member is asked, the quick ones speak with its weight as well as their own.
        trust, quick = np.maximum(self.weights.trace(axis1=1, axis2=2), 0.1), self._weighed(tokens, ~slow)
        scores = quick * np.float32(trust.sum() / trust[~slow].sum())
        doubtful, _ = uncertain_tokens(Scored(tokens, scores, self.lattice, self.transitions), self.cascade)
        unsure, members = tokens.around(doubtful)
        scores[members] = quick[members] + self._weighed(unsure, slow)
        return scores

    def _weighed(self, tokens: Tokens, asked: Array) -> Array:
        out = np.zeros((len(tokens), len(self.lattice.labels)), np.float32)
        for (name, member), weights in compress(zip(self.members.items(), self.weights, strict=True), asked):
            _add_product(
                strengths(opinion_of(name, member, tokens, hard=self.hard, in_context=self.in_context)), weights, out
            )
        return out


@kernel
def _add_product(values: Array, weights: Array, out: Array) -> None:
    """out [tokens, labels] += values [tokens, labels] @ weights, rounded the same in any batch"""
    for token in range(len(out)):
        for label in range(out.shape[1]):
            total = np.float32(0)
            for k in range(values.shape[1]):
                total += values[token, k] * weights[k, label]
            out[token, label] += total
