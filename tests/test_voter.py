import json
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphner_spark
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.crf.examples import examples_of
from graphner_spark.crf.features.context import at_offsets, ngrams
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.lattice import Lattice
from graphner_spark.errors import InputError
from graphner_spark.evaluation.scores import Gold
from graphner_spark.formats import write
from graphner_spark.model import storage, voting
from graphner_spark.model.folds import Course, one_by_one
from graphner_spark.model.training import Trainer
from graphner_spark.settings import Settings, with_values
from graphner_spark.text import tokenise
from graphner_spark.text.words import Words
from graphner_spark.voter.members.registry import MEMBERS
from graphner_spark.voter.settings import VoterSettings
from graphner_spark.voter.stacking import Verdicts, majority, stack
from graphner_spark.voter.voter import opinion_of

LABELS = Labels(("Gene",))


def f1(model, documents):
    found = model.tag(documents["text"])
    return (
        Gold(documents)
        .strict(found.set_column(0, "doc_id", documents["id"].take(found["doc_id"].cast("int64"))))
        .score()
        .f1
    )


def voter_of(documents, work, run=one_by_one, **values):
    return Trainer(documents, with_values(Settings(), values)).train(partial(voting.fit_voter, work=str(work), run=run))


@pytest.fixture(scope="module")
def by_context(annotated, invented):
    """Training and test documents with no name in common."""
    return [annotated(invented(seed, 400, invented.names(seed, 200), invented.names(seed + 2, 200))) for seed in (0, 1)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, {}) for name in MEMBERS),
        ("crfpp", {"algorithm": "L1"}),
        ("stanford", {"no_mid_ngrams": True, "use_disjunctive": False}),
    ],
    ids=str,
)
def test_each_member_learns_and_is_stored_whole(by_context, name, values):
    if name == "bilstm":
        pytest.importorskip("torch")
        values = {"hidden": 16, "epochs": 60, "rate": 0.02}
    settings = with_values(Settings(), {f"voter.{name}.{option}": value for option, value in values.items()})
    train, test = by_context
    model = Trainer(train, settings).train(partial(Trainer.fit_alone, member=name))
    assert f1(model, test) > 0.95
    assert storage.open_model(storage.model_files(model), "").tag(test["text"]) == model.tag(test["text"])
    assert len(model.tag(["", "Zq " * 500, "𝛼" * 5000]).filter(pa.compute.field("doc_id") == "0")) == 0


def test_templates_equal_plain_python():
    words = Words.of(["abab", "bab", "a"])
    for inner in (True, False):
        values, offsets = ngrams(words, 2, 3, inner=inner)
        expected = [
            (word[i:j], i == 0, j == len(word))
            for word in ("abab", "bab")
            for i in range(len(word))
            for j in range(i + 2, min(i + 3, len(word)) + 1)
            if inner or i == 0 or j == len(word)
        ]
        assert offsets[2] == offsets[3] == len(expected)
        assert len(set(zip(values, expected, strict=True))) == len(set(values)) == len(set(expected))
    tokens = tokenise(pa.array(["a b a b", "b a"]))
    bigrams = at_offsets("x", tokens, tokens.words.lower, -1, 0)
    assert [bigrams.tolist().index(value) for value in bigrams] == [0, 1, 2, 1, 4, 2]


class Fixed:
    """A member that calls some words genes, and notes how many tokens it was shown."""

    lattice = Lattice(LABELS)
    transitions = np.zeros(lattice.size, np.float32)

    def __init__(self, *names):
        self.names, self.shown = Words.of(names), 0

    def scores(self, tokens):
        self.shown += len(tokens)
        return 12 * np.eye(5, dtype=np.float32)[4 * tokens.words.among(self.names)[tokens.word]]


def genes(voter, text):
    tokens = tokenise(pa.array([text]))
    spans = LABELS.decode(opinion_of("", voter, tokens, hard=True, in_context=False).argmax(axis=1))
    return tokens.text(spans.first, spans.stop).to_pylist()


@pytest.mark.parametrize("combine", ["labels", "posteriors"])
def test_the_second_stage_follows_the_one_member_that_is_right_against_the_majority(annotated, combine):
    members = {"a": Fixed("yy"), "b": Fixed("yy"), "c": Fixed("xx")}
    examples = examples_of(annotated(["so [xx] and yy rose"] * 50), ("Gene",))
    said = Verdicts(
        examples,
        [
            opinion_of("", member, examples.tokens, hard=combine == "labels", in_context=False)
            for member in members.values()
        ],
    )
    assert genes(majority(members, LABELS), "yy or xx") == ["yy"]
    assert genes(stack(members, LABELS, [said], VoterSettings(combine=combine), 2), "yy or xx") == ["xx"]
    assert genes(majority({"c": members["c"], "a": members["a"]}, LABELS), "yy or xx") == ["xx"]


def test_the_cascade_shows_slow_members_only_the_unsure_sentences():
    members = {"crf": Fixed("aa", "bb"), "mitie": Fixed("aa"), "bilstm": Fixed("aa", "bb")}
    voter, text = stack(members, LABELS, [], VoterSettings(), 2), "We saw aa rise.\nSo bb.\nNo gene is here."
    assert genes(voter, text) == ["aa", "bb"]
    assert members["bilstm"].shown == 3
    assert genes(replace(voter, cascade=1), text) == ["aa", "bb"]
    assert members["bilstm"].shown == 3 + 13
    assert genes(voter, "We saw aa.") == ["aa"]


