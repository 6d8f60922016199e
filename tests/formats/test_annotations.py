"""The annotated formats, and the rules for annotations that do not fit."""

import json
import random

import pytest
from seqeval.metrics.sequence_labeling import get_entities

from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings, read_corpus, spans, standoff

from .samples import ANNOTATED, MENTIONS, jsonl, save, surfaces


def typed(row):
    return list(zip(surfaces(row), (mention["type"] for mention in row["mentions"]), strict=True))


def test_pubtator_mentions_with_five_six_and_seven_columns(load):
    text = "1|t|On p53.\n1|a|MDM2 binds RB1.\n1\t3\t6\tp53\tGene\n1\t8\t12\tMDM2\tGene\t4193\n"
    [row] = load({"a.txt": text + "1\t19\t22\tRB1\tGene\t1|2\tR|B\n1\tBind\t7157\t4193\n"})
    assert [(mention["start"], mention["end"]) for mention in row["mentions"]] == [(3, 6), (8, 12), (19, 22)]
    assert row["notes"] == [spans.NOT_A_MENTION]


def test_a_broken_pubtator_line_is_set_aside_with_its_place(load):
    rows = load({"a.txt": "My export\n1|t|A p53\n1\tx\n2\t2\t5\tp53\tGene\n1\t2\t5\tp53\tGene\n"})
    assert [row["place"] for row in rows if row["kind"] == "rejected"] == ["line 1", "line 3", "line 4"]
    assert surfaces(rows[-1]) == ["p53"]


@pytest.mark.parametrize(
    ("line", "expected", "note"),
    [
        ("T1\tGene 1 5\tIL-2", ["IL-2"], spans.MOVED),
        ("T1\tGene 0 4\tIL-2 ", ["IL-2"], None),
        ("T1\tGene 0 4\tIL-9", [], spans.MISPLACED),
        ("T1\tGene 5 900", [], spans.MISPLACED),
        ("T1\tGene 3 3\t", [], spans.EMPTY),
        ("T1\tGene 0 2;9 11\tIL -4", ["IL-2 and -4"], spans.IN_PIECES),
        ("T1\tGene 0 4\tIL-2\nT2\tGene 0 4\tIL-2", ["IL-2"], spans.REPEATED),
        ("T1\tGene 0 11\tIL-2 and -4\nT2\tGene 0 4\tIL-2", ["IL-2", "IL-2 and -4"], None),
    ],
)
def test_the_rules_for_mentions(line, expected, note, load):
    [row] = load({"a.txt": "IL-2 and -4 rose", "a.ann": line})
    assert (surfaces(row), row["notes"]) == (expected, [note] if note else [])


def test_brat_offsets_with_and_without_carriage_returns(load):
    text = "a\r\n" * 60 + "p53"
    for start in 120, 180:
        [row] = load({"a.txt": text, "a.ann": f"T1\tGene {start} {start + 3}\tp53"})
        assert (row["text"], row["mentions"][0]["start"], row["notes"]) == (text, 180, [])


def test_brat_names_that_differ_only_in_case(load, tmp_path):
    (tmp_path / "probe").touch()
    if (tmp_path / "PROBE").exists():
        pytest.skip("this file system ignores case")
    rows = load({"A.txt": "RB1", "A.ann": "T1\tG 0 3\tRB1", "a.txt": "p53", "a.ann": "T1\tG 0 3\tp53"})
    assert list(map(surfaces, rows)) == [["RB1"], ["p53"]]


def test_bc2gm_offsets_stand_as_the_official_scorer_takes_them(load):
    files = {"t.in": "S1 a protein kinase C\n", "GENE.eval": "S1|1 14|kinase C\nS9|0 1|xx\nrubbish\n"}
    broken, row = load(files | {"ALTGENE.eval": "S1|8 14|kinase C\n"})
    assert surfaces(row) == ["protein kinase C"]
    assert row["alternatives"] == [{"start": 10, "end": 18, "type": "Gene", "score": None}]
    assert row["notes"] == [spans.DISAGREES, standoff.ORPHAN]
    assert (broken["kind"], broken["place"]) == ("rejected", "line 3 of GENE.eval")
    assert load(files)[-1]["alternatives"] is None


@pytest.mark.parametrize(("classes", "type"), [("FAMILY", "Chemical"), ("FAMILY\tGPRO_TYPE_2", "Gene")])
def test_task_tables_have_one_type(classes, type, load):
    abstracts = "PMID\tTitle\tAbstract\nUS1\tA salt\tNo NaCl\n"
    [row] = load({"abstracts.txt": abstracts, "annotations.tsv": f"US1\tA\t3\t7\tNaCl\t{classes}\n"})
    assert typed(row) == [("NaCl", type)]


