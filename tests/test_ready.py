"""The ready models, several models at once, and `tag --text`."""

import io
import json
import re
import subprocess
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import graphner_spark
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.evaluation.scores import Gold
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.model.storage import READY, READY_NAMES
from tests.outputs import rows

SENTENCE = "Treatment with imatinib inhibits Janus kinase 2 (JAK2) in patients with chronic myeloid leukemia."


@pytest.mark.parametrize(
    ("name", "test"),
    [
        ("gene", "bc2gm/test"),
        ("chemical", "chemdner/evaluation.abstracts.txt"),
        ("disease", "bc5cdr/CDR_TestSet.PubTator.txt"),
    ],
)
def test_each_scores_what_its_card_says(data, name, test):
    tagger = graphner_spark.load(name)
    documents = read_corpus([data / test], InputSettings(types=tagger.types)).documents
    stated = re.search(r"\*\*(\d+\.\d+)\*\*", (READY / name / "README.md").read_text())[1]
    assert 100 * Gold(documents).official(tagger.mentions(documents)[0]).score().f1 == pytest.approx(
        float(stated), abs=0.05
    )


@pytest.mark.parametrize("name", READY_NAMES)
def test_each_is_small_and_holds_no_text(name):
    assert sum(path.stat().st_size for path in (READY / name).iterdir()) <= 15e6
    assert {path.stem for path in (READY / name).iterdir()} <= {"README", "model", "weights", "embeddings", "lexicon"}
    assert json.loads((READY / name / "model.json").read_text())["training"]["files"] == []


def test_several_models_find_what_each_does_alone(example):
    texts = [SENTENCE, None, *example["test"]["text"].to_pylist()]
    together = graphner_spark.load(*READY_NAMES).tag(texts)
    for name in READY_NAMES:
        assert (
            together.filter(pc.field("model") == name).to_pylist() == graphner_spark.load(name).tag(texts).to_pylist()
        )
    places = list(zip(together["doc_id"].cast(pa.int64()).to_pylist(), together["start"].to_pylist(), strict=True))
    assert places == sorted(places)


def test_text_is_printed_with_its_mentions_and_without_spark():
    script = (
        "import sys, atexit; atexit.register(lambda: print('pyspark' in sys.modules)); import graphner_spark.__main__"
    )
    lines = subprocess.check_output([sys.executable, "-c", script, "tag", "--text", SENTENCE], text=True).splitlines()
    assert lines[0] == (
        "Treatment with [imatinib](Chemical) inhibits [Janus kinase 2](Gene) ([JAK2](Gene)) in patients with "
        "[chronic myeloid leukemia](Disease)."
    )
    assert (lines[2].split("\t")[:3], lines[-1]) == (["15", "23", "Chemical"], "False")


def test_standard_input(graphner, monkeypatch):
    def piped(data, *options, status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return graphner("tag", "--model", "gene", *options, status=status)

    assert piped("\ufeffWe saw BRCA1 in \x1b[2J é.\r\n".encode(), "-").startswith(
        "We saw [BRCA1](Gene) in  [2J é.\n\n7\t12\t"
    )
    assert "--encoding" in piped("é".encode("cp1252"), status=2)
    assert piped("é".encode("cp1252"), "--encoding", "cp1252").strip() == "é"


def test_labelled_text_gives_a_ready_model_a_graph(spark, graphner, tmp_path):
    command = ["tag", EXAMPLES / "pubmed.xml", "--model", "gene", "--model", "disease", "--out", tmp_path]
    assert "--labelled" in graphner(*command, "--graph", status=2)
    graphner(*command, "--labelled", EXAMPLES / "train.pubtator")
    assert [path.name for path in (tmp_path / "graph").iterdir()] == ["gene"]  # the text marks no disease
    assert {row["model"] for row in rows(tmp_path / "mentions")} == {"gene", "disease"}
    graphner("report", tmp_path)
    assert "Influence of vertices" in (tmp_path / "report.html").read_text()
    assert "--rebuild" in graphner(*command, "--labelled", EXAMPLES / "test.pubtator", status=2)