@pytest.mark.parametrize("folds", [1, 4])
def test_the_second_stage_learns_only_from_text_that_the_member_did_not_train_on(
    annotated, invented, tmp_path, monkeypatch, folds
):
    """Every name is in one document and its copy, and only a member that saw it can tell it from any other word."""
    documents = annotated(
        [
            f"We saw [{gene}] today.\nWe saw {other} today."
            for gene, other in zip(invented.names(1, 1000), invented.names(2, 1000), strict=True)
        ]
        * 2
    )
    judged, verdicts = Counter(), Course.verdicts

    def checking(course, members, chosen, settings):
        said = verdicts(course, members, chosen, settings)
        names = said.examples.tokens.text(*said.examples.spans[:2])
        for member in members.values():
            probe = tokenise(pa.concat_arrays([names, pa.array(["neverseen"])]))
            assert len(np.unique(member.scores(probe), axis=0)) == 1
        judged.update(names.to_pylist())
        return said

    monkeypatch.setattr(Course, "verdicts", checking)
    model = voter_of(documents, tmp_path, **{"voter.members": ["crfpp"], "voter.folds": folds, "voter.crfpp.c": 100})
    assert len(judged) == 1000 if folds == 4 else 200 < len(judged) < 300
    assert len(np.unique(model.base.members["crfpp"].scores(tokenise(pa.array([*judged, "neverseen"]))), axis=0)) > 1
    assert 200 < model.training["held_out"]["documents"] < 300


def test_finished_members_are_kept_across_a_restart(by_context, tmp_path):
    trained = []

    def run(course, function, tasks, limit=None):
        for task in tasks:
            if len(trained) == limit:
                raise KeyboardInterrupt
            function(course, task)
            trained.append(task[:2])

    members = {"voter.members": ["crfpp", "mitie"], "voter.folds": 2}
    with pytest.raises(KeyboardInterrupt):
        voter_of(by_context[0], tmp_path, partial(run, limit=3), **members)
    resumed = voter_of(by_context[0], tmp_path, run, **members)
    assert len(trained) == len(set(trained)) == 6
    assert (
        storage.model_files(resumed)["weights.npz"]
        == storage.model_files(voter_of(by_context[0], tmp_path / "new", **members))["weights.npz"]
    )
    voter_of(by_context[0], tmp_path, run, **members, **{"voter.mitie.l2": 1})
    assert [member for member, _ in trained[6:]] == ["mitie"] * 3


def test_a_voter_of_one_document(annotated, tmp_path):
    model = voter_of(annotated(["We cloned [BRCA1]. " * 30]), tmp_path)
    assert model.tag(["We cloned BRCA1."])["text"].to_pylist() == ["BRCA1"]


@pytest.mark.parametrize("neural", [False, True], ids=["default", "bilstm"])
def test_on_spark_with_the_graph_on_top(spark, graphner, tmp_path, neural):
    if neural:
        pytest.importorskip("torch")
    config = ["--config", Path(__file__).parent.parent / "conf/voter-neural.toml"] * neural
    printed = graphner(
        "train", EXAMPLES / "train.pubtator", "--model", tmp_path / "model", "--method", "voter", *config
    )
    assert "members disagree" in printed
    assert ("bilstm" in printed) == neural
    assert not (tmp_path / "model/_members").exists()
    graphner("tag", EXAMPLES / "test.pubtator", "--model", tmp_path / "model", "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/run.json").read_text())["graph"]["vertices"] > 900
    assert graphner("evaluate", EXAMPLES / "test.pubtator", tmp_path / "out", "--json")["strict"]["f1"] > 0.75


def test_an_outside_tagger_is_joined_by_id(spark, graphner, annotated, invented, tmp_path):
    """Nothing but the outside tagger can tell these names apart."""
    for name, seed in (("train", 0), ("test", 1)):
        documents = annotated(
            invented(seed, 400, invented.names(seed, 2000), invented.names(seed + 2, 2000), telling=0)
        )
        write("jsonl", documents.to_batches(), tmp_path / name, 0)
        write("pubtator", documents.take(np.arange(398)[::-1]).to_batches(), tmp_path / f"{name}-said", 0)
    (tmp_path / "few.toml").write_text('voter.members = ["crfpp"]\nvoter.folds = 1')
    model = ["--model", tmp_path / "model"]
    graphner(
        "train",
        tmp_path / "train",
        *model,
        "--method=voter",
        f"--outside=other={tmp_path}/train-said",
        "--config",
        tmp_path / "few.toml",
    )
    tag = ["tag", tmp_path / "test", *model, "--no-graph", "--out"]
    assert "takes --outside other=PATH" in graphner(*tag, tmp_path / "out", status=2)
    assert "2  no prediction of other" in graphner(*tag, tmp_path / "out", f"--outside=other={tmp_path}/test-said")
    assert graphner("evaluate", tmp_path / "test", tmp_path / "out", "--json")["strict"]["f1"] > 0.97
    graphner(*tag, tmp_path / "again", f"--outside=other={tmp_path}/out")
    assert len(pq.read_table(tmp_path / "again/mentions")) == len(pq.read_table(tmp_path / "out/mentions"))
    with pytest.raises(InputError, match="needs the predictions of other"):
        graphner_spark.load(tmp_path / "model").tag(["We saw BRCA1."])
