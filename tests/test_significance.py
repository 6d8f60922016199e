from itertools import product

import numpy as np
import pytest
from scipy import stats

from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.evaluation.significance import MEASURES, compare


def by_hand(counts):
    tp, fp, fn = counts.sum(axis=0)
    precision, recall = tp / (tp + fp), tp / (tp + fn)
    return np.array([precision, recall, 2 * precision * recall / (precision + recall)])


@pytest.mark.parametrize("seed", range(3))
def test_p_equals_that_of_every_permutation(seed):
    one, other = np.random.default_rng(seed).integers(1, 4, (2, 10, 3))
    swaps = [np.array(swap)[:, None] for swap in product([False, True], repeat=10)]
    differences = np.array(
        [by_hand(np.where(swap, other, one)) - by_hand(np.where(swap, one, other)) for swap in swaps]
    )
    result = compare(one, other)
    assert [result[name]["difference"] for name in MEASURES] == pytest.approx(differences[0])
    exact = (np.abs(differences) >= np.abs(differences[0]) - 1e-12).mean(axis=0)
    assert [result[name]["p"] for name in MEASURES] == pytest.approx(exact, abs=0.02)


def test_the_interval_equals_scipys_and_bonferroni_widens_it():
    one, other = np.random.default_rng(0).poisson([[[3, 1, 1]], [[2.7, 1, 1.2]]], (2, 200, 3))
    expected = stats.bootstrap(
        [np.arange(200)],
        lambda rows: (by_hand(one[rows]) - by_hand(other[rows]))[2],
        n_resamples=4000,
        method="percentile",
        random_state=0,
    ).confidence_interval
    plain, corrected = compare(one, other)["f1"], compare(one, other, tests=3)["f1"]
    assert plain["interval"] == pytest.approx(expected, abs=0.003)
    assert corrected["p"] == pytest.approx(min(3 * plain["p"], 1))
    assert corrected["interval"][0] < plain["interval"][0] < plain["interval"][1] < corrected["interval"][1]


def test_the_command(graphner, tmp_path):
    gold, worse = EXAMPLES / "train.pubtator", tmp_path / "worse.pubtator"
    worse.write_text("".join(line for line in gold.read_text().splitlines(True) if not line.endswith("Chemical\n")))
    against_worse, against_itself = graphner("evaluate", gold, gold, "--against", worse, "--against", gold, "--json")[
        "against"
    ]
    assert against_worse["recall"]["p"] < 0.001 < 1 == against_worse["precision"]["p"] == against_itself["f1"]["p"]
    assert against_worse["f1"]["interval"][0] > 0.1
    assert "95% interval" in graphner("evaluate", gold, gold, "--against", worse, "--bonferroni")
