"""Real corpora, from GRAPHNER_DATA."""

import duckdb
import pytest

pytestmark = pytest.mark.usefixtures("spark")


def test_the_graph_gains_on_bc2gm(data, graphner, tmp_path):
    test, scores = data / "bc2gm/test", {}
    graphner("train", data / "bc2gm/train", "--model", tmp_path / "model")
    for option in ("--no-graph", "--graph"):
        graphner("tag", test, "--model", tmp_path / "model", "--out", tmp_path / option, option)
        scores[option] = graphner("evaluate", test, tmp_path / option, "--json")["official"]["f1"]
    assert 0.86 < scores["--no-graph"] < scores["--graph"] - 0.003


def test_every_offset_holds_in_pubmed(data, graphner, model_folder, tmp_path):
    graphner("tag", data / "pubmed", "--model", model_folder, "--out", tmp_path, "--no-graph", "--with-text")
    right, total = duckdb.sql(
        f"""select count_if(substring(d.text, m.start + 1, m."end" - m.start) = m.text), count(*)
        from '{tmp_path}/mentions/*.parquet' m left join '{tmp_path}/documents/*.parquet' d on doc_id = id"""
    ).fetchall()[0]
    assert right == total > 50_000