@pytest.mark.parametrize(
    "save_row",
    [";".join, ",".join, lambda cells: "\t".join(f'"{cell}"' for cell in cells), lambda cells: "\t".join([*cells, ""])],
)
def test_task_tables_that_went_through_a_spreadsheet(save_row, load):
    files = {
        name: "\r\n".join(save_row(line.split("\t")) for line in [*text.splitlines(), "\t\t"])
        for name, text in ANNOTATED["chemdner"].items()
    }
    assert list(map(surfaces, load(files))) == MENTIONS


@pytest.mark.parametrize("prefixes", ["BI", "I", "BIES"])
def test_conll_tags_are_read_as_seqeval_reads_them(prefixes, load):
    rng = random.Random(prefixes)
    tags = ["O", *(f"{prefix}-{type}" for prefix in prefixes for type in ("DNA", "cell-line"))]
    sentences = [rng.choices(tags, k=rng.randint(1, 8)) for _ in range(300)]
    text = "\n".join("".join(f"é{at} NN {tag}\n" for at, tag in enumerate(sentence)) for sentence in sentences)
    for row, sentence in zip(load({"a.conll": text}), sentences, strict=True):
        entities = get_entities(sentence)
        assert typed(row) == [(" ".join(f"é{at}" for at in range(i, j + 1)), type) for type, i, j in entities]


def test_conll_markers_comments_and_broken_lines(load):
    text = "###MEDLINE:77\n\n# a comment\n#\tO\nRB1\tU-Gene\n\t\nNext\tO\n# newdoc id = x\nfine\tO\nuntagged\n"
    first, second = load({"a.txt": text})
    assert (first["id"], first["text"], typed(first)) == ("77", "# RB1\nNext", [("RB1", "Gene")])
    assert (second["kind"], second["id"], second["place"]) == ("rejected", "x", "line 10")


def test_bioc_json_as_services_return_it(load):
    document = json.loads(ANNOTATED["bioc-json"]["a.json"])["documents"][0]
    collection = {"infons": {"n": 12345}, "documents": [document]}
    for text in json.dumps([collection] * 2), json.dumps({"PubTator3": [document] * 2}), jsonl(document, document):
        assert [surfaces(row) for row in load({"a.json": text})] == [["p53", "TNF-α", "IL6"]] * 2


def test_bioc_sentences_byte_offsets_and_broken_documents(load):
    mention = {"text": "IL6", "locations": [{"offset": 25, "length": 3}]}
    sentences = [{"offset": 0, "text": "First."}, {"offset": 10, "text": "TNF-α induces IL6"}]
    good = {"id": 1, "passages": [{"offset": 0, "sentences": sentences, "annotations": [mention]}]}
    documents = [good, {"passages": []}, {"id": "3", "passages": [{"offset": "x"}]}, 4]
    first, *others = load({"a.json": json.dumps({"documents": documents})})
    assert (typed(first), first["notes"]) == ([("IL6", "Entity")], [spans.MOVED])
    assert [(row["kind"], row["place"]) for row in others] == [("rejected", f"document {n}") for n in (2, 3, 4)]


MIXED = {
    "id": 1,
    "text": "abc",
    "mentions": [{"start": 0, "end": end, "type": type} for end, type in ((1, "DNA"), (1, "RNA"), (2, "Cell"))],
}


@pytest.mark.parametrize("types", [("Gene",), ("DNA", "RNA")])
def test_types_are_selected_renamed_and_merged(types, load):
    [row] = load({"a.jsonl": jsonl(MIXED)}, types=types, rename_types={"DNA": "Gene", "RNA": "Gene"})
    assert (typed(row), row["notes"]) == ([("a", "Gene")], [spans.REPEATED, spans.UNSELECTED])


def test_selecting_a_type_that_is_not_there_lists_those_that_are(tmp_path):
    with pytest.raises(InputError, match="no mention is of type gene; it has Cell, DNA, RNA"):
        read_corpus([save(tmp_path, {"a.jsonl": jsonl(MIXED)})], InputSettings(types=("gene",)))


def test_repeated_ids_lose_no_annotation(tmp_path):
    text = "1|t|a b\n1\t0\t1\ta\tG\n1|t|a b\n1\t2\t3\tb\tG\n1|t|c\n1\t0\t1\tc\tG\n"
    corpus = read_corpus([save(tmp_path, {"a.txt": text})], InputSettings())
    assert [(row["id"], surfaces(row)) for row in corpus.documents.to_pylist()] == [("1", ["a", "b"]), ("1#2", ["c"])]
    assert sum(corpus.counts.values()) == 2


@pytest.mark.parametrize("name", ["train.in", "train.txt", "train.jsonl", "train.csv", "train.conll", "train"])
def test_an_empty_training_file(name, tmp_path):
    with pytest.raises(InputError, match=f"{name}: .*(no text|empty)"):
        read_corpus([f"{save(tmp_path, {name: ''})}/{name}"], InputSettings())
