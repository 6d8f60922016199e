"""The same `tag` command, run again as its input changes."""

import json
import random
import shutil

import pyarrow.parquet as pq
import pytest

import graphner_spark
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.cli.options import Common
from graphner_spark.formats import InputSettings, discover
from graphner_spark.updates import baselines, sizes
from tests.outputs import jsonl, pubmed, rows, snapshot

pytestmark = pytest.mark.usefixtures("spark")
TEXTS = [f"{gene} binds {other} in cells." for gene in ("BRCA1", "KRAS", "MDM2", "EGFR") for other in ("p53", "it")]


@pytest.fixture
def tag(graphner, model_folder, tmp_path, monkeypatch, request):
    """Small as they are, runs that build no graph use threads, unless the test asks for Spark."""
    monkeypatch.setattr(Common, "asks_for_spark", lambda *_: getattr(request, "param", "") == "spark")
    (tmp_path / "in").mkdir()

    def run(*options, out="out", status=0):
        return graphner(
            "tag", tmp_path / "in", "--model", model_folder, "--out", tmp_path / out, *options, status=status
        )

    return run


def run_of(out):
    return json.loads((out / "run.json").read_text())


def ids(out):
    return [row["id"] for row in rows(out / "documents")]


@pytest.mark.parametrize("tag", ["threads", "spark"], indirect=True)
def test_any_history_ends_as_a_fresh_run_does(tag, model_folder, tmp_path, monkeypatch):
    dice, mirror, tagger, out = random.Random(1), {}, graphner_spark.load(model_folder), tmp_path / "out"
    for step, number in enumerate([1, 2, 5, 3, 2, 5, -3, 4, 1, -5]):  # gaps are filled, and files replaced and removed
        path = tmp_path / f"in/pubmed26n{abs(number):04}.xml.gz"
        if number < 0:
            path.unlink()
            del mirror[-number]
        else:
            records = [(pmid, "A title.", dice.choice(TEXTS[:3])) for pmid in dice.sample(range(20), 9)]
            mirror[number] = records, dice.sample(range(20), 2)
            pubmed(path, *records, deleted=mirror[number][1])
        monkeypatch.setattr("graphner_spark.updates.tagging.bucket_count", lambda *_, n=1 + 2 * (step // 3): n)
        tag("--no-graph", "--prune", "--to", "brat", "--to", "pubtator")
        texts = {}
        for _, (records, deleted) in sorted(mirror.items()):
            texts |= {str(pmid): f"{title}\n{abstract}" for pmid, title, abstract in records}
            texts = {pmid: text for pmid, text in texts.items() if int(pmid) not in deleted}
        assert ids(out) == sorted(texts)
        assert {path.stem: path.read_text() for path in out.glob("brat/*.txt")} == texts
        expected = [
            (pmid, row["start"], row["score"])
            for pmid in sorted(texts)
            for row in tagger.tag([texts[pmid]]).to_pylist()
        ]
        assert [(row["doc_id"], row["start"], row["score"]) for row in rows(out / "mentions")] == expected
    assert len(list(out.glob("mentions/*"))) == 7
    tag("--no-graph", "--to", "brat", "--to", "pubtator", out="fresh")
    assert run_of(out)["counts"] == run_of(tmp_path / "fresh")["counts"]
    for part in ("documents", "mentions"):
        assert rows(out / part) == rows(tmp_path / "fresh" / part)
    exported = [
        sorted(line for path in folder.glob("pubtator/*") for line in path.read_text().split("\n"))
        for folder in (out, tmp_path / "fresh")
    ]
    assert exported[0] == exported[1]


def test_only_what_is_new_is_read_and_only_what_changed_is_tagged(tag, tmp_path):
    out, first = tmp_path / "out", tmp_path / "in/pubmed26n0001.xml.gz"
    pubmed(first, *((pmid, "T.", TEXTS[pmid]) for pmid in range(4)))
    tag("--no-graph", "--with-text")
    before = snapshot(out)
    assert "up to date" in tag("--no-graph", "--with-text")
    assert snapshot(out) == before

    pubmed(
        tmp_path / "in/pubmed26n0003.xml.gz", (0, "T.", TEXTS[0]), (1, "T.", TEXTS[7]), (9, "T.", TEXTS[0]), deleted=[2]
    )
    assert "In this update" in tag("--no-graph", "--with-text")
    changes = {f"documents {what}": 1 for what in ("added", "revised", "unchanged", "removed")}
    assert (run_of(out)["update"], run_of(out)["gaps"]) == ({"files read": 1, **changes}, ["26n0002"])
    assert [row["text"] for row in rows(out / "documents")] == [f"T.\n{TEXTS[n]}" for n in (0, 7, 3, 0)]
    for other in (["--no-graph"], ["--with-text"], ["--no-graph", "--with-text", "--to", "tsv"]):
        assert "--rebuild" in tag(*other, status=2)


def test_input_that_vanished_deletes_nothing(tag, graphner, model_folder, tmp_path):
    (tmp_path / "more").mkdir()
    for number, name in enumerate(["in/a.txt", "in/b.txt", "more/c.txt"]):
        (tmp_path / name).write_text(TEXTS[number])
    tag(tmp_path / "more", "--no-graph")
    before = snapshot(tmp_path / "out")
    (tmp_path / "more/c.txt").unlink()
    assert "more/: it is empty" in tag(tmp_path / "more", "--no-graph", "--prune", status=2)
    (tmp_path / "more").rmdir()
    assert "no such file" in tag(tmp_path / "more", "--no-graph", "--prune", status=2)
    assert "c.txt: the output was made from this file" in tag("--no-graph", status=2)
    assert snapshot(tmp_path / "out") == before
    tag("--no-graph", "--prune")
    assert ids(tmp_path / "out") == ["a", "b"]
    next((tmp_path / "out/mentions").iterdir()).unlink()
    assert "is missing" in tag("--no-graph", status=2)


@pytest.mark.parametrize("old_files_stay", [True, False])
def test_a_new_baseline_replaces_everything(tag, tmp_path, old_files_stay):
    pubmed(tmp_path / "in/pubmed26n0001.xml.gz", (1, "T.", TEXTS[0]), (2, "T.", TEXTS[1]))
    tag("--no-graph")
    if not old_files_stay:
        (tmp_path / "in/pubmed26n0001.xml.gz").unlink()
    pubmed(tmp_path / "in/pubmed27n0001.xml.gz", (1, "T.", TEXTS[0]), (3, "T.", TEXTS[2]))
    assert ("replaced by a newer baseline" in tag("--no-graph")) == old_files_stay
    assert ids(tmp_path / "out") == ["1", "3"]
    assert run_of(tmp_path / "out")["update"]["documents unchanged"] == 1


def test_half_a_baseline_replaces_nothing():
    def year(year, first, last, folder="baseline"):
        return {f"/{folder}/pubmed{year}n{number:04}.xml.gz" for number in range(first, last + 1)}

    old = year(26, 1, 1300) | year(26, 1301, 1700, "updatefiles")
    for half in (year(27, 1, 1299), year(27, 2, 1340), year(27, 1, 600) | year(27, 602, 1340)):
        assert not baselines.retired(old | half, old)
    assert baselines.retired(year(27, 1, 1340) | year(27, 1345, 1345, "updatefiles"), old) == old
    assert baselines.retired(year(26, 1, 1700) | year(27, 1, 1340), ()) == year(26, 1, 1700)
    assert baselines.gaps(year(26, 5, 6) | year(26, 8, 8) | year(26, 12, 12)) == ["26n0007", "26n0009 to 26n0011"]


def test_a_reject_that_is_mended_vanishes(tag, tmp_path):
    jsonl(tmp_path / "in/b.jsonl", TEXTS)
    tag("--no-graph")
    (tmp_path / "in/a.jsonl").write_text('{"id": "1", "text": "Another text."}')
    tag("--no-graph")
    assert [(row["id"], row["place"]) for row in rows(tmp_path / "out/rejected")] == [("1", "line 2")]
    (tmp_path / "in/a.jsonl").write_text('{"id": "new", "text": "Another text."}')
    tag("--no-graph")
    tag("--no-graph", out="fresh")
    assert not (tmp_path / "out/rejected").exists()
    assert rows(tmp_path / "out/mentions") == rows(tmp_path / "fresh/mentions")


@pytest.mark.parametrize("tag", ["threads", "spark"], indirect=True)
def test_new_text_joins_the_stored_graph_and_rebuild_redoes_it(tag, graphner, tmp_path):
    out, documents = tmp_path / "out", (EXAMPLES / "test.pubtator").read_text().split("\n\n")
    (tmp_path / "in/a.pubtator").write_text("\n\n".join(documents[:3]))
    tag()
    graph, mentions = snapshot(out / "graph"), rows(out / "mentions")
    (tmp_path / "in/b.pubtator").write_text("\n\n".join(documents[3:]))
    tag()
    assert snapshot(out / "graph") == graph
    assert rows(out / "mentions")[: len(mentions)] == mentions
    assert graphner("evaluate", EXAMPLES / "test.pubtator", out, "--json")["strict"]["f1"] > 0.8
    tag("--no-graph", out="plain")
    assert rows(out / "mentions")[len(mentions) :] != rows(tmp_path / "plain/mentions")[len(mentions) :]
    tag("--rebuild")
    tag(out="fresh")
    assert rows(out / "mentions") == rows(tmp_path / "fresh/mentions")
    assert run_of(out)["graph"]["vertices"] == pq.read_table(out / "graph/example/vertices").num_rows


def test_a_dry_run_writes_nothing_and_counts_only_what_is_new(tag, tmp_path):
    def expected(*options):
        lines = (line.split(maxsplit=1) for line in tag("--dry-run", *options).splitlines()[1:])
        return {what: float(number.replace(",", "")) for number, what in lines}

    shutil.copy(EXAMPLES / "test.pubtator", tmp_path / "in")
    estimate = expected()
    assert not (tmp_path / "out").exists()
    tag()
    run = run_of(tmp_path / "out")
    assert (estimate["tokens"], estimate["vertices"]) == (run["counts"]["tokens"], run["graph"]["vertices"])
    assert estimate["shuffle bytes"] > 0 == expected()["tokens"]


def test_a_dry_run_scales_the_start_of_a_large_file(graphner, model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("graphner_spark.formats.reading.BATCH_BYTES", 1 << 20)
    path = jsonl(tmp_path / "in.jsonl", ["We saw BRCA1 in cells. " * 50] * 40_000)
    printed = graphner("tag", path, "--model", model_folder, "--no-graph", "--dry-run")
    [tokens] = (line.split()[0] for line in printed.splitlines() if line.endswith("tokens"))
    assert int(tokens.replace(",", "")) == pytest.approx(6 * 50 * 40_000, rel=0.25)


def test_buckets_follow_the_text_and_not_how_well_it_is_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "SMALL_BYTES", 0)
    monkeypatch.setattr(sizes, "_BUCKET_BYTES", 4 << 20)
    pubmed(tmp_path / "a.xml.gz", *((pmid, "T.", f"KRAS {pmid}. " * 100) for pmid in range(6000)))
    assert sizes.bucket_count(discover([tmp_path], InputSettings()).sources, 1, InputSettings()) == 2


def test_inputs_models_and_outputs_on_a_viewfs_mount(spark, graphner, model_folder, tmp_path):
    spark.conf.set("fs.viewfs.mounttable.tests.link./data", tmp_path.as_uri())
    (tmp_path / "in").mkdir()
    shutil.copy(EXAMPLES / "test.pubtator", tmp_path / "in/a b.pubtator")
    graphner("train", EXAMPLES / "train.pubtator", "--model", "viewfs://tests/data/example")
    for number in (1, 2):
        pubmed(tmp_path / f"in/pubmed26n000{number}.xml.gz", (1, "T.", TEXTS[number]))
        for root, out in (("viewfs://tests/data", "out"), (tmp_path, "local")):
            graphner("tag", f"{root}/in", "--model", f"{root}/example", "--out", f"{root}/{out}", "--to", "pubtator")
        assert rows(tmp_path / "out/mentions") == rows(tmp_path / "local/mentions")
    assert rows(tmp_path / "out/documents")[0]["source"] == "viewfs://tests/data/in/pubmed26n0002.xml.gz"
    assert graphner("evaluate", EXAMPLES / "test.pubtator", "viewfs://tests/data/out", "--json")["strict"]["f1"] > 0.8
    assert "no such file" in graphner(
        "tag", "viewfs://tests/data/none", "--model", model_folder, "--out", "x", status=2
    )
