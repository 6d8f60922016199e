"""`graphner report`, and the error analysis behind it."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
from lxml import html

from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.evaluation import errors
from graphner_spark.evaluation.scores import Gold, distinct
from tests.outputs import jsonl

TEST = EXAMPLES / "test.pubtator"


def test_kinds_of_error_and_shared_false_positives_equal_brute_force(annotated):
    random = np.random.default_rng(0)
    gold = Gold(annotated(["".join(random.choice(["[ab] ", "{cd} ", "efg "], 8)) for _ in range(30)]))
    truth = [tuple(row.values()) for row in gold.mentions.to_pylist()]

    def system():
        start = random.integers(0, 25, 150)
        columns = {
            "doc_id": random.integers(0, 30, 150).astype(str),
            "start": start,
            "end": start + random.integers(1, 4, 150),
        }
        return distinct(pa.table(columns | {"type": random.choice(["Gene", "Chemical"], 150)}))

    def overlapping(span, others):
        return [other for other in others if other[0] == span[0] and other[1] < span[2] and span[1] < other[2]]

    systems = {"a": system(), "b": system()}
    a, b = ({tuple(row.values()) for row in table.to_pylist()} for table in systems.values())
    expected = {(*span, "missed") for span in truth if not overlapping(span, a)}
    for span in a - set(truth):
        types = {other[3] for other in overlapping(span, truth)}
        expected.add((*span, "boundary" if span[3] in types else "type" if types else "spurious"))
    assert {tuple(row.values()) for row in errors.errors(gold, systems["a"]).to_pylist()} == expected
    assert {kind for *_, kind in expected} == set(errors.KINDS)
    sets = {("a",): a - b, ("b",): b - a, ("a", "b"): a & b}
    assert dict(errors.shared_false_positives(gold, systems)) == {
        key: len(spans - set(truth)) for key, spans in sets.items()
    }


def test_with_gold_and_the_graph(spark, graphner, model_folder, tmp_path):
    swapped = (EXAMPLES / "train.pubtator").read_text().replace("\tGene", "\tChemical")  # so that the graph objects
    (tmp_path / "swapped.pubtator").write_text(swapped)
    graphner(
        "tag", TEST, "--model", model_folder, "--out", tmp_path / "out", "--labelled", tmp_path / "swapped.pubtator"
    )
    graphner("report", tmp_path / "out", "--gold", TEST, "--against", TEST)
    page = html.parse(tmp_path / "out/report.html").getroot()
    assert [heading.get("id") for heading in page.iter("h2")] == ["names", "accuracy", "passages", "graph", "run"]
    rows = {row[0].text: row[3].text for row in page.xpath("//h3[starts-with(., 'Scores, in')]/../table[1]/tr")}
    assert float(rows["this run, strict"]) == pytest.approx(
        100 * graphner("evaluate", TEST, tmp_path / "out", "--json")["strict"]["f1"], abs=0.01
    )
    assert (rows["test.pubtator, strict"], "without the graph, strict" in rows) == ("100.00", True)
    changes = page.find_class("change")
    assert changes
    for change in changes:
        before, after = ([(mark.text, mark.get("class")) for mark in side.iter("mark")] for side in change[0].iter("p"))
        assert before != after
    assert page.xpath("//th[. = 'Neighbour']/../../../tr/td/b")
    assert "not in the sampled text" not in page.text_content()


def test_text_stays_text_and_nothing_is_fetched(spark, graphner, model_folder, tmp_path):
    nasty, out = '<script>alert(1)</script> We saw BRCA1 & <img src="x">.', tmp_path / "<b>out"
    shutil.copytree(model_folder, tmp_path / '<i>"m')
    (tmp_path / "in.jsonl").write_text(json.dumps({"id": "</div><iframe>", "text": nasty}))
    graphner("tag", tmp_path / "in.jsonl", "--model", tmp_path / '<i>"m', "--out", out)
    graphner("report", out)
    page = html.parse(out / "report.html").getroot()
    assert not page.xpath("//script | //img | //iframe | //link | //*[@src] | //h1/b")
    assert page.find_class("passage")[0].text_content().strip() == nasty
    (tmp_path / "in.jsonl").unlink()
    shutil.rmtree(tmp_path / '<i>"m')
    graphner("report", out)
    assert "have moved or changed" in (out / "report.html").read_text()


def test_an_empty_result_and_bad_usage(spark, graphner, model_folder, tmp_path):
    out = tmp_path / "out"
    graphner("tag", jsonl(tmp_path / "in.jsonl", [""]), "--model", model_folder, "--out", out, "--with-text")
    graphner("report", out, "--out", tmp_path / "new/page.html")
    assert "No document has a mention" in (tmp_path / "new/page.html").read_text()
    assert "not a report" in graphner("report", out, "--out", tmp_path / "in.jsonl", status=2)
    assert "not an output" in graphner("report", tmp_path, status=2)
    assert "--gold" in graphner("report", out, "--against", TEST, status=2)
