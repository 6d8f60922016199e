"""Where Viterbi need look: most tokens are provably outside every mention.

A run of tokens that are not O can be on the best path only if it beats O throughout. No token can add more to such a
run than its best label's lead over O, plus the most that the transitions around that label could give. So a token that
lies in no run whose bounds sum to 0 or more is O, and the lattice can be cut there.
"""

import numpy as np

from graphner_spark.compiled import U64, Array, leaf
from graphner_spark.crf.labels import OUTSIDE
from graphner_spark.crf.lattice import Lattice

_ROUNDING = 0.01


def doubtful_runs(
    lattice: Lattice, transitions: Array, scores: Array, first: Array, stop: Array
) -> tuple[Array, Array]:
    """Runs within sentences first..stop that may hold a mention, with the O on either side. First order only."""
    labels = lattice.labels
    gain = np.full((len(labels),) * 2, -np.inf)
    gain[tuple(lattice.pairs.T)] = transitions
    gain -= gain[OUTSIDE, OUTSIDE]
    # At a sentence's edge there is no transition, for O or for any other label.
    bonus = np.maximum(gain.max(axis=0), np.where(labels.opens, 0, -np.inf)) + np.maximum(gain[:, OUTSIDE], 0)
    longest = (stop - first).max(initial=0)
    runs, bounds = np.empty((2, (stop - first).sum() + 1), np.int64), np.empty((2, longest), np.float32)
    count = _runs(scores.ravel(), (bonus + _ROUNDING).astype(np.float32), first, stop, bounds, runs)
    return runs[0, :count], runs[1, :count]


@leaf
def _runs(scores: Array, bonus: Array, firsts: Array, stops: Array, bounds: Array, runs: Array) -> int:
    """scores [tokens * labels], bonus [labels], bounds [2, longest sentence] scratch -> runs [2, count]"""
    width, count, zero = U64(len(bonus)), 0, np.float32(0)
    for sentence in range(len(firsts)):
        first, size = firsts[sentence], stops[sentence] - firsts[sentence]
        ending, most = zero, np.float32(-1)  # the best sum of a run that ends here, and anywhere
        for i in range(size):
            at = U64(first + i) * width
            lead = scores[at + U64(1)] + bonus[1]
            for label in range(U64(2), width):
                value = scores[at + label] + bonus[label]
                lead = value if value > lead else lead
            lead -= scores[at]
            ending = lead + (ending if ending > zero else zero)
            bounds[0, U64(i)], bounds[1, U64(i)] = lead, ending
            most = ending if ending > most else most
        if most < 0:
            continue
        after = zero  # the most that a run can gain by going on
        for i in range(size - 1, -1, -1):
            bounds[1, U64(i)] += after
            after += bounds[0, U64(i)]
            after = after if after > zero else zero
        opened = count
        for i in range(size):
            if bounds[1, U64(i)] >= 0:
                if count == opened or runs[1, count - 1] < first + i:
                    runs[0, count] = first + max(i - 1, 0)
                    count += 1
                runs[1, count - 1] = first + min(i + 2, size)
    return count
