import csv
import json
from pathlib import Path

import pyarrow as pa
import pytest
from bioc import biocjson, biocxml, brat, pubtator, validate
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from graphner_spark.errors import InputError
from graphner_spark.formats import RECORDS, WRITERS, InputSettings, conll_writer, read_predictions, write

from .samples import ANNOTATED, MENTIONS, SPANS, TEXTS, records, save, surfaces

EXACT = ("bioc-json", "bioc-xml", "brat", "jsonl", "tsv")


def table_of(*documents):
    rows = [
        {"kind": "document", "id": id, "text": text, "mentions": [(*span, "Gene", 0.5) for span in spans]}
        for id, text, spans in documents
    ]
    return pa.Table.from_pylist(rows, RECORDS)


def written(format, table, folder):
    counts = write(format, table.to_batches(), str(folder), 3)
    return counts, records(folder).to_pylist()


CORPUS = table_of(*zip("12", TEXTS, SPANS, strict=True))


def test_the_writers():
    assert set(WRITERS) == {"pubtator", "bioc-xml", "bioc-json", "brat", "conll", "bc2gm", "chemdner", "jsonl", "tsv"}
    with pytest.raises(InputError, match="no format 'pubmed'"):
        write("pubmed", [], "unused", 0)


@st.composite
def corpora(draw):
    """Texts with awkward characters, and mentions that start and end on a visible one within a line."""
    documents = []
    for id in draw(
        st.lists(
            st.text("aB1 |%4,;./\t\n=_é\"'", min_size=1).map(str.strip).filter(bool), max_size=3, unique_by=str.lower
        )
    ):
        text, spans = "", []
        for gap, mention in draw(st.lists(st.tuples(GAPS, NAMES), max_size=4)):
            text += gap + mention
            spans.append((len(text) - len(mention), len(text)))
        documents.append((id, text + draw(GAPS), spans))
    return table_of(*documents)


GAPS = st.text("ab. \t\n\r\u00a0\u2028\u00ad𝛼<&\"'=|#")
NAMES = st.text("aB1-  \tα𝛼<&\"'=|#").map(str.strip).filter(bool)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(corpora().filter(len))
def test_a_round_trip_keeps_ids_text_and_spans(tmp_path_factory, format, table):
    folder = tmp_path_factory.mktemp("out")
    _, rows = written(format, table, folder)
    before, after = ({row["id"]: row for row in some} for some in (table.to_pylist(), rows))
    assert sorted(after) == sorted(before)
    for id, row in before.items():
        if format in EXACT:
            assert after[id]["text"] == row["text"]
        if format != "conll":
            assert [span["start"] for span in after[id]["mentions"]] == [span["start"] for span in row["mentions"]]
    predicted = read_predictions([str(folder)], table, InputSettings()).mentions.to_pylist()
    expected = [(id, span["start"], span["end"], "Gene") for id, row in before.items() for span in row["mentions"]]
    assert sorted(tuple(row.values()) for row in predicted) == sorted(expected)


@pytest.mark.parametrize("format", WRITERS)
def test_a_retry_overwrites_and_an_empty_part_is_harmless(format, tmp_path):
    write(format, table_of(("1", "An earlier, longer attempt. " * 9, [(0, 2)])).to_batches(), str(tmp_path), 3)
    write(format, [], str(tmp_path), 0)
    write(format, [pa.RecordBatch.from_pylist([], RECORDS)], str(tmp_path), 1)
    _, rows = written(format, CORPUS, tmp_path)
    assert [["".join(name.split()) for name in surfaces(row)] for row in rows] == MENTIONS


@pytest.mark.parametrize(("format", "library"), [("bioc-xml", biocxml), ("bioc-json", biocjson)])
def test_the_bioc_library_reads_bioc_and_a_passage_keeps_its_offset(format, library, tmp_path):
    table = records(save(tmp_path / "in", ANNOTATED["bioc-xml"]))
    write(format, table.to_batches(), str(tmp_path / "out"), 0)
    [path] = (tmp_path / "out").iterdir()
    collection = library.loads(path.read_text("utf-8"))
    validate(collection)
    passage = collection.documents[0].passages[1]
    assert passage.offset == 100
    assert [(mention.total_span.offset, mention.text) for mention in passage.annotations] == [
        (100, "TNF-α"),
        (114, "IL6"),
    ]


