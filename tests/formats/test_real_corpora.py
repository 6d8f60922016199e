"""Public corpora against their published counts and other parsers. These need GRAPHNER_DATA."""

import gzip
import re
from collections import Counter

import pyarrow.compute as pc
import pytest

from graphner_spark.formats import WRITERS, InputSettings, read_corpus, read_predictions, spans, write

from .samples import records

DEFAULTS = InputSettings()


def mention_count(documents):
    return len(pc.list_flatten(documents["mentions"]))


@pytest.mark.parametrize(
    ("path", "documents", "mentions"),
    [
        ("bc2gm/train", 15_000, 18_265),
        ("bc2gm/test/test.in", 5_000, 6_331),
        ("aml/*/*.in", 11_389, 8_407 + 2_566),
        ("chemdner", 10_000, 29_478 + 29_526 + 25_351),
        ("bc5cdr/*.PubTator.txt", 1_500, 5_203 + 5_347 + 5_385 + 4_182 + 4_244 + 4_424),
        ("bc5cdr/CDR_TestSet.BioC.xml", 500, 5_385 + 4_424),
        ("biored", 600, 13_351 + 3_533 + 3_535),
    ],
)
def test_published_counts(data, path, documents, mentions):
    corpus = read_corpus([str(data / path)], DEFAULTS)
    assert (len(corpus.documents), mention_count(corpus.documents) + corpus.counts[spans.EMPTY]) == (
        documents,
        mentions,
    )


@pytest.mark.parametrize(
    ("pattern", "mark"),
    [
        ("patents/*/test.tsv", r"\tB$"),
        ("formats/conll/**/*.*", r"\t[BS]-\S+$"),
        ("formats/pubtator/*/*", r"^\d+\t\d+\t\d+\t"),
        ("formats/brat/*/*.a*", r"^T\d"),
        ("formats/patents-*/annotations.tsv", r"\t[TA]\t"),
    ],
)
def test_as_many_mentions_as_the_file_has_lines_for(data, pattern, mark):
    paths = list(data.glob(pattern))
    stated = sum(len(re.findall(mark, path.read_text("utf-8"), re.MULTILINE)) for path in paths)
    table = records(*(paths if pattern.startswith("patents") else {path.parent for path in paths}))
    assert mention_count(table) == stated > 0


@pytest.mark.parametrize("other", ["formats/bioc/biored/Dev.BioC.XML", "formats/bioc/biored/Dev.BioC.JSON"])
def test_one_corpus_in_three_formats(data, other):
    columns = ["id", "text", "mentions"]
    assert records(data / other).select(columns).equals(records(data / "biored/Dev.PubTator").select(columns))


@pytest.mark.parametrize(
    ("pattern", "mark"),
    [("formats/medline/*", b"PMID- "), ("formats/jats/*", b"<article-meta>"), ("pubmed/*", b"<MedlineCitation ")],
)
def test_as_many_documents_as_the_file_has_records(data, pattern, mark):
    for path in data.glob(pattern):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            stated = file.read().count(mark)
        kinds = Counter(records(path)["kind"].to_pylist())
        assert (kinds["document"], kinds["rejected"]) == (stated, 0)


def test_pubmed_parser_sees_the_same_words(data):
    pubmed_parser = pytest.importorskip("pubmed_parser")
    path = data / "formats/pubmed-xml/pubmed20n0014.excerpt.xml.gz"
    theirs = [row for row in pubmed_parser.parse_medline_xml(str(path)) if not row["delete"]]
    for ours, row in zip(records(path).to_pylist(), theirs, strict=True):
        assert (ours["id"], ours["year"]) == (row["pmid"], int(row["pubdate"][:4]))
        words = re.findall(r"\w+", ours["text"])
        expected = re.findall(r"\w+", f"{row['title']} {row['abstract'].replace('UNLABELLED', '')}")
        assert words[: len(expected)] == expected  # it leaves out OtherAbstract


def test_a_bare_file_of_predictions(data):
    gold = read_corpus([str(data / "bc2gm/test")], DEFAULTS).documents
    path = data / "bc2gm/scorer-check.eval"
    predicted = read_predictions([str(path)], gold, DEFAULTS)
    assert (len(predicted.mentions), predicted.counts) == (len(path.read_text().splitlines()), {})


@pytest.mark.parametrize("format", WRITERS)
def test_a_real_corpus_survives_every_writer(data, format, tmp_path):
    gold = read_corpus([str(data / "formats/patents-cemp")], DEFAULTS).documents
    write(format, gold.to_batches(), str(tmp_path), 0)
    expected = {(row["id"], span["start"], span["end"]) for row in gold.to_pylist() for span in row["mentions"]}
    predicted = read_predictions([str(tmp_path)], gold, DEFAULTS).mentions.to_pylist()
    assert {(row["doc_id"], row["start"], row["end"]) for row in predicted} == expected
