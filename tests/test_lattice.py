"""The lattice against exhaustive enumeration."""

from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pytest

from graphner_spark.crf.decoding import Scored
from graphner_spark.crf.labels import Labels, Spans
from graphner_spark.crf.lattice import Lattice, Trellis
from graphner_spark.crf.narrowing import doubtful_runs
from graphner_spark.text import tokenise

SHAPES = [
    (("A",), "BIOES", 1),
    (("A", "B"), "BIO", 1),
    (("A", "B"), "BIOES", 1),
    (("A",), "BIOES", 2),
    (("A", "B"), "BIO", 2),
]


def mentions_of(names, scheme):
    """The mentions that label names spell, or None if they are not legal: written apart from `Labels`."""
    found, start = [], None
    for i, name in enumerate([*names, "O"]):
        if (name[0] in "IE") != (start is not None and name[0] in "IE" and name[1:] == names[start][1:]):
            return None
        if start is not None and name[0] in "OBS":
            if scheme == "BIOES":
                return None
            found.append((start, i, names[start][2:]))
            start = None
        if name[0] in "BS":
            start = i
        if name[0] in "ES":
            found.append((start, i + 1, name[2:]))
            start = None
    return found


def enumerated(lattice, scores, transitions):
    """Every legal path, with its mentions and its score."""
    labels, states = lattice.labels, lattice.states
    bigram = dict(zip(map(tuple, lattice.pairs), transitions, strict=False))
    trigram = {}
    if lattice.order == 2:
        for source, target, weight in zip(states.source, states.target, transitions[len(bigram) :], strict=True):
            trigram[(*lattice.pairs[source], lattice.pairs[target][1])] = weight
    for path in product(range(len(labels)), repeat=len(scores)):
        if (found := mentions_of([labels.names[label] for label in path], labels.scheme)) is not None:
            score = scores[np.arange(len(path)), path].sum(dtype=float) + sum(bigram[pair] for pair in pairwise(path))
            yield (
                path,
                found,
                score + sum(trigram.get(three, 0) for three in zip((0, *path), path, path[1:], strict=False)),
            )


@pytest.mark.parametrize(("types", "scheme", "order"), SHAPES)
@pytest.mark.parametrize("seed", range(2))
def test_everything_equals_enumeration(types, scheme, order, seed):
    random, lattice = np.random.default_rng(seed), Lattice(Labels(types, scheme), order)
    sentences = np.cumsum([0, 3, 1, 4, 2, 4])
    scores = random.normal(0, 2, (sentences[-1], len(lattice.labels))).astype(np.float32)
    transitions = random.normal(0, 1, lattice.size).astype(np.float32)
    beliefs = random.dirichlet(np.ones(scores.shape[1]), len(scores)).astype(np.float32)
    marginals, pairs, spans = np.zeros(scores.shape), np.zeros((len(scores), *(scores.shape[1],) * 2)), {}
    log_partition, best, mixed, counts = 0, [], [], np.zeros(lattice.size)
    for first, stop in pairwise(sentences):
        paths, found, totals = zip(*enumerated(lattice, scores[first:stop], transitions), strict=True)
        log_partition += np.logaddexp.reduce(totals)
        best += paths[np.argmax(totals)]
        here = np.arange(first, stop)
        for path, mentions, weight in zip(paths, found, np.exp(totals - np.logaddexp.reduce(totals)), strict=True):
            marginals[here, path] += weight
            pairs[here[1:], path[:-1], path[1:]] += weight
            counts += weight * lattice.path_counts(np.array(path), np.array([0, len(path)]))
            for start, end, name in mentions:
                key = (first + start, first + end, types.index(name))
                spans[key] = spans.get(key, 0) + weight
        products = [beliefs[here, p].prod() * np.maximum(pairs[here[1:], p[:-1], p[1:]], 1e-6).prod() for p in paths]
        mixed += paths[np.argmax(products)]

    trellis = Trellis(lattice, scores, transitions, sentences)
    assert trellis.log_partition() == pytest.approx(log_partition, abs=1e-4)
    assert trellis.viterbi().tolist() == best
    assert trellis.viterbi_over_posteriors(beliefs, 1e-6).tolist() == mixed
    np.testing.assert_allclose(trellis.marginals(), marginals, atol=1e-5)
    np.testing.assert_allclose(trellis.pairwise(), pairs[:, *lattice.pairs.T], atol=1e-5)
    np.testing.assert_allclose(trellis.expected_transitions(), counts, atol=1e-4)
    np.testing.assert_allclose(
        trellis.probability(Spans(*np.array(list(spans)).T.copy())), list(spans.values()), atol=1e-5
    )