def test_the_bioc_library_reads_pubtator_and_brat(tmp_path):
    write("pubtator", CORPUS.to_batches(), str(tmp_path), 0)
    write("brat", CORPUS.to_batches(), str(tmp_path), 0)
    documents = pubtator.loads((tmp_path / "part-00000.pubtator").read_text("utf-8"))
    assert [[(span.start, span.end) for span in document.annotations] for document in documents] == SPANS
    entities = brat.loads_ann((tmp_path / "1.ann").read_text("utf-8")).entities
    assert [entity.total_span for entity in entities] == SPANS[0]


def test_seqeval_reads_conll_and_overlaps_are_counted(tmp_path):
    table = table_of(("1", "Anti-p53x binds. RB1 too", [(5, 8), (17, 20), (17, 24), (9, 10)]))
    counts = write("conll", table.to_batches(), str(tmp_path), 0)
    _, *sentences = (tmp_path / "part-00000.conll").read_text("utf-8").strip().split("\n\n")
    cells = [[line.split("\t") for line in sentence.split("\n")] for sentence in sentences]
    names = [
        [row[0] for row in rows[i : j + 1]] for rows in cells for _, i, j in get_entities([row[1] for row in rows])
    ]
    assert names == [["p53"], ["RB1", "too"]]
    assert (counts[conll_writer.OVERLAPPING], counts.total()) == (1, 2)


def test_the_tasks_own_prediction_formats(tmp_path):
    write("bc2gm", CORPUS.to_batches(), str(tmp_path), 0)
    counts = write("chemdner", table_of(("1", TEXTS[0], [(3, 6), (3, 13), (22, 25)])).to_batches(), str(tmp_path), 0)
    assert (tmp_path / "part-00000.GENE.eval").read_text("utf-8") == ANNOTATED["bc2gm"]["GENE.eval"]
    assert (tmp_path / "part-00000.predictions.txt").read_text() == "1\tT:3:6\t1\t0.500000\n1\tA:14:17\t2\t0.500000\n"
    assert sorted(counts.values()) == [1, 2]


def test_no_id_leaves_the_folder(tmp_path):
    ids = ["../up", "/etc/x", "..", "a\\b", "README", "_SUCCESS", "é" * 300]
    counts, rows = written("brat", table_of(*((id, "p53", [(0, 3)]) for id in ids)), tmp_path / "out")
    assert {path.parent for path in Path(tmp_path).rglob("*.*")} == {tmp_path / "out"}
    assert len(rows) == len(ids)
    assert {row["id"] for row in rows} >= set(ids[:-1])
    assert counts.total() == 1


def test_no_cell_is_a_formula(tmp_path):
    write("tsv", table_of(("=1+1", "@SUM(A1) -2 +x\t=y", [(0, 4), (9, 11), (12, 17)])).to_batches(), str(tmp_path), 0)
    cells = []
    for path in sorted(tmp_path.iterdir()):
        with path.open(newline="", encoding="utf-8") as file:
            cells += [cell for row in csv.reader(file, csv.excel_tab) for cell in row]
    assert "'+x\t=y" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_characters_that_xml_cannot_hold_keep_their_place(tmp_path):
    counts, [row] = written("bioc-xml", table_of(("1", "a\0\x0cp53", [(3, 6)])), tmp_path)
    assert (row["text"], surfaces(row), counts.total()) == ("a  p53", ["p53"], 1)


def test_json_lines_hold_the_text_and_score_of_each_mention(tmp_path):
    write("jsonl", CORPUS.slice(1).to_batches(), str(tmp_path), 0)
    mention = {"start": 3, "end": 8, "text": "BRCA1", "type": "Gene", "score": 0.5}
    assert json.loads((tmp_path / "part-00000.jsonl").read_bytes()) == {
        "id": "2",
        "text": TEXTS[1],
        "mentions": [mention],
    }
