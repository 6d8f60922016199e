"""Evidence from the rest of the document: a name is weighed again wherever it recurs, and a short form follows its
long form.

A first pass finds mentions. Each piece of evidence then adds a bonus to the lattice scores of one span. The bonus is
linear in a few measures, whose weights are shared by all entity types and fitted on held-out documents.
"""

from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import Array, offsets_of, owners, ranges
from graphner_spark.crf.decoding import Part, Scored
from graphner_spark.crf.labels import OUTSIDE, Labels, Spans
from graphner_spark.hashing import number
from graphner_spark.text.abbreviations import Abbreviations
from graphner_spark.text.names import name_keys, recurrences

# Each with the weight that it typically gets on development data, under a margin of 4.
MEASURES = {
    "recurs": 0.3,
    "mean elsewhere": -0.8,
    "best elsewhere": 3.5,
    "agreement, by number of places": 0.0,
    "mean log odds elsewhere": 0.5,
    "short form": -2.5,
    "long form is a mention": 4.3,
    "long form ends a mention": 5.3,
    "long form": 2.8,
    "short form is a mention": 2.5,
    "short form of no mention": 5.0,
}


class Evidence(NamedTuple):
    """Bonuses on lattice scores: cell i gets share[i] * (measures[row[i]] @ weights)."""

    token: Array  # [cells]
    label: Array  # [cells]
    row: Array  # [cells]
    share: Array  # [cells]
    measures: Array  # [rows, MEASURES]

    def add_to(self, scores: Array, weights: Array) -> None:
        bonus = (self.measures * weights).sum(axis=1)[self.row] * self.share
        np.add.at(scores.ravel(), self.token * scores.shape[1] + self.label, bonus.astype(np.float32))


def reconsider(scored: Scored, path: Array, defined: Abbreviations, weights: tuple[float, ...]) -> Part:
    """Add the evidence of a first pass's `path` to the scores, in place. Returns the sentences that it touches."""
    evidence = gather(scored, scored.mentions(path), defined)
    evidence.add_to(scored.scores, np.array(weights))
    return scored.around(evidence.token)


def gather(scored: Scored, found: Spans, defined: Abbreviations) -> Evidence:
    """`found` is the first pass's mentions, in order."""
    tokens, labels = scored.tokens, scored.lattice.labels
    kinds = len(labels.types)
    # Names are the mentions and the short forms; a candidate is a name with a type that it may have.
    first, stop = np.append(found.first, defined.short_first), np.append(found.stop, defined.short_stop)
    order = np.argsort(first, kind="stable")
    keys = name_keys(tokens, first, stop)
    name = np.empty(len(first), np.int64)
    name[order], where = number(keys[order])
    where = order[where]
    found_name, short_name = name[: len(found.first)], name[len(found.first) :]
    definition = np.full(len(where), -1)
    definition[short_name[::-1]] = np.arange(len(short_name))[::-1]

    covering = _covering(found, defined.long_stop - 1)
    in_mention = covering >= 0
    candidates = np.unique(
        np.append(found_name * kinds + found.type, short_name[in_mention] * kinds + found.type[covering[in_mention]])
    )
    candidate_name, candidate_type = np.divmod(candidates, kinds)

    at_first, at_stop, at_name = recurrences(tokens, first[where], stop[where], keys[where])
    free = ~_inside_longer(found, at_first, at_stop)
    at_first, at_stop, at_name = at_first[free], at_stop[free], at_name[free]
    by_name = offsets_of(np.bincount(candidate_name, minlength=len(where)))
    candidate = ranges(by_name[at_name], by_name[at_name + 1])
    place = np.repeat(np.arange(len(at_name)), np.diff(by_name)[at_name])
    # A lone name that abbreviates nothing has no evidence.
    telling = (np.bincount(candidate)[candidate] > 1) | (definition[at_name[place]] >= 0)
    candidate, place = candidate[telling], place[telling]
    uses = Spans(at_first[place], at_stop[place], candidate_type[candidate])

    abbreviated = np.flatnonzero(definition[candidate_name] >= 0)
    defined_by = definition[candidate_name[abbreviated]]
    longs = Spans(defined.long_first[defined_by], defined.long_stop[defined_by], candidate_type[abbreviated])
    both = Spans(*map(np.append, uses, longs))
    use_probability, long_probability = np.split(scored.probability(both), [len(candidate)])

    measures = np.zeros((len(both.first), len(MEASURES)))
    for_uses, for_longs = measures[: len(candidate)], measures[len(candidate) :]
    for_uses[:, :5] = _elsewhere(use_probability, candidate, len(candidates))
    ends_mention = np.append(found.type, -1)[covering[defined_by]] == longs.type
    of_long = np.zeros((len(candidates), 3))
    of_long[abbreviated] = np.column_stack([np.ones(len(abbreviated)), long_probability, ends_mention])
    for_uses[:, 5:8] = of_long[candidate]
    total, count = (np.bincount(candidate, values, len(candidates)) for values in (use_probability, None))
    for_longs[:, 8], for_longs[:, 9] = 1, (total / np.maximum(count, 1))[abbreviated]

    plain = np.flatnonzero(np.append(~in_mention, False)[definition[at_name]] & (np.diff(by_name)[at_name] > 0))
    against = np.zeros((len(plain), len(MEASURES)))
    against[:, 10] = 1
    return _evidence(labels, both, at_first[plain], at_stop[plain], np.vstack([measures, against]))