def test_a_sentence_gets_the_same_bits_in_any_batch():
    random, lattice = np.random.default_rng(0), Lattice(Labels(("A", "B")))
    sentences = np.cumsum([0, *random.integers(1, 30, 400)])
    scores, transitions = random.normal(0, 3, (sentences[-1], 9)).astype(np.float32), random.normal(0, 1, lattice.size)
    together = Trellis(lattice, scores, transitions, sentences)
    apart = [Trellis(lattice, scores[a:b], transitions, np.array([0, b - a])) for a, b in pairwise(sentences)]
    assert (together.marginals() == np.concatenate([one.marginals() for one in apart])).all()
    assert (together.viterbi() == np.concatenate([one.viterbi() for one in apart])).all()


@pytest.mark.parametrize("order", [1, 2])
def test_extreme_scores_stay_finite(order):
    random, lattice = np.random.default_rng(0), Lattice(Labels(("A",)), order)
    scores = random.normal(0, 500, (20_000, 5)).astype(np.float32)
    trellis = Trellis(lattice, scores, random.normal(0, 50, lattice.size), np.array([0, len(scores)]))
    np.testing.assert_allclose(trellis.marginals().sum(axis=1), 1, atol=1e-4)
    assert mentions_of([lattice.labels.names[label] for label in trellis.viterbi()], "BIOES") is not None


@pytest.mark.parametrize("scheme", ["BIO", "BIOES"])
def test_spans_survive_labels(scheme):
    labels, spans = (
        Labels(("A", "B"), scheme),
        Spans(np.array([0, 1, 3, 7]), np.array([1, 3, 6, 8]), np.array([0, 0, 1, 1])),
    )
    path = labels.encode(spans, 8)
    assert mentions_of([labels.names[label] for label in path], scheme) == [
        (0, 1, "A"),
        (1, 3, "A"),
        (3, 6, "B"),
        (7, 8, "B"),
    ]
    np.testing.assert_array_equal(labels.decode(path), spans)


@pytest.mark.parametrize("scheme", ["BIO", "BIOES"])
@pytest.mark.parametrize("lead", [0, 4, 8, 40])
def test_cutting_the_lattice_at_sure_tokens_keeps_the_best_path(scheme, lead):
    random, lattice = np.random.default_rng(lead), Lattice(Labels(("a", "b"), scheme))
    tokens = tokenise(pa.array(["w " * size for size in random.integers(0, 30, 400)]))
    scores = random.normal(0, 2, (len(tokens), len(lattice.labels))).astype(np.float32)
    scores[:, 0] += lead * (random.random(len(tokens)) < 0.9)
    scored = Scored(tokens, scores, lattice, random.normal(0, 1.5, lattice.size))
    whole, part = scored.trellis(scores, tokens.sentences).viterbi(), scored.around(np.arange(0, len(tokens), 50))
    assert np.array_equal(scored.viterbi(), whole)
    assert np.array_equal(scored.viterbi(part), whole[part.members])
    first, stop = doubtful_runs(lattice, scored.transitions, scores, tokens.sentences[:-1], tokens.sentences[1:])
    assert lead < 40 or (stop - first).sum() < len(tokens) / 2
