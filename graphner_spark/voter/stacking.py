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
from graphner_spark.voter.voter import NATS, Voter, strengths

_DETAIL = np.float32(0.1)  # the prior's deviation for the weights of single labels; that of the others is 1


class Verdicts(NamedTuple):
    """What members said of examples that they were not trained on."""

    examples: Examples
    opinions: Sequence[Array]  # [members] each [tokens, labels]


def majority(members: Mapping[str, Base], labels: Labels, in_context: bool = False) -> Voter:
    """The legal path with the most votes. A tie goes to the earlier member."""
    votes, lattice = 4 + 0.01 / 2.0 ** np.arange(len(members)), Lattice(labels)
    weights = (votes[:, None, None] * np.eye(len(labels))).astype(np.float32)
    return Voter(lattice, members, weights, np.zeros(lattice.size, np.float32), hard=True, in_context=in_context)


def stack(
    members: Mapping[str, Base], labels: Labels, verdicts: Sequence[Verdicts], settings: VoterSettings, margin: float
) -> Voter:
    """Each member gets one weight of trust, and its weights for single labels are held close to that."""
    if settings.combine == "majority":
        return majority(members, labels, settings.in_context)
    lattice, width = Lattice(labels), len(labels)
    parts = [_Part.of(verdict, lattice, margin) for verdict in verdicts]
    shape, identity = (len(members), width, width), np.eye(width, dtype=np.float32)

    def split(point: Array) -> tuple[Array, Array]:
        trust, details, transitions = np.split(point, [len(members), len(point) - lattice.size])
        return (NATS / len(members) + trust)[:, None, None] * identity + _DETAIL * details.reshape(shape), transitions

    def loss(point: Array, gradient: Array) -> float:
        (weights, transitions), total = split(point), float(point @ point) / 2
        gradient[:] = point
        for part in parts:
            scores = part.design @ weights.reshape(-1, width)
            trellis = Trellis(lattice, scores + part.costs, transitions, part.lanes)
            residual, surplus = trellis.gradient(part.gold, part.counts)
            by_weight = (part.design.T @ residual).reshape(shape)
            gradient += np.concatenate([by_weight.trace(axis1=1, axis2=2), _DETAIL * by_weight.ravel(), surplus])
            total += trellis.log_partition() - scores[np.arange(len(scores)), part.gold].sum(dtype=float)
            total -= part.counts @ transitions
        return total

    start = np.zeros(len(members) * (1 + width * width) + lattice.size, np.float32)
    with threadpool_limits(1):
        weights, transitions = split(minimise(loss, start, iterations=80, tolerance=2e-4, memory=20))
    return Voter(lattice, members, weights, transitions.copy(), settings.hard, settings.in_context, settings.cascade)


class _Part(NamedTuple):
    design: Array  # [tokens, members * labels]
    lanes: Lanes
    gold: Array
    costs: Array
    counts: Array

    @classmethod
    def of(cls, verdicts: Verdicts, lattice: Lattice, margin: float) -> "_Part":
        (examples, opinions), labels = verdicts, lattice.labels
        gold = labels.encode(examples.spans, len(examples.tokens))
        # A sentence that every member gets right with certainty has no gradient to speak of.
        doubtful = np.any([opinion[np.arange(len(gold)), gold] < 0.99 for opinion in opinions], axis=0)
        tokens, kept = examples.tokens.around(np.flatnonzero(doubtful))
        design = np.hstack([strengths(opinion[kept]) for opinion in opinions])
        costs = costs_of(examples, labels, gold)[kept] * np.float32(margin / FULL)
        return cls(
            design, lanes_of(tokens.sentences), gold[kept], costs, lattice.path_counts(gold[kept], tokens.sentences)
        )


def disagreement(verdicts: Sequence[Verdicts]) -> Array:
    """[members, members] the share of tokens that two label differently, as in the CRFVoter paper's Table 1"""
    paths = np.hstack([[opinion.argmax(axis=1) for opinion in verdict.opinions] for verdict in verdicts])
    return np.array([(paths != path).mean(axis=1) for path in paths])