def _covering(found: Spans, token: Array) -> Array:
    """[tokens] the mention that each lies in, or -1"""
    span = np.searchsorted(found.first, token, "right") - 1
    return np.where(token < np.append(found.stop, 0)[span], span, -1)


def _inside_longer(found: Spans, first: Array, stop: Array) -> Array:
    span = _covering(found, first)
    around_first, around_stop = np.append(found.first, 0)[span], np.append(found.stop, 0)[span]
    return (stop <= around_stop) & (around_stop - around_first > stop - first)


def _elsewhere(probability: Array, group: Array, groups: int) -> Array:
    """[uses, 5] what the other uses of the same candidate say; zeros where there is none"""
    others = np.bincount(group, minlength=groups)[group] - 1

    def mean(values: Array) -> Array:
        return (np.bincount(group, values, groups)[group] - values) / np.maximum(others, 1)

    best, second = np.zeros(groups), np.zeros(groups)
    np.maximum.at(best, group, probability)
    is_best = probability == best[group]
    np.maximum.at(second, group, np.where(is_best, 0, probability))
    alone_on_top = is_best & (np.bincount(group, is_best, groups)[group] == 1)
    clipped = np.clip(probability, 0.01, 0.99)
    columns = [
        np.ones(len(group)),
        mean(probability),
        np.where(alone_on_top, second[group], best[group]),
        (mean(probability) - 0.5) * np.log(np.clip(others, 1, 16)),
        mean(np.log(clipped / (1 - clipped))) / 4,
    ]
    return np.column_stack(columns) * (others > 0)[:, None]


def _evidence(labels: Labels, spans: Spans, outside_first: Array, outside_stop: Array, measures: Array) -> Evidence:
    first, stop = np.append(spans.first, outside_first), np.append(spans.stop, outside_stop)
    row = owners(offsets_of(stop - first))
    label = np.append(labels.of_spans(spans), np.full((outside_stop - outside_first).sum(), OUTSIDE))
    return Evidence(ranges(first, stop), label, row, 1 / (stop - first)[row], measures)


def typical_weights(margin: float) -> tuple[float, ...]:
    """For a model with no held-out documents to fit its own on. Lattice scores grow with the margin."""
    return tuple(weight * (2 + margin) / 6 for weight in MEASURES.values())


def fit_weights(scored: Scored, evidence: Evidence, gold: Array, costs: Array) -> Array:
    """[MEASURES] by the CRF's own objective. gold [tokens] labels; costs [tokens, labels] as in training"""
    from scipy.optimize import minimize

    if not len(evidence.token):
        return np.zeros(len(MEASURES))
    part = scored.around(evidence.token)
    local = evidence._replace(token=part.local(evidence.token))
    path = gold[part.members]
    base, is_gold = scored.scores[part.members] + costs[part.members], path[local.token] == local.label

    def loss(weights: Array) -> tuple[float, Array]:
        scores = base.copy()
        local.add_to(scores, weights)
        trellis = scored.trellis(scores, part.sentences)
        residual = (trellis.marginals()[local.token, local.label] - is_gold) * local.share
        gradient = np.bincount(local.row, residual, len(local.measures)) @ local.measures
        value = trellis.log_partition() - scores[np.arange(len(path)), path].sum(dtype=np.float64)
        return value + weights @ weights, gradient + 2 * weights

    return minimize(loss, np.zeros(len(MEASURES)), jac=True, method="L-BFGS-B", options={"maxiter": 30, "ftol": 1e-6}).x
