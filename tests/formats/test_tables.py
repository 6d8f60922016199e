"""JSON Lines, Parquet and CSV."""

import csv
import io
import json
import random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings, Source, discover, lines, read, spans

from .samples import jsonl, parquet, records, save, surfaces


def spell(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def table_files(table):
    rows = list(zip(*table.values(), strict=True))
    return [
        {"a.jsonl": jsonl(*(dict(zip(table, row, strict=True)) for row in rows))},
        {"a.parquet": parquet(table)},
        {"a.csv": spell([list(table), *rows])},
    ]


def pairs(rows):
    return [(row["id"], row["text"]) if row["kind"] == "document" else row["place"] for row in rows]


@pytest.mark.parametrize("files", table_files({"id": [1, 2, 3, 4], "text": [". . RB1", "", " ", None]}))
def test_empty_texts_are_documents_with_a_note(files, load):
    rows = load(files)
    assert pairs(rows) == [("1", ". . RB1"), ("2", ""), ("3", " "), ("4", "")]
    assert [row["notes"] for row in rows] == [[], ["empty text"], ["empty text"], ["empty text"]]
    assert all(row["mentions"] is None for row in rows)


@pytest.mark.parametrize("files", table_files({"PMID": ["007", None], "Abstract ": ["NA", "b"]}))
def test_columns_are_named_in_any_case_and_a_row_needs_an_id(files, load):
    first, second = load(files, id_column="pmid", text_column="abstract")
    assert (first["id"], first["text"], second["kind"]) == ("007", "NA", "rejected")
    with pytest.raises(InputError, match=r"PMID.*--id-column"):
        load(files)


def test_broken_json_lines_are_set_aside(load):
    text = '{"id": 1, "text": "a"}\n\n{"id": "x", "text": "b"\n[1]\n{"id": "y", "text": 5}\n'
    text += (
        '{"id": "z", "text": "\\ud800"}\n{"ID": "w", "Text": "c"}\n{"id": 2, "text": "", "mentions": [{"start": 3}]}\n'
    )
    assert pairs(load({"a.jsonl": text})) == [("1", "a"), "line 3", "line 4", "line 5", "line 6", ("w", "c"), "line 8"]


@pytest.mark.parametrize(
    ("mention", "expected", "notes"),
    [
        ({"start": 3, "end": 8, "text": "BRCA1", "type": "Gene"}, ["BRCA1"], []),
        ({"start": 4, "end": 9, "text": "BRCA1", "type": "Gene"}, ["BRCA1"], [spans.MOVED]),
        ({"start": 4, "end": 99, "type": "Gene"}, [], [spans.MISPLACED]),
        ({"end": 8.0, "start": "3"}, ["BRCA1"], []),
    ],
)
def test_a_column_of_mentions_follows_the_rules(mention, expected, notes, load):
    rows = [{"id": "0", "text": "é", "mentions": []}, {"id": "1", "text": "𝛼β BRCA1 too", "mentions": [mention]}]
    for files in {"a.jsonl": jsonl(*rows)}, {"a.parquet": parquet(pa.Table.from_pylist(rows))}:
        row = load(files)[1]
        assert (surfaces(row), row["notes"]) == (expected, notes)


@pytest.mark.parametrize("mentions", [3, ["@lab"], "p53"])
def test_a_column_of_other_mentions_does_not_stop_tagging(mentions, load):
    row = {"id": "1", "text": "a", "mentions": mentions}
    for files in {"a.jsonl": jsonl(row)}, {"a.parquet": parquet(pa.Table.from_pylist([row]))}:
        [read_back] = load(files)
        assert (read_back["text"], read_back["mentions"], len(read_back["notes"])) == ("a", None, 1)


@pytest.mark.parametrize("chunk", [5, 1000])
def test_byte_ranges_share_out_the_lines_wherever_they_are_cut(chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK", chunk)
    data = jsonl(*({"id": str(number), "text": "é" * number} for number in range(3))).encode()
    path = save(tmp_path, {"a.jsonl": data}) + "/a.jsonl"
    for cut in range(1, len(data) - 3):
        edges = [0, cut, cut + 3, len(data)]
        sources = [Source(path, 0, "jsonl", "a", (), part, *edges[part : part + 2]) for part in range(3)]
        assert pa.Table.from_batches(read(sources, InputSettings()))["id"].to_pylist() == ["0", "1", "2"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_large_file_becomes_several_sources_and_bounded_batches(name, tmp_path):
    rng = random.Random(0)
    rows = [{"id": str(number), "text": rng.randbytes(5000).hex()} for number in range(1500)]
    content = jsonl(*rows) if name == "a.jsonl" else parquet(pa.Table.from_pylist(rows), row_group_size=100)
    options = InputSettings(split_mb=3)
    sources = discover([save(tmp_path, {name: content})], options).sources
    batches = list(read(sources, options))
    table = pa.Table.from_batches(batches)
    assert len(sources) > 3
    assert len(batches) == 2
    assert table.select(["id", "text"]).to_pylist() == rows
    assert table["position"].to_pylist() == sorted(set(table["position"].to_pylist()))


def test_parquet_columns_of_other_types(load):
    table = {"id": pa.array([1.0, 20000000000.0]), "text": pa.array(["a", "a"], pa.large_string()).dictionary_encode()}
    assert pairs(load({"a.parquet": parquet(table)})) == [("1", "a"), ("20000000000", "a")]
    for texts in [b"\xff"], [["a"]]:
        with pytest.raises(InputError, match=r"the column 'text'.*is not UTF-8 text"):
            load({"a.parquet": parquet({"id": [1], "text": texts})})


@pytest.mark.parametrize(
    "text",
    [
        "ID;Text\r\n1;a, b\r\n2;c\r\n",
        'sep=,\nid,text\n1,"a, b"\n2,c',
        'My abstracts,,\n,,\n id , text,\n1,"a, b",\n,,\n\n 2,c,\n,\n',
        "text\tid\ra, b\t1\rc\t2\r",
        '"","id","text"\n"1",1,"a, b"\n"2",2,"c"\n',
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
def test_tables_as_spreadsheets_save_them(name, text, load):
    assert pairs(load({name: text})) == [("1", "a, b"), ("2", "c")]


def test_stray_quotes_are_text_and_swallow_nothing(load):
    texts = ['"Hot" spots', 'a 5" gel', '"never closed', 'the "end" of it']
    rows = load({"a.tsv": "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))})
    assert [row["text"] for row in rows] == texts


def test_rows_of_another_length_are_set_aside(load):
    rows = load({"a.csv": 'id,text\n1,"a\nb"\n2,c,d\n\n3,e\n'})
    assert {(row["kind"], row["place"]) for row in rows} == {
        ("document", "row 2"),
        ("rejected", "row 3"),
        ("document", "row 5"),
    }


def test_a_table_cut_within_a_quoted_cell_fails(load):
    with pytest.raises(InputError, match=r"a\.csv, row 3: a quote is never closed"):
        load({"a.csv": 'id,text\n1,a\n2,"b\nc'})


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text('a,;\t"\r\né\0 '), max_size=6), st.sampled_from(",;\t"), st.integers(12, 40))
def test_what_the_csv_and_json_modules_write_is_read_back(tmp_path_factory, texts, separator, chunk):
    rows = [(str(number), text) for number, text in enumerate(texts)]
    files = {
        "a.csv": spell([("id", "text"), *rows], delimiter=separator),
        "a.jsonl": "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in rows),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "CHUNK", chunk)
        assert pairs(records(save(tmp_path_factory.mktemp("table"), files)).to_pylist()) == rows * 2
