"""The lattice's compiled recurrences, run on many sentences at once.

A step holds one token from each of n sentences (its lanes). A packed array of r rows keeps a step as an [r, n] block
that starts at base[step] * r. Lanes are sorted by length, so a later step has a prefix of an earlier step's lanes.
Indices are unsigned: numba then leaves out its test for negative ones, and the inner loops vectorise.
"""

from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import I64, U64, Array, kernel, leaf

LANES = 128
_ONE = U64(1)
_ILLEGAL = np.float32(-1e30)
_LEAST = 1e-35  # added to every emission potential, so that no sum of paths is zero


class States(NamedTuple):
    label: Array  # [states]
    opens: Array  # [states] whether a sentence may start there
    source: Array  # [edges] sorted by target
    target: Array  # [edges]
    pair: Array  # [edges] the label bigram it stands for
    incoming: Array  # [states + 1] edge offsets


class Lanes(NamedTuple):
    sentences: Array  # [sentences + 1] token offsets
    order: Array  # [sentences] longest first
    first_step: Array  # [sentences]
    lane: Array  # [sentences]
    groups: Array  # [groups + 1] step offsets
    base: Array  # [steps + 1] tokens in all earlier steps


class Sums(NamedTuple):
    emission: Array  # packed [labels] exp(score - peak)
    potential: Array  # [edges]
    alpha: Array  # packed [states], each token's summing to 1
    beta: Array  # packed [states], scaled so that alpha * beta is the state's marginal
    scale: Array  # packed [1] what alpha was multiplied by


@leaf
def pack(lanes: Lanes, scores: Array, opens: Array, closes: Array, packed: Array, peaks: Array) -> None:
    """scores [tokens * labels] -> packed [labels], less each token's greatest legal score: peaks, packed [1]"""
    width = U64(len(opens))
    for sentence in lanes.order:
        first, stop = lanes.sentences[sentence], lanes.sentences[sentence + _ONE]
        lane, step = lanes.lane[sentence], lanes.first_step[sentence]
        for token in range(first, stop):
            base = lanes.base[step]
            n = lanes.base[step + _ONE] - base
            for label in range(width):
                packed[base * width + label * n + lane] = scores[token * width + label]
            if token == first or token + _ONE == stop:
                for label in range(width):
                    if (token == first and not opens[label]) or (token + _ONE == stop and not closes[label]):
                        packed[base * width + label * n + lane] = _ILLEGAL
            step += _ONE
    for step in range(len(lanes.base) - 1):
        base, n = lanes.base[step], lanes.base[step + 1] - lanes.base[step]
        for j in range(n):
            peaks[base + j] = _ILLEGAL
        for label in range(width):
            row = base * width + label * n
            for j in range(n):
                peaks[base + j] = packed[row + j] if packed[row + j] > peaks[base + j] else peaks[base + j]
        for label in range(width):
            row = base * width + label * n
            for j in range(n):
                packed[row + j] -= peaks[base + j]


@leaf
def unpack(lanes: Lanes, packed: Array, width: U64, out: Array) -> None:
    """packed [width] -> out [tokens * width]"""
    for sentence in lanes.order:
        lane, step = lanes.lane[sentence], lanes.first_step[sentence]
        for token in range(lanes.sentences[sentence], lanes.sentences[sentence + _ONE]):
            base = lanes.base[step]
            n = lanes.base[step + _ONE] - base
            for row in range(width):
                out[token * width + row] = packed[base * width + row * n + lane]
            step += _ONE


