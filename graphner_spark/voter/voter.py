"""The voter at work: each member's opinion of a batch, weighed into lattice scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import Array, kernel, row_maxima
from graphner_spark.crf.decoding import Scored
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Base
from graphner_spark.text import Tokens
from graphner_spark.voter.members.base import Member
from graphner_spark.voter.settings import MEMBERS


class Opinion(NamedTuple):
    path: Array  # [tokens] labels
    marginals: Array  # [tokens, labels]

    @classmethod
    def of(cls, member: Base, tokens: Tokens) -> "Opinion":
        scores = member.scores(tokens)
        opinion = cls(np.empty(len(tokens), np.uint16), np.empty_like(scores))
        for run, trellis in Scored(tokens, scores, member.lattice, member.transitions).trellises():
            opinion.path[run], opinion.marginals[run] = trellis.viterbi(), trellis.marginals()
        return opinion

    @property
    def strengths(self) -> Array:
        """[tokens, labels] log marginals, from 0 for next to impossible to 1 for certain"""
        return 1 + np.log(self.marginals + np.float32(1e-6)) / np.float32(14)


@dataclass(frozen=True)
class Voter:
    lattice: Lattice
    members: Mapping[str, Base]
    weights: Array  # [members, 2, labels, labels] what a member's label, and each of its strengths, adds to each score
    transitions: Array
    cascade: float = 1.0  # slow members see the sentences where the others' mean top posterior falls under this

    def opinions(self, tokens: Tokens) -> list[Opinion]:
        quick = {
            name: Opinion.of(member, tokens)
            for name, member in self.members.items()
            if not MEMBERS.get(name, Member).slow
        }
        if self.cascade == 1 or len(quick) in (0, len(self.members)):
            return [quick.get(name) or Opinion.of(member, tokens) for name, member in self.members.items()]
        # Where the quick members are sure, their consensus stands in for a slow member's opinion.
        mean = sum(opinion.marginals for opinion in quick.values()) / np.float32(len(quick))
        consensus = Opinion(next(iter(quick.values())).path, np.asarray(mean))
        unsure, members = tokens.of_sentences(
            np.unique(tokens.sentence_of(np.flatnonzero(row_maxima(consensus.marginals) < self.cascade)))
        )

        def asked(member: Base) -> Opinion:
            opinion = Opinion(consensus.path.copy(), consensus.marginals.copy())
            opinion.path[members], opinion.marginals[members] = Opinion.of(member, unsure)
            return opinion

        return [quick.get(name) or asked(member) for name, member in self.members.items()]

    def scores(self, tokens: Tokens) -> Array:
        out = np.zeros((len(tokens), len(self.lattice.labels)), np.float32)
        for opinion, weights in zip(self.opinions(tokens), self.weights, strict=True):
            _weigh(opinion.path, opinion.strengths, weights[0], weights[1], out)
        return out


@kernel
def _weigh(path: Array, strengths: Array, by_label: Array, by_strength: Array, out: Array) -> None:
    """out [tokens, labels] += by_label[path] + strengths @ by_strength, rounded the same in any batch"""
    for token in range(len(out)):
        for label in range(out.shape[1]):
            total = by_label[path[token], label]
            for k in range(strengths.shape[1]):
                total += strengths[token, k] * by_strength[k, label]
            out[token, label] += total
