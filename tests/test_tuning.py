import json

import pytest

from graphner_spark.formats import write
from graphner_spark.model import tuning
from graphner_spark.model.folds import Course, one_by_one
from graphner_spark.model.held_out import HeldOut
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings, read_settings, with_values


@pytest.fixture(scope="module")
def documents(annotated, invented):
    return annotated(invented(0, 1200, invented.names(1, 100), invented.names(2, 100), telling=0.5))


@pytest.fixture
def calls(monkeypatch):
    """Counts trainings, readings of the held-out documents, graphs and trials."""
    counts = dict.fromkeys(["train", "__init__", "_graph", "score"], 0)

    def count(owner, name):
        real = getattr(owner, name)

        def counting(*arguments):
            counts[name] += 1
            return real(*arguments)

        monkeypatch.setattr(owner, name, counting)

    for name in counts:
        count(Course if name == "train" else HeldOut, name)
    tuning._LAST.clear()
    return counts


def search(documents, work, method="crf", **values):
    settings = with_values(Settings(), {f"tune.{name}": value for name, value in values.items()})
    return tuning.tune(Course(documents, ("Gene",), (), 0, str(work)), settings, method, one_by_one, Progress())


def test_a_grid_finds_the_best_and_reuses_posteriors_and_graphs(documents, tmp_path, calls):
    space = {"crf.l2": [1e6, 1.0], "graph.k": [3, 10], "propagation.alpha": [0.1, 0.5, 0.9]}
    results = search(documents, tmp_path, search="grid", space=space)
    assert len(results) == 12
    assert results[0].values["crf.l2"] == 1
    assert results[0].f1 > 0.8 > results[-1].f1
    assert calls == {"train": 2, "__init__": 2, "_graph": 4, "score": 12}


@pytest.mark.parametrize("kind", ["random", "bayesian"])
def test_a_search_goes_on_where_it_stopped(documents, tmp_path, calls, kind):
    space = {"propagation.alpha": {"low": 0.01, "high": 1.0, "log": True}, "propagation.rounds": {"low": 1, "high": 3}}
    first = search(documents, tmp_path, search=kind, space=space, trials=12)
    more = search(documents, tmp_path, search=kind, space=space, trials=16)
    assert all(result in more for result in first)
    assert (len(more), calls["train"], calls["score"]) == (16, 1, 16)


def test_only_the_changed_member_is_trained_again(documents, tmp_path, calls):
    space = {"voter.members": [["crfpp", "mitie"]], "voter.crfpp.c": [1, 10], "voter.combine": ["labels", "majority"]}
    assert len(search(documents, tmp_path, "voter", search="grid", space=space)) == 4
    assert calls["train"] == 3


def test_the_command_writes_settings_that_train_takes(spark, graphner, documents, tmp_path):
    write("jsonl", documents.to_batches(), tmp_path / "train", 0)
    (tmp_path / "space.toml").write_text('seed = 3\n[tune.space]\ncrf.l2 = [1e6, 2]\n"propagation.alpha" = [0.3]')
    command = ["tune", tmp_path / "train", "--out", tmp_path / "tuned", "--config", tmp_path / "space.toml"]
    graphner(*command, "--search", "grid")
    best = read_settings(tmp_path / "tuned/settings.toml")
    assert (best.seed, best.crf.l2, len(json.loads((tmp_path / "tuned/trials.json").read_text()))) == (3, 2, 2)
    graphner("train", tmp_path / "train", "--model", tmp_path / "model", "--config", tmp_path / "tuned/settings.toml")
    assert json.loads((tmp_path / "model/model.json").read_text())["propagation"]["alpha"] == 0.3
    (tmp_path / "space.toml").write_text('[tune.space]\n"crf.l3" = [1]')
    assert "crf.l3: there is no such setting" in graphner(*command, status=2)
