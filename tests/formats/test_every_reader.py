"""What must hold in every format, however a file was saved."""

import codecs
import gzip
import os
import random

import pyarrow as pa
import pytest

from graphner_spark.errors import InputError
from graphner_spark.formats import READERS, RECORDS, InputSettings, discover, lines, read_corpus

from .samples import ANNOTATED, BINARY, MENTIONS, SAMPLES, TEXTS, records, save, surfaces

TEXTUAL = [format for format in SAMPLES if format not in BINARY]
ROUNDS = int(os.environ.get("GRAPHNER_FUZZ_ROUNDS", 80))


def check(format, rows):
    assert [row["kind"] for row in rows] == ["document"] * 2
    assert ["".join(row["text"].split()) for row in rows] == ["".join(text.split()) for text in TEXTS]
    if format in ANNOTATED:
        assert [surfaces(row) for row in rows] == MENTIONS
    assert [row["notes"] for row in rows] == [[], []]


def as_bytes(format):
    return {name: data if isinstance(data, bytes) else data.encode() for name, data in SAMPLES[format].items()}


def test_every_reader_has_a_sample():
    assert set(SAMPLES) == set(READERS)


@pytest.mark.parametrize("format", SAMPLES)
def test_the_format_is_recognised_and_read(format, tmp_path):
    folder = save(tmp_path, SAMPLES[format])
    inputs = discover([folder], InputSettings())
    assert {source.format for source in inputs.sources} == {format}
    assert not inputs.passed_over
    rows = records(folder).to_pylist()
    check(format, rows)
    assert rows == records(folder, format=format).to_pylist()
    if format not in ("bc2gm", "conll", "tsv"):
        assert [row["text"] for row in rows] == TEXTS


@pytest.mark.parametrize("format", SAMPLES)
def test_gzipped_with_upper_case_names(format, load):
    check(format, load({f"{name}.gz".upper(): gzip.compress(data) for name, data in as_bytes(format).items()}))


CHANGES = {
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "no final newline": lambda data: data.rstrip(b"\n"),
    "blank lines after": lambda data: data + b"\n\n \n",
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("format", TEXTUAL)
def test_as_editors_save_it(format, change, load):
    check(format, load({name: CHANGES[change](data) for name, data in as_bytes(format).items()}))


@pytest.mark.parametrize("format", [format for format in TEXTUAL if format != "brat"])
def test_blank_lines_before(format, load):
    check(format, load({name: b"\n\n" + data for name, data in as_bytes(format).items()}))


@pytest.mark.parametrize("format", TEXTUAL)
def test_another_encoding_is_read_when_named(format, load):
    files = {name: text.encode("utf-16") for name, text in SAMPLES[format].items()}
    check(format, load(files, encoding="UTF16"))
    if format in ("pubmed", "jats", "bioc-xml"):
        check(format, load(files))
    else:
        with pytest.raises(InputError, match="--encoding"):
            load(files)


@pytest.mark.parametrize("format", TEXTUAL)
def test_a_windows_code_page_gets_a_message(format, load):
    files = {name: text.replace("α", "é").encode("cp1252", "replace") for name, text in SAMPLES[format].items()}
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        load(files)
    assert "TNF-é" in load(files, encoding="cp1252")[0]["text"]


@pytest.mark.parametrize("chunk", [1, 7, 50])
@pytest.mark.parametrize("format", [format for format in TEXTUAL if format not in ("csv", "tsv")])
def test_where_a_chunk_ends_changes_nothing(format, chunk, tmp_path, monkeypatch):
    folder = save(tmp_path, SAMPLES[format])
    expected = records(folder)
    monkeypatch.setattr(lines, "CHUNK", chunk)
    assert records(folder).to_pylist() == expected.to_pylist()


@pytest.mark.parametrize("format", SAMPLES)
def test_a_truncated_gzip_file_fails_by_name(format, load):
    files = as_bytes(format)
    name = next(iter(files))
    cut = {f"{name}.gz": gzip.compress(files.pop(name))[:-9]}
    with pytest.raises(InputError, match=f"{name}.gz.*truncated"):
        load(files | cut)


@pytest.mark.parametrize("format", ["pubmed", "jats", "jats-tar", "bioc-xml", "bioc-json", "json", "jsonl", "parquet"])
def test_a_file_cut_short_fails_by_name(format, load):
    name, data = next(iter(as_bytes(format).items()))
    for length in (1024, 700) if format == "jats-tar" else (len(data) // 2, len(data) - 4):
        with pytest.raises(InputError, match=name):
            load({name: data[:length]})


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, length = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 3, 20])
        other = rng.randrange(len(data) + 1)
        data[at : at + length] = rng.choice(
            [
                b"",
                rng.randbytes(1),
                data[other : other + rng.randrange(30)],
                rng.choice([b"\t", b"\n", b"\r", b'"', b"|", b"-", b"<", b"&x;", b"[", b"\\ud800", b"null", b"\0"]),
                rng.choice([b"9" * 30, b"1e999", b"0", "²".encode(), b" "]),
            ]
        )
    return bytes(data)


@pytest.mark.parametrize("format", SAMPLES)
def test_damaged_files_give_valid_rows_or_an_input_error(format, tmp_path):
    rng, outcomes = random.Random(format), set()
    for _ in range(ROUNDS):
        files = as_bytes(format)
        name = rng.choice(list(files))
        folder = save(tmp_path, files | {name: mutated(files[name], rng)})
        try:
            table = records(folder, format=rng.choice([None, format]))
            read_corpus([folder], InputSettings(max_rejected_share=1))
        except InputError as error:
            assert folder in str(error)
            continue
        table.validate(full=True)
        assert table.schema == RECORDS
        for row in table.filter(pa.compute.field("kind") == "document").to_pylist():
            outcomes.add(row["text"])
            assert row["id"]
            assert all(0 <= span["start"] < span["end"] <= len(row["text"]) for span in row["mentions"] or ())
    assert outcomes