@kernel
def viterbi(
    lanes: Lanes, states: States, width: U64, pairs: U64, scores: Array, edges: Array, pair_scores: Array, path: Array
) -> None:
    """best[i, t] = scores[i, t] + max over edges s -> t of best[i-1, s] + edges[e] + pair_scores[i, pair[e]]

    scores packed [labels]; edges [edges]; pair_scores packed [pairs], or empty -> path [tokens]
    """
    size, varying = U64(len(states.label)), len(pair_scores) > 0
    for group in range(len(lanes.groups) - 1):
        origin = lanes.base[lanes.groups[group]]
        best = np.full((lanes.base[lanes.groups[group + 1]] - origin) * size, _ILLEGAL, np.float32)
        before, m = U64(0), U64(0)
        for step in range(lanes.groups[group], lanes.groups[group + 1]):
            base = lanes.base[step]
            n, here = lanes.base[step + _ONE] - base, (base - origin) * size
            for state in range(size):
                row = here + state * n
                if base == origin:
                    best[row : row + n] = 0 if states.opens[state] else _ILLEGAL
                else:
                    for e in range(states.incoming[state], states.incoming[state + _ONE]):
                        source, weight = before + states.source[e] * m, edges[e]
                        if varying:
                            pair = base * pairs + states.pair[e] * n
                            for j in range(n):
                                value = best[source + j] + weight + pair_scores[pair + j]
                                best[row + j] = value if value > best[row + j] else best[row + j]
                        else:
                            for j in range(n):
                                value = best[source + j] + weight
                                best[row + j] = value if value > best[row + j] else best[row + j]
                emitted = base * width + states.label[state] * n
                for j in range(n):
                    best[row + j] += scores[emitted + j]
            before, m = here, n
        # No back pointers are kept: finding the one edge on the path again is cheaper than storing all.
        for sentence in lanes.order[group * LANES : (group + 1) * LANES]:
            first, token, lane = (
                lanes.sentences[sentence],
                lanes.sentences[sentence + _ONE] - _ONE,
                lanes.lane[sentence],
            )
            step = lanes.first_step[sentence] + token - first
            base = lanes.base[step]
            n, state = lanes.base[step + _ONE] - base, U64(0)
            for other in range(size):
                if best[(base - origin) * size + other * n + lane] > best[(base - origin) * size + state * n + lane]:
                    state = other
            path[token] = states.label[state]
            while token > first:
                token, step = token - _ONE, step - _ONE
                earlier = lanes.base[step]
                m, top, chosen = base - earlier, -np.float32(np.inf), state
                for e in range(states.incoming[state], states.incoming[state + _ONE]):
                    value = best[(earlier - origin) * size + states.source[e] * m + lane] + edges[e]
                    if varying:
                        value += pair_scores[base * pairs + states.pair[e] * n + lane]
                    if value > top:
                        top, chosen = value, states.source[e]
                state, base, n = chosen, earlier, m
                path[token] = states.label[state]


@leaf
def forward(lanes: Lanes, states: States, width: U64, sums: Sums) -> None:
    """alpha[i, t] = scale[i] * emission[i, t] * sum over edges s -> t of alpha[i-1, s] * potential[e]"""
    size, alpha, scale, emission = U64(len(states.label)), sums.alpha, sums.scale, sums.emission
    for group in range(len(lanes.groups) - 1):
        before, m = U64(0), U64(0)
        for step in range(lanes.groups[group], lanes.groups[group + 1]):
            base = lanes.base[step]
            n = lanes.base[step + _ONE] - base
            for j in range(n):
                scale[base + j] = 0.0
            for state in range(size):
                row, emitted = base * size + state * n, base * width + states.label[state] * n
                opening = 1.0 if m == 0 and states.opens[state] else 0.0
                for j in range(n):
                    alpha[row + j] = opening
                if m:
                    for e in range(states.incoming[state], states.incoming[state + _ONE]):
                        source, potential = before + states.source[e] * m, sums.potential[e]
                        for j in range(n):
                            alpha[row + j] += alpha[source + j] * potential
                for j in range(n):
                    alpha[row + j] *= emission[emitted + j] + _LEAST
                    scale[base + j] += alpha[row + j]
            for j in range(n):
                scale[base + j] = 1.0 / scale[base + j]
            for state in range(size):
                row = base * size + state * n
                for j in range(n):
                    alpha[row + j] *= scale[base + j]
            before, m = base * size, n


@leaf
def _onward(states: States, width: U64, sums: Sums, state: U64, base: U64, n: U64, out: Array) -> None:
    """out [n] = scale[i] * emission[i, t] * beta[i, t]: the weight of all that follows an edge into t"""
    row, emitted = base * U64(len(states.label)) + state * n, base * width + states.label[state] * n
    for j in range(n):
        out[j] = sums.beta[row + j] * (sums.emission[emitted + j] + _LEAST) * sums.scale[base + j]


