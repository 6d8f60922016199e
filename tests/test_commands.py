"""The commands, run in this process on one Spark session."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

import graphner_spark
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.spark.frames import Shared, map_batches
from tests.outputs import jsonl, pubmed, rows, snapshot

pytestmark = pytest.mark.usefixtures("spark")
TEST = EXAMPLES / "test.pubtator"


def test_demo(graphner, tmp_path):
    printed = graphner("demo", "--out", tmp_path / "a [b] *c")
    assert "model-labelled" in printed
    assert graphner("evaluate", TEST, tmp_path / "a [b] *c/tagged", "--json")["strict"]["f1"] > 0.8
    graph = json.loads((tmp_path / "a [b] *c/graph/run.json").read_text())["graph"]
    assert graph["edges"] == 10 * graph["vertices"] == len(rows(tmp_path / "a [b] *c/graph/edges"))
    assert 0.5 < graph["labelled share"] < 1 == graph["estimated recall"]


def test_no_graph_equals_python(spark, graphner, model_folder, example, tmp_path):
    texts = [*example["test"]["text"].to_pylist(), ". . RB1", "", " ", None, "𝛼β and BRCA1"]
    out = tmp_path / "out"
    graphner(
        "tag", jsonl(tmp_path / "in.jsonl", texts), "--model", model_folder, "--out", out, "--no-graph", "--with-text"
    )
    expected = graphner_spark.load(model_folder).tag(texts)
    assert pq.read_table(out / "mentions").to_pylist() == expected.to_pylist()
    assert [row["text"] for row in pq.read_table(out / "documents").to_pylist()] == [text or "" for text in texts]
    run = json.loads((out / "run.json").read_text())
    assert (run["state"], run["counts"]["documents"], run["counts"]["mentions"]) == (
        "complete",
        len(texts),
        len(expected),
    )
    assert run["counts"]["empty text"] >= 2
    assert sorted(path.name for path in out.iterdir()) == ["_ledger", "documents", "mentions", "run.json"]
    documents = spark.read.parquet(str(out / "documents")).select(
        F.col("id").alias("doc_id"), F.col("text").alias("whole")
    )
    both = spark.read.parquet(str(out / "mentions")).join(documents, "doc_id")
    assert both.where("substring(whole, start + 1, end - start) = text").count() == len(expected)


def test_the_graph_gives_the_same_mentions_whatever_the_partitioning(graphner, model_folder, tmp_path, monkeypatch):
    (tmp_path / "split").mkdir()
    for number, document in enumerate(reversed(TEST.read_text().split("\n\n"))):
        (tmp_path / f"split/{number}.pubtator").write_text(document)
    for name, blocks in (("one", 1_000_000), ("many", 1000)):
        (tmp_path / f"{name}.toml").write_text(
            f'[graph]\nsearch = "lsh"\nmax_vertices = 10\ntables = 4\nrefinements = 0\nblock_vertices = {blocks}'
        )
    graphner("tag", TEST, "--model", model_folder, "--out", tmp_path / "one", "--config", tmp_path / "one.toml")
    monkeypatch.setattr("graphner_spark.updates.tagging.bucket_count", lambda *_: 3)
    graphner(
        "tag",
        tmp_path / "split",
        "--model",
        model_folder,
        "--out",
        tmp_path / "many",
        "--config",
        tmp_path / "many.toml",
    )
    assert rows(tmp_path / "one/mentions") == rows(tmp_path / "many/mentions")
    assert {row["section"] for row in rows(tmp_path / "one/mentions")} == {"title", "abstract"}
    assert "Isocitrate dehydrogenase 1" in {row["long_form"] for row in rows(tmp_path / "one/mentions")}


def test_the_lone_sentence_zq_gets_the_crfs_answer(graphner, model_folder, tmp_path):
    graphner("tag", jsonl(tmp_path / "in.jsonl", ["Zq"]), "--model", model_folder, "--out", tmp_path / "out")
    assert rows(tmp_path / "out/mentions") == graphner_spark.load(model_folder).tag(["Zq"]).to_pylist()


def test_an_empty_result_is_still_a_data_set(spark, graphner, model_folder, tmp_path):
    graphner("tag", jsonl(tmp_path / "in.jsonl", [""]), "--model", model_folder, "--out", tmp_path / "out")
    folder = tmp_path / "out/mentions"
    assert pq.read_table(folder).schema.names[:6] == ["doc_id", "start", "end", "text", "type", "score"]
    assert duckdb.sql(f"select count(*) from '{folder}/*.parquet'").fetchall() == [(0,)]
    assert spark.read.parquet(str(folder)).count() == 0


def test_pubmeds_rules_and_a_failure_that_leaves_the_output_whole(graphner, model_folder, tmp_path):
    out = tmp_path / "out"
    pubmed(tmp_path / "pubmed26n0001.xml.gz", (7, "Old.", "BRCA1 binds."), (8, "Gone.", "KRAS binds."))
    pubmed(tmp_path / "pubmed26n0003.xml.gz", (7, "On <i>p53</i>.", "MDM2 binds."), deleted=[8])
    command = ["tag", tmp_path, "--model", model_folder, "--out", out, "--no-graph"]
    graphner(*command)
    assert [row["id"] for row in rows(out / "documents")] == ["7"]
    assert ("7", 8, 12, "MDM2") in [tuple(row.values())[:4] for row in rows(out / "mentions")]
    before = snapshot(out)
    (tmp_path / "pubmed26n0002.xml.gz").write_bytes((tmp_path / "pubmed26n0001.xml.gz").read_bytes()[:-20])
    assert "pubmed26n0002.xml.gz" in graphner(*command, status=2)
    assert snapshot(out) == before
    (tmp_path / "pubmed26n0002.xml.gz").unlink()
    assert "up to date" in graphner(*command)
    assert "part of the output" in graphner(*command, "--rebuild")
    assert "--rebuild" in graphner(*command[:-1], status=2)


def test_rejects_are_set_aside_up_to_a_share(graphner, model_folder, tmp_path):
    path, out = jsonl(tmp_path / "in.jsonl", ["We saw BRCA1."] * 50), tmp_path / "out"
    path.write_text(
        path.read_text() + '{"id": "3", "text": "Another text."}\n{broken\n{"id": "4", "text": "We saw BRCA1."}\n'
    )
    command = ["tag", path, "--model", model_folder, "--out", out, "--no-graph"]
    graphner(*command)
    rejected = rows(out / "rejected")
    assert [(row["file"], row["place"]) for row in rejected] == [(str(path), "line 51"), (str(path), "line 52")]
    assert "different text" in rejected[0]["reason"]
    counts = json.loads((out / "run.json").read_text())["counts"]
    assert (counts["documents"], counts["rejected"], counts["duplicate"]) == (50, 2, 1)
    path.write_text(path.read_text() + "{broken\n" * 5)
    assert "in.jsonl: 7 of 58 records were rejected" in graphner(*command, status=2)
    assert rows(out / "rejected") == rejected


def test_other_formats_score_as_the_parquet_does(graphner, model_folder, tmp_path):
    out, formats = tmp_path / "out", ["pubtator", "bioc-xml", "brat", "conll", "jsonl"]
    graphner(
        "tag",
        TEST,
        "--model",
        model_folder,
        "--out",
        out,
        "--no-graph",
        "--with-text",
        *(f"--to={name}" for name in formats),
    )
    expected = graphner("evaluate", TEST, out, "--json")
    graphner("convert", out, "--to", "bioc-json", "--out", tmp_path / "converted")
    for folder in (*(out / name for name in formats), tmp_path / "converted"):
        assert graphner("evaluate", TEST, folder, "--json") == expected
    assert graphner("evaluate", TEST, out, "--json", "--types", "Gene")["strict"] == expected["by_type"]["Gene"]
    merged = graphner("evaluate", TEST, out, "--json", "--rename-type", "Gene=X", "--rename-type", "Chemical=X")
    assert list(merged["by_type"]) == ["X"]
    assert "share no document" in graphner("evaluate", EXAMPLES / "train.pubtator", out, status=2)


def test_convert_keeps_the_gold(graphner, tmp_path):
    graphner("convert", TEST, "--to", "brat", "--out", tmp_path / "out")
    assert graphner("evaluate", tmp_path / "out/brat", TEST, "--json")["strict"]["f1"] == 1


def test_a_shared_value_is_opened_once_a_worker(spark):
    shared = Shared(spark, None, lambda _: f"{os.getpid()} {os.urandom(8).hex()}")
    frame = map_batches(
        spark.range(1000, numPartitions=20),
        lambda batches: [pa.table({"opened": [shared.get()]}) for _ in batches],
        pa.schema([("opened", pa.string())]),
    )
    openings = {row.opened for row in frame.collect()}
    assert len(openings) == len({opening.split()[0] for opening in openings}) < 20


def test_spark_submit_and_its_settings_win(model_folder, tmp_path):
    scripts = Path(sys.executable).parent
    job = [
        Path(__file__).parent.parent / "jobs/tag.py",
        TEST,
        "--model",
        model_folder,
        "--out",
        tmp_path / "out",
        "--no-graph",
    ]
    submit = [scripts / "spark-submit", "--master", "local[1]"]
    environment = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run([*submit, *job, "--master", "nonsense"], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert json.loads((tmp_path / "out/run.json").read_text())["master"] == "local[1]"
