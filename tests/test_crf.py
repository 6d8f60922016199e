from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import minimize

from graphner_spark.crf import crfsuite
from graphner_spark.crf.brackets import balanced
from graphner_spark.crf.costs import costs_of
from graphner_spark.crf.decoding import Scored
from graphner_spark.crf.examples import examples_of
from graphner_spark.crf.features import extract
from graphner_spark.crf.features.banner import banner
from graphner_spark.crf.labels import Labels, Spans
from graphner_spark.crf.lattice import Lattice, Trellis
from graphner_spark.crf.lbfgs import minimise
from graphner_spark.crf.likelihood import Likelihood
from graphner_spark.crf.model import Crf
from graphner_spark.crf.problem import Problem
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.crf.training import fit
from graphner_spark.formats.records import Mention, Record, to_batch
from graphner_spark.text import tokenise

TYPES = ("Chemical", "Gene")


def word_length(tokens, features):
    features.dense.append(np.diff(tokens.words.offsets)[:, None] / np.float32(10))


def prepared(documents, lattice):
    return Problem.of(examples_of(documents, TYPES), lattice, [banner, word_length])


@pytest.mark.parametrize(("scheme", "order", "margin"), [("BIOES", 1, 0), ("BIO", 2, 0), ("BIOES", 2, 2)])
def test_gradient_equals_finite_differences(example, scheme, order, margin):
    lattice, random = Lattice(Labels(TYPES, scheme), order), np.random.default_rng(0)
    problem = prepared(example["train"][:3], lattice)
    with ThreadPoolExecutor(2) as pool:
        loss = Likelihood(problem, l2=0.7, margin=margin, pool=pool)
        point = random.normal(0, 0.1, loss.size).astype(np.float32)
        loss.tables(point).window[0] = loss.tables(point).local[0] = 0
        gradient, unused = np.empty_like(point), np.empty_like(point)
        loss(point, gradient)
        for table in loss.tables(np.arange(loss.size)):
            candidates = table[1:].ravel() if table.ndim == 2 and len(table) > 1 else table.ravel()
            steepest = candidates[np.argsort(-np.abs(gradient[candidates]))[:4]]
            for weight in [*steepest, *random.choice(candidates, 4)]:
                nudge = np.zeros_like(point)
                nudge[weight] = 0.02
                slope = (loss(point + nudge, unused) - loss(point - nudge, unused)) / 0.04
                assert gradient[weight] == pytest.approx(slope, rel=0.01, abs=0.005)


def test_lbfgs_finds_scipys_minimum():
    random = np.random.default_rng(0)
    design, wanted = random.normal(size=(300, 40)) * np.linspace(0.1, 3, 40), random.integers(0, 2, 300)

    def loss(point, gradient):
        odds = design @ point
        gradient[:] = (1 / (1 + np.exp(-odds)) - wanted) @ design + point
        return (np.logaddexp(0, odds) - wanted * odds).sum() + point @ point / 2

    reference = minimize(lambda point: (loss(point, gradient := np.empty(40)), gradient), np.zeros(40), jac=True).x
    np.testing.assert_allclose(
        minimise(loss, np.zeros(40, np.float32), iterations=300, tolerance=0), reference, atol=2e-3
    )


def test_marginals_equal_crfsuites_for_the_same_weights(example):
    """CRFsuite knows no illegal path, so its own probabilities of the legal ones are summed."""
    lattice = Lattice(Labels(TYPES, "BIO"))
    problem = prepared(example["train"], lattice)
    reference = crfsuite.trained(problem, CrfSettings(trainer="elastic-net", c1=0.01, c2=4))
    crf = Crf(lattice, problem.extractors, problem.vocabulary, crfsuite.tables_of(reference, problem))
    new = tokenise(pa.array(["MET binds folic acid", "Cyclin D1 rose", "Zq"]))
    new_rows = crf.vocabulary.look_up(extract(new, crf.extractors), len(new.words), len(new))
    marginals = Trellis(lattice, crf.scores(new), crf.tables.transitions, new.sentences).marginals()
    for (first, stop), items in zip(pairwise(new.sentences), crfsuite.attributes(new, new_rows), strict=True):
        reference.tagger_.set(items)
        expected = np.zeros((stop - first, 5))
        for path in np.ndindex(*[5] * len(items)):
            if lattice.labels.opens[path[0]] and lattice.labels.follows[path[:-1], path[1:]].all():
                expected[np.arange(len(path)), path] += reference.tagger_.probability(list(map(str, path)))
        np.testing.assert_allclose(marginals[first:stop], expected / expected[0].sum(), atol=1e-4)


