"""Training, storing and using a model from Python, with no JVM."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphner_spark
from graphner_spark.errors import InputError
from graphner_spark.graph.settings import PropagationSettings
from graphner_spark.model import storage, tagger
from graphner_spark.model.calibration import Calibration, fit_logistic
from graphner_spark.model.training import Trainer
from graphner_spark.settings import Settings, read_settings

CONF = Path(__file__).parent.parent / "conf"


def train(documents, settings):
    return Trainer(documents, settings).train()


@pytest.fixture(scope="module")
def model(model_folder):
    return graphner_spark.load(model_folder).models[0]


def test_the_table(model):
    table = model.tag(["", "It rose. Janus kinase 2 (JAK2) binds imatinib.", None])
    assert table.schema.names[:9] == ["doc_id", "start", "end", "text", "type", "score", "section", "sentence", "model"]
    assert [(row["text"], row["type"], row["long_form"]) for row in table.to_pylist()] == [
        ("Janus kinase 2", "Gene", None),
        ("JAK2", "Gene", "Janus kinase 2"),
        ("imatinib", "Chemical", None),
    ]
    assert {(row["doc_id"], row["sentence"], row["model"]) for row in table.to_pylist()} == {("1", 1, "example")}


WORDS = st.sampled_from(
    ["BRCA1", "imatinib", "Janus kinase 2", "(JAK2)", "𝛼β", "é", "(", ")", ".", "\n", "and", "TNF-α", ""]
)


@given(st.lists(st.lists(WORDS, max_size=12).map(" ".join), max_size=4))
def test_offsets_hold_and_a_text_gets_the_same_mentions_in_any_batch(model, texts):
    rows = model.tag(texts).to_pylist()
    assert all(
        texts[int(row["doc_id"])][row["start"] : row["end"]] == row["text"] and 0 <= row["score"] <= 1 for row in rows
    )
    assert rows == [row | {"doc_id": str(i)} for i, text in enumerate(texts) for row in model.tag([text]).to_pylist()]


def test_any_sequence_of_texts(model, example, monkeypatch):
    texts = example["test"]["text"].to_pylist()
    expected = model.tag(texts)
    monkeypatch.setattr(tagger, "_BATCH_BYTES", 300)
    for given_as in (
        iter(texts),
        tuple(texts),
        pd.Series(texts),
        np.array(texts),
        pa.chunked_array([texts[:3], texts[3:]]),
    ):
        assert model.tag(given_as) == expected
    assert model.tag([]).schema == expected.schema
    with pytest.raises(TypeError, match="list of texts"):
        model.tag("BRCA1")


@pytest.mark.parametrize(
    "text", ["ACGU" * 300_000, "p53 " * 100_000, ". . RB1", " ", "( " * 100_000, "a b (AB) " * 50_000], ids=len
)
def test_degenerate_texts(model, text):
    assert np.isfinite(model.tag([text])["score"].to_numpy()).all()


def test_loading_needs_no_spark(model_folder):
    script = "import sys, graphner_spark\n"
    script += "print(len(graphner_spark.load(sys.argv[1]).tag(['We saw BRCA1.'])), 'pyspark' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, model_folder], text=True).split() == ["1", "False"]


def test_a_stored_model_is_the_trained_one_and_holds_no_text(example, model, model_folder):
    trained = replace(train(example["train"], Settings()), name="example")
    assert trained.tag(example["test"]["text"]) == model.tag(example["test"]["text"])
    for path in model_folder.iterdir():
        assert path.suffix in (".json", ".npz")
        assert not any("imatinib".encode(encoding) in path.read_bytes() for encoding in ("utf-8", "utf-32-le"))


@pytest.mark.parametrize("name", ["model.json", "weights.npz", "graph.npz"])
def test_a_cut_file_is_named(model_folder, tmp_path, name):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(InputError, match=f"{name}: the file is truncated"):
        storage.read_files(str(folder), storage.MODEL)


@pytest.mark.parametrize(("change", "cause"), [({"format_version": 99}, "newer"), ({"types": ["Gene"]}, "edited")])
def test_another_version_or_an_edit_is_refused(model_folder, tmp_path, change, cause):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()) | change))
    with pytest.raises(InputError, match=cause):
        graphner_spark.load(folder)


@pytest.fixture(scope="module")
def documents_with_repeats(invented):
    """Each name comes once in a telling sentence and once in one that tells nothing."""
    genes, others = invented.names(1, 300), invented.names(2, 300)
    telling = [
        f"We cloned the [{gene}] gene. We visited the {other} clinic. "
        for gene, other in zip(genes, others, strict=True)
    ]
    return [
        f"{start}Then we saw [{gene}] again. Then we saw {other} again."
        for start, gene, other in zip(telling, genes, others, strict=True)
    ]


def test_a_name_found_once_is_weighed_again(annotated, documents_with_repeats):
    model, test = train(annotated(documents_with_repeats[:250]), Settings()), annotated(documents_with_repeats[250:])
    gold = {(row["id"], mention["start"]) for row in test.to_pylist() for mention in row["mentions"]}

    def errors(model):
        return len(gold ^ {(row["doc_id"], row["start"]) for row in model.tag(test["text"]).to_pylist()})

    assert errors(model) <= 5
    assert errors(replace(model, consistency=None)) >= 20


def test_a_short_form_follows_its_long_form(annotated, invented):
    def document(first, second, is_gene):
        long, short = f"{first} {second} {'kinase' if is_gene else 'kingdom'}", f"{first[0]}{second[0]}K".upper()
        long, short = (f"[{long}]", f"[{short}]") if is_gene else (long, short)
        return f"We saw {long} ({short}). Then {short} rose."

    texts = [
        document(*pair, i % 2)
        for i, pair in enumerate(zip(invented.names(1, 440), invented.names(2, 440), strict=True))
    ]
    model, test = train(annotated(texts[:400]), Settings()), annotated(texts[400:])
    found = [row for row in model.tag(test["text"]).to_pylist() if row["text"].isupper()]
    assert sorted(int(row["doc_id"]) for row in found) == sorted([*range(1, 40, 2)] * 2)
    assert all(row["long_form"].endswith("kinase") for row in found)


def test_held_out_documents_are_unseen_by_what_they_judge(annotated, invented, monkeypatch):
    judged = {}

    def choose(model, documents, settings):
        judged.update(model=model, texts=documents["text"])
        return SimpleNamespace(choose=lambda: (model, {}))

    monkeypatch.setattr("graphner_spark.model.training.HeldOut", choose)
    documents = annotated([f"We cloned [{name}] today." for name in invented.names(1, 600)] * 2)
    final, held = train(documents, Settings()), len(judged["texts"])
    assert 200 < held < 400
    assert len(judged["model"].labelled.path) == 5 * (1200 - held)
    assert len(final.labelled.path) == 5 * 1200
    words = graphner_spark.text.tokenise(judged["texts"]).words.lower
    assert np.isin(words, judged["model"].labelled.text.lower).sum() == 5  # the boundary and the frame, but no name


def test_a_graph_that_does_not_help_is_switched_off_unless_asked_for(annotated, invented):
    documents = annotated(invented(0, 1200, invented.names(1, 300), invented.names(2, 300)))
    assert train(documents, Settings()).propagation.is_off
    assert train(documents, Settings(propagation=PropagationSettings(alpha=0.5))).propagation.alpha == 0.5


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    odds = random.normal(0, 4, 20_000)
    truth, stated = 1 / (1 + np.exp(-(odds / 2 - 1))), 1 / (1 + np.exp(-odds))
    calibration = Calibration(fit_logistic(random.random(len(odds)) < truth, (0.0, 1.0), stated))
    assert np.abs(calibration(stated) - truth).max() < 0.03


def test_the_commented_defaults_are_the_defaults_and_complete():
    assert read_settings(CONF / "default.toml").model_dump() == Settings().model_dump()
    text = (CONF / "default.toml").read_text()
    tables = [Settings().model_dump()]
    for table in tables:
        tables += [value for value in table.values() if isinstance(value, dict)]
        assert all(f"{name} = " in text for name, value in table.items() if not isinstance(value, dict))
    assert "bilstm" in read_settings(CONF / "voter-neural.toml").voter.members
    assert read_settings(CONF / "paper.toml").graph.vertices == "all"
