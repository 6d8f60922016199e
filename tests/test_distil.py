"""`graphner distil`."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import graphner_spark
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.crf.examples import examples_of
from graphner_spark.crf.features.banner import banner
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.crf.training import fit
from graphner_spark.embeddings.keys import keys_of
from graphner_spark.embeddings.table import build
from graphner_spark.model import storage
from graphner_spark.model.shrinking import shrunk
from graphner_spark.model.training import Trainer
from graphner_spark.settings import Settings
from graphner_spark.text import tokenise
from tests.outputs import jsonl


def write(path, documents):
    path.write_text("".join(json.dumps(row) + "\n" for row in documents.select(["id", "text", "mentions"]).to_pylist()))
    return path


def test_a_weight_of_two_is_the_same_as_two_copies(example):
    documents, types, settings = example["train"], ("Chemical", "Gene"), CrfSettings(tolerance=1e-7)
    weights = np.where(np.arange(len(documents)) < 10, 2.0, 1.0)
    weighted, copied = (
        fit(examples_of(rows, types), types, [banner], settings)
        for rows in (documents.append_column("weight", [weights]), pa.concat_tables([documents, documents[:10]]))
    )
    tokens = tokenise(example["test"]["text"])
    np.testing.assert_allclose(weighted.scores(tokens), copied.scores(tokens), atol=0.05)


@pytest.mark.parametrize("teacher", ["knows the names", "itself"])
def test_the_student_learns_names_that_are_not_in_the_gold(spark, graphner, annotated, invented, tmp_path, teacher):
    names = invented.names(0, 160)
    old, new = (names[:40], names[40:80]), (names[80:120], names[120:])
    gold = write(tmp_path / "gold.jsonl", annotated(invented(1, 600, *old, telling=0.5)))
    # Only a teacher that knows the new names can label them where the context says nothing; any can where it tells.
    unlabelled = annotated(invented(2, 1500, *new, telling=teacher == "itself"))["text"].to_pylist()
    unlabelled += annotated(invented(4, 400, *new, telling=0))["text"].to_pylist() if teacher != "itself" else []
    test = annotated(invented(3, 300, *new, telling=0))
    (tmp_path / "vectors.txt").write_text("a 1 0\nb 1 1\nc 0 1\n")  # of no help
    (tmp_path / "few.toml").write_text("graph.max_vertices = 50\ndistil.weight = 1")
    command = [
        "distil",
        gold,
        "--unlabelled",
        jsonl(tmp_path / "text.jsonl", unlabelled),
        "--model",
        tmp_path / "student",
    ]
    command += ["--vectors", tmp_path / "vectors.txt", "--config", tmp_path / "few.toml", "--no-graph"]
    if teacher == "itself":
        command += ["--rounds", 2]
    else:
        wise = write(tmp_path / "wise.jsonl", annotated(invented(5, 1000, *new, telling=0.5)))
        graphner("train", wise, "--model", tmp_path / "teacher")
        command += ["--teacher", tmp_path / "teacher"]
    assert "model-labelled documents" in graphner(*command)
    graphner("train", gold, "--model", tmp_path / "plain")

    def accuracy(model):
        found = set(graphner_spark.load(tmp_path / model).tag(test["text"])["doc_id"].to_pylist())
        return np.mean([bool(row["mentions"]) == (row["id"] in found) for row in test.to_pylist()])

    assert accuracy("student") > accuracy("plain") + 0.2
    assert sorted(path.name for path in (tmp_path / "student").iterdir()) == [
        "embeddings.npz",
        "model.json",
        "weights.npz",
    ]


def test_a_shrunk_model_fits_and_scores_as_before(example):
    words = tokenise(example["train"]["text"]).words
    vectors = build(keys_of(words)[:, 1:], np.random.default_rng(0).normal(size=(len(words) - 1, 100)), (5,), 0)
    model, tokens = Trainer(example["train"], Settings(), [vectors]).train(), tokenise(example["test"]["text"])

    def size(model):
        return sum(map(len, storage.model_files(replace(model, labelled=None)).values()))

    whole = storage.open_model(storage.model_files(shrunk(model, 100)), "")
    assert size(whole) < 0.6 * size(model)
    np.testing.assert_allclose(whole.base.scores(tokens), model.base.scores(tokens), atol=0.05)
    small = shrunk(model, size(whole) / 2e6)
    assert 0.49 * size(whole) < size(small) <= size(whole) / 2
    assert np.mean(small.read(tokens)[1] == model.read(tokens)[1]) > 0.95
    with pytest.raises(graphner_spark.InputError, match="alone take"):
        shrunk(model, 0.001)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--unlabelled"),
        ("--unlabelled TEST --method voter", "--teacher"),
        ("--unlabelled TEST --teacher gene", "no Chemical"),
    ],
)
def test_bad_usage(graphner, tmp_path, options, message):
    options = [EXAMPLES / "test.pubtator" if word == "TEST" else word for word in options.split()]
    assert message in graphner("distil", EXAMPLES / "train.pubtator", "--model", tmp_path / "m", *options, status=2)
