import gzip

import pytest

from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings, read_corpus

from .samples import archive, article, save

META = """
<pub-date><year>2012</year></pub-date><pub-date><year>2011</year></pub-date>
<permissions><license xlink:href="https://creativecommons.org/licenses/by/4.0/"><p>Terms</p></license></permissions>
<abstract><sec><title>Aim</title><p>To see.</p></sec></abstract>
<trans-abstract xml:lang="fr"><p>Voir.</p></trans-abstract>
"""
BODY = """
<p>Opening.</p>
<sec><label>2</label><title>Methods</title>
  <sec><title>Cells</title>
    <p>We grew <italic>E. coli</italic><fig><label>Fig 1</label><caption><p>A gel.</p></caption></fig>
       with BRCA1<sup><xref ref-type="bibr">12</xref></sup> at
       <inline-formula><alternatives><tex-math>\\pi</tex-math><mml:math><mml:mi>π</mml:mi></mml:math></alternatives
       ></inline-formula>:<list><list-item><p>first</p></list-item></list> and so on.</p>
    <table-wrap><caption><title>Doses</title></caption><table><tr><td>5</td></tr></table></table-wrap>
  </sec>
</sec>
"""
AFTER = """
<back><ref-list><ref>Cited.</ref></ref-list></back>
<floats-group><fig><caption><p>A blot.</p></caption></fig></floats-group>
<sub-article><body><p>Dear editor</p></body></sub-article>
"""


def test_paragraphs_and_captions_come_with_their_section(load):
    [row] = load({"a.nxml": article(12, "On<break/>p53", BODY, META, AFTER)})
    sections = [passage["section"] for passage in row["passages"]]
    assert list(zip(sections, row["text"].split("\n"), strict=True)) == [
        ("title", "On p53"),
        ("abstract", "Aim"),
        ("abstract", "To see."),
        ("body", "Opening."),
        ("Methods", "Methods"),
        ("Methods", "Cells"),
        ("Methods", "We grew E. coli with BRCA1 12 at π:"),
        ("Methods", "first"),
        ("Methods", "and so on."),
        ("Methods", "A gel."),
        ("Methods", "Doses"),
        ("caption", "A blot."),
    ]
    assert (row["id"], row["year"], row["licence"]) == ("PMC12", 2011, "https://creativecommons.org/licenses/by/4.0/")
    assert len(row["notes"]) == 3


def test_named_characters_need_no_dtd(load):
    [row] = load({"a.xml": '<!DOCTYPE article SYSTEM "absent.dtd">' + article(1, "TNF-&alpha; and IL-1&beta;.")})
    assert row["text"] == "TNF-α and IL-1β."


def test_the_highest_version_wins_and_copies_are_passed_over(tmp_path):
    for version in 2, 10, 1:
        stem = f"PMC5.{version}/PMC5.{version}"
        save(tmp_path, {f"{stem}.xml": article(5, f"v{version}"), f"{stem}.txt": "copy", f"{stem}.pdf": b"%PDF"})
    corpus = read_corpus([str(tmp_path)], InputSettings())
    assert corpus.documents.select(["id", "text", "version"]).to_pylist() == [
        {"id": "PMC5", "text": "v10", "version": 10}
    ]
    assert corpus.counts == {"superseded": 2, "file passed over: copy of an article in another format": 6}


def test_a_set_of_articles(load):
    rows = load({"a.xml": f"<pmc-articleset>{article(1)}<article/>{article('PMC2')}</pmc-articleset>"})
    assert [(row["kind"], row["id"]) for row in rows] == [
        ("document", "PMC1"),
        ("rejected", None),
        ("document", "PMC2"),
    ]


def test_a_broken_member_of_an_archive_is_set_aside(load):
    members = {"a.xml": article(1), "b.xml": article(2)[:-30], "c.xml": article(3), "c.jpg": "", "._c.xml": ""}
    rows = load({"oa.tar.gz": gzip.compress(archive(members))})
    assert [(row["kind"], row["place"]) for row in rows] == [
        ("document", "a.xml"),
        ("rejected", "b.xml"),
        ("document", "c.xml"),
    ]
    assert len(rows[-1]["notes"]) == 2


def test_a_later_package_replaces_an_article(tmp_path):
    save(tmp_path, {"oa.incr.2026-02-01.tar": archive({"a.xml": article(1, "New")})})
    save(tmp_path, {"oa.baseline.2026-01-05.tar": archive({"a.xml": article(1, "Old")})})
    assert read_corpus([str(tmp_path)], InputSettings()).documents["text"].to_pylist() == ["New"]


def test_an_archive_of_something_else(load):
    with pytest.raises(InputError, match=r"a\.tar: there are no documents"):
        load({"a.tar": archive({"a.txt": "words"})})
