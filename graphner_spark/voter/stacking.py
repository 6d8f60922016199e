"""The second-stage CRF, and the majority vote that it is to beat."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from graphner_spark.compiled import Array
from graphner_spark.crf.costs import FULL, costs_of
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.lattice import Lattice, Trellis, lanes_of
from graphner_spark.crf.lbfgs import minimise
from graphner_spark.crf.model import Base
from graphner_spark.crf.recurrences import Lanes
from graphner_spark.voter.settings import VoterSettings
from graphner_spark.voter.voter import Opinion, Voter

_L2 = 1.0


class Verdicts(NamedTuple):
    """What members said of examples that they were not trained on."""

    examples: Examples
    opinions: Sequence[Opinion]


def majority(members: Mapping[str, Base], labels: Labels) -> Voter:
    """The legal path with the most votes. A tie goes to the earlier member."""
    weights, lattice = np.zeros((len(members), 2, len(labels), len(labels)), np.float32), Lattice(labels)
    weights[:, 0] = (4 + 0.01 / 2.0 ** np.arange(len(members)))[:, None, None] * np.eye(len(labels))
    return Voter(lattice, members, weights, np.zeros(lattice.size, np.float32))


def stack(
    members: Mapping[str, Base], labels: Labels, verdicts: Sequence[Verdicts], settings: VoterSettings, margin: float
) -> Voter:
    """Weights are penalised for leaving the members' plain average, so few verdicts do no harm."""
    if settings.combine == "majority":
        return majority(members, labels)
    lattice, width = Lattice(labels), len(labels)
    prior = np.zeros((len(members), 2, width, width), np.float32)
    with_posteriors = settings.combine == "posteriors"
    prior[:, int(with_posteriors)] = (14 if with_posteriors else 8) / len(members) * np.eye(width)
    parts = [_Part.of(verdict, lattice, margin, with_posteriors) for verdict in verdicts]

    def split(point: Array) -> tuple[Array, Array]:
        return prior.reshape(-1, width) + point[: prior.size].reshape(-1, width), point[prior.size :]

    def loss(point: Array, gradient: Array) -> float:
        (weights, transitions), total = split(point), _L2 / 2 * float(point @ point)
        gradient[:] = _L2 * point
        for part in parts:
            scores = part.design @ weights
            trellis = Trellis(lattice, scores + part.costs, transitions, part.lanes)
            residual, surplus = trellis.gradient(part.gold, part.counts)
            gradient += np.append(part.design.T @ residual, surplus)
            total += (
                trellis.log_partition()
                - scores[np.arange(len(scores)), part.gold].sum(dtype=float)
                - part.counts @ transitions
            )
        return total

    with threadpool_limits(1):
        point = minimise(
            loss, np.zeros(prior.size + lattice.size, np.float32), iterations=80, tolerance=2e-4, memory=20
        )
    weights, transitions = split(point)
    return Voter(lattice, members, weights.reshape(prior.shape), transitions.copy(), settings.cascade)


class _Part(NamedTuple):
    design: Array  # [tokens, members * 2 * labels]
    lanes: Lanes
    gold: Array
    costs: Array
    counts: Array

    @classmethod
    def of(cls, verdicts: Verdicts, lattice: Lattice, margin: float, with_posteriors: bool) -> "_Part":
        (examples, opinions), labels = verdicts, lattice.labels
        gold = labels.encode(examples.spans, len(examples.tokens))
        # A sentence that every member gets right with certainty has no gradient to speak of.
        doubtful = np.any([opinion.marginals[np.arange(len(gold)), gold] < 0.99 for opinion in opinions], axis=0)
        tokens, kept = examples.tokens.of_sentences(np.unique(examples.tokens.sentence_of(np.flatnonzero(doubtful))))
        one_hot, said = (
            np.eye(len(labels), dtype=np.float32),
            [Opinion(*(part[kept] for part in opinion)) for opinion in opinions],
        )
        design = np.hstack(
            [part for opinion in said for part in (one_hot[opinion.path], opinion.strengths * with_posteriors)]
        )
        costs = costs_of(examples, labels, gold)[kept] * np.float32(margin / FULL)
        return cls(
            design, lanes_of(tokens.sentences), gold[kept], costs, lattice.path_counts(gold[kept], tokens.sentences)
        )


def disagreement(verdicts: Sequence[Verdicts]) -> Array:
    """[members, members] the share of tokens that two label differently, as in the CRFVoter paper's Table 1"""
    paths = np.hstack([[opinion.path for opinion in verdict.opinions] for verdict in verdicts])
    return np.array([(paths != path).mean(axis=1) for path in paths])