def test_marginals_equal_crfsuites_where_every_path_is_legal(example):
    lattice = Lattice(labels := Labels(TYPES, "BIO"))
    problem = prepared(example["train"], lattice)
    vars(labels).update(follows=np.ones((5, 5), bool), opens=np.ones(5, bool))
    lattice, tokens, rows = Lattice(labels), problem.examples.tokens, problem.rows
    problem = replace(problem, lattice=lattice)
    reference = crfsuite.trained(problem, CrfSettings(trainer="elastic-net", c2=4))
    crf = Crf(lattice, problem.extractors, problem.vocabulary, crfsuite.tables_of(reference, problem))
    trellis = Trellis(lattice, crf.scores(tokens), crf.tables.transitions, tokens.sentences)
    sentences = list(crfsuite.attributes(tokens, rows))
    expected = [
        [item[str(label)] for label in range(5)]
        for one in sentences
        for item in reference.predict_marginals_single(one)
    ]
    np.testing.assert_allclose(trellis.marginals(), expected, atol=1e-4)
    assert trellis.viterbi().tolist() == [int(label) for one in sentences for label in reference.predict_single(one)]


@pytest.mark.parametrize(
    "settings",
    [{"trainer": name} for name in ("lbfgs", "elastic-net", "sgd", "perceptron", "passive-aggressive", "arow")]
    + [{"order": 2}, {"scheme": "BIO"}, {"margin": 0}],
    ids=str,
)
def test_every_trainer_learns(example, settings):
    crf = fit(examples_of(example["train"], TYPES), TYPES, [banner], CrfSettings(**settings))
    test = examples_of(example["test"], TYPES)
    scored = Scored(test.tokens, crf.scores(test.tokens), crf.lattice, crf.tables.transitions)
    found, gold = set(zip(*scored.mentions(scored.viterbi()), strict=True)), set(zip(*test.spans, strict=True))
    assert 2 * len(found & gold) / (len(found) + len(gold)) > 0.7


def test_mentions_that_do_not_fit_are_counted():
    text = "human IL2R kinase. Binds antiCD4\nnow"
    spans = [(0, 17), (6, 10), (11, 24), (29, 32), (5, 6), (25, 36)]
    record = Record("1", text, mentions=[Mention(*span, "Gene") for span in spans])
    examples = examples_of(pa.Table.from_batches([to_batch([record])]), ("Gene",))
    assert examples.tokens.text(*examples.spans[:2]).to_pylist() == ["human IL2R kinase", "antiCD4"]
    assert examples.counts == {
        "mentions left out: nested in or overlapping a longer one": 2,
        "mentions left out: only white space": 1,
        "mentions left out: across a line break": 1,
        "mentions widened to whole tokens": 1,
    }


def test_an_alternative_span_costs_half():
    record = Record(
        "1", "a protein kinase C", mentions=[Mention(2, 18, "Gene")], alternatives=[Mention(10, 18, "Gene")]
    )
    examples, labels = examples_of(pa.Table.from_batches([to_batch([record])]), ("Gene",)), Labels(("Gene",))
    assert labels.names == ["O", "B-Gene", "I-Gene", "E-Gene", "S-Gene"]
    costs = costs_of(examples, labels, labels.encode(examples.spans, 4))
    assert costs.tolist() == [[0, 6, 6, 6, 6], [4, 0, 8, 8, 8], [8, 4, 0, 8, 8], [8, 8, 8, 0, 8]]


def test_a_gold_mention_is_never_split_between_sentences(annotated):
    examples = examples_of(annotated(["Take {vit. B12} daily. It helps."]), TYPES)
    assert len(examples.tokens.sentences) == 3
    assert examples.tokens.text(*examples.spans[:2]).to_pylist() == ["vit. B12"]


def test_bracket_filter():
    tokens = tokenise(pa.array(["Ca(2+)", "IL2 (", ") x (", "[3H]-(R)", "p53"]))
    spans = Spans(tokens.documents[:-1], tokens.documents[1:], np.zeros(5, int))
    assert balanced(tokens, spans).tolist() == [True, False, False, True, True]