@kernel
def backward(lanes: Lanes, states: States, width: U64, sums: Sums) -> None:
    """beta[i, s] = sum over edges s -> t of potential[e] * onward[i+1, t]; 1 at a sentence's last token"""
    size, beta, onward = U64(len(states.label)), sums.beta, np.empty(LANES)
    for group in range(len(lanes.groups) - 1):
        n = U64(0)  # lanes of the step after
        for back in range(lanes.groups[group + 1] - lanes.groups[group]):
            step = lanes.groups[group + 1] - _ONE - back
            base, after = lanes.base[step], lanes.base[step + _ONE]
            m = after - base
            for state in range(size):
                for j in range(m):
                    beta[base * size + state * m + j] = 0.0 if j < n else 1.0
            for state in range(size if n else U64(0)):
                _onward(states, width, sums, state, after, n, onward)
                for e in range(states.incoming[state], states.incoming[state + _ONE]):
                    row, potential = base * size + states.source[e] * m, sums.potential[e]
                    for j in range(n):
                        beta[row + j] += onward[j] * potential
            n = m


@leaf
def marginals(lanes: Lanes, states: States, width: U64, sums: Sums, out: Array) -> None:
    """out, packed [labels] += alpha * beta of each label's states"""
    size = U64(len(states.label))
    for step in range(len(lanes.base) - 1):
        base, n = lanes.base[step], lanes.base[step + 1] - lanes.base[step]
        for state in range(size):
            row, into = base * size + state * n, base * width + states.label[state] * n
            for j in range(n):
                out[into + j] += sums.alpha[row + j] * sums.beta[row + j]


@kernel
def edge_posteriors(
    lanes: Lanes, states: States, width: U64, pairs: U64, sums: Sums, totals: Array, out: Array
) -> None:
    """P(edge s -> t at i) = alpha[i-1, s] * potential[e] * onward[i, t]

    Added to totals [edges * LANES] or, if that is empty, to out, packed [pairs].
    """
    size, alpha, onward = U64(len(states.label)), sums.alpha, np.empty(LANES)
    for group in range(len(lanes.groups) - 1):
        for step in range(lanes.groups[group] + _ONE, lanes.groups[group + 1]):
            before, base = lanes.base[step - _ONE], lanes.base[step]
            m, n = base - before, lanes.base[step + _ONE] - base
            for state in range(size):
                _onward(states, width, sums, state, base, n, onward)
                for e in range(states.incoming[state], states.incoming[state + _ONE]):
                    source, potential = before * size + states.source[e] * m, sums.potential[e]
                    if len(totals):
                        into = e * U64(LANES)
                        for j in range(n):
                            totals[into + j] += alpha[source + j] * potential * onward[j]
                    else:
                        into = base * pairs + states.pair[e] * n
                        for j in range(n):
                            out[into + j] += alpha[source + j] * potential * onward[j]


@kernel
def span_probabilities(
    lanes: Lanes,
    states: States,
    width: int,
    sums: Sums,
    opens: Array,
    sentence: Array,
    first: Array,
    wanted: Array,
    offsets: Array,
    out: Array,
) -> None:
    """The forward recurrence held to a span's labels, then to a next label that does not continue it.

    sentence, first [spans]; wanted [offsets[-1]] labels; offsets [spans + 1] -> out [spans]
    """
    size = len(states.label)
    mass, next_mass = np.empty(size), np.empty(size)
    for span in range(len(first)):
        lane, length = I64(lanes.lane[sentence[span]]), offsets[span + 1] - offsets[span]
        step = I64(lanes.first_step[sentence[span]]) + first[span] - I64(lanes.sentences[sentence[span]])
        base, n = 0, 0
        for i in range(length + (first[span] + length < I64(lanes.sentences[sentence[span] + 1]))):
            base = I64(lanes.base[step + i])
            n = I64(lanes.base[step + i + 1]) - base
            for state in range(size):
                label, value = I64(states.label[state]), 0.0
                if opens[label] if i == length else label == wanted[offsets[span] + i]:
                    if i == 0:
                        value = sums.alpha[base * size + state * n + lane]
                    else:
                        for e in range(states.incoming[state], states.incoming[state + 1]):
                            value += mass[states.source[e]] * sums.potential[e]
                        value *= (sums.emission[base * width + label * n + lane] + _LEAST) * sums.scale[base + lane]
                next_mass[state] = value
            for state in range(size):
                mass[state] = next_mass[state]
        out[span] = 0.0
        for state in range(size):
            out[span] += mass[state] * sums.beta[base * size + state * n + lane]
