"""PubMed's XML and MEDLINE formats, and its rules for revisions."""

import itertools

import pytest

from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.formats.pubmed import _prune

from .samples import article, citation, pubmed, save

GERMAN = '<OtherAbstract Language="ger"><AbstractText>Es bindet.</AbstractText></OtherAbstract>'
DELETE_7 = '<DeleteCitation><PMID Version="1">7</PMID></DeleteCitation>'


def standing(*paths):
    documents = read_corpus(list(map(str, paths)), InputSettings()).documents
    return list(zip(documents["id"].to_pylist(), documents["text"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("<i>TP53</i> and Ca<sup>2+</sup> flux", "TP53 and Ca2+ flux"),
        ("<i>a</i> <b>b</b>", "a b"),
        ("\n    Wrapped\n    <i>line</i>\n  ", "Wrapped line"),
        ("a &lt; b<!-- no --> &#945; <![CDATA[<c>]]>", "a < b α <c>"),
        ('T<m:math xmlns:m="http://www.w3.org/1998/Math/MathML"> <m:mi>R</m:mi> <m:mn>2</m:mn></m:math> x', "TR2 x"),
    ],
)
def test_markup_and_layout_leave_the_text(title, text, load):
    assert load({"a.xml": pubmed(citation(1, title))})[0]["text"] == text


def test_each_part_of_an_abstract_is_a_passage(load):
    parts = '<AbstractText Label="AIM"/><AbstractText><b>KRAS</b> only.</AbstractText>'
    parts += '<AbstractText Label="RESULTS">EGFR too.</AbstractText><CopyrightInformation>Mine</CopyrightInformation>'
    [row] = load({"a.xml": pubmed(citation(1, "On p53.", parts))})
    assert row["text"] == "On p53.\nKRAS only.\nRESULTS: EGFR too."
    assert [(part["start"], part["section"]) for part in row["passages"]] == [
        (0, "title"),
        (8, "abstract"),
        (19, "RESULTS"),
    ]
    assert (row["year"], row["language"], row["version"], row["retracted"]) == (2001, "eng", 1, False)


def test_an_empty_title_keeps_its_line(load):
    rows = load({"a.xml": pubmed(citation(1, "", "<AbstractText>MDM2</AbstractText>"), citation(2, ""))})
    assert [(row["text"], row["notes"]) for row in rows] == [("\nMDM2", []), ("", ["empty text"])]


def test_other_languages_are_left_out_unless_asked_for(load):
    english = "<OtherAbstract><AbstractText>Simply put.</AbstractText></OtherAbstract>"
    files = {"a.xml": pubmed(citation(1, "T.", "<AbstractText>It binds.</AbstractText>", after=GERMAN + english))}
    [row] = load(files)
    assert (row["text"], row["notes"]) == ("T.\nIt binds.\nSimply put.", ["abstract in another language left out"])
    assert load(files, other_languages=True)[0]["text"] == "T.\nIt binds.\nEs bindet.\nSimply put."


def test_a_chapter_and_a_whole_book(load):
    book = (
        "<PubmedBookArticle><BookDocument><PMID>{}</PMID><Book><BookTitle>Genes</BookTitle><PubDate><MedlineDate>"
        "Spring 1999</MedlineDate></PubDate></Book>{}</BookDocument></PubmedBookArticle>"
    )
    chapter = "<ArticleTitle>RB1</ArticleTitle><PublicationType>Retracted Publication</PublicationType>"
    rows = load({"a.xml": pubmed(book.format(1, chapter), book.format(2, ""))})
    assert [(row["text"], row["year"], row["retracted"]) for row in rows] == [
        ("RB1", 1999, True),
        ("Genes", 1999, False),
    ]


def test_a_cited_pmid_is_not_taken_for_a_missing_one(load):
    cited = (
        "<CommentsCorrectionsList><CommentsCorrections><PMID>9</PMID></CommentsCorrections></CommentsCorrectionsList>"
    )
    broken = citation(1, after=cited + GERMAN).replace('<PMID Version="1">1</PMID>', "")
    rows = load({"a.xml": pubmed(broken, citation(2))})
    assert [(row["kind"], row["id"], row["place"]) for row in rows] == [
        ("rejected", None, "record 1"),
        ("document", "2", "record 2"),
    ]


def test_a_later_file_deletes_and_a_still_later_one_restores(tmp_path):
    save(tmp_path, {"pubmed26n0001.xml": pubmed(citation(7), citation(8)), "pubmed26n0002.xml": pubmed(DELETE_7)})
    assert standing(tmp_path) == [("8", "T.")]
    save(tmp_path, {"pubmed26n0003.xml": pubmed(citation(7, "Back."))})
    assert standing(tmp_path) == [("8", "T."), ("7", "Back.")]


def test_the_newest_file_wins_in_any_order(tmp_path):
    names = ["z/pubmed25n1500.xml", "y/pubmed26n0001.xml", "x/pubmed26n0002.xml"]
    save(tmp_path, {name: pubmed(citation(7, "Early."), citation(7, name)) for name in names})
    for order in itertools.permutations(names):
        assert standing(*(tmp_path / name for name in order)) == [("7", names[-1])]


def test_the_highest_version_wins(tmp_path):
    save(tmp_path, {"pubmed26n0001.xml": pubmed(citation(7, "Two.", version=2), citation(7, "One."))})
    save(tmp_path, {"pubmed26n0002.xml": pubmed(citation(7, "One again."), DELETE_7)})
    assert standing(tmp_path) == [("7", "Two.")]


def test_between_downloads_the_later_revision_wins(tmp_path):
    revised = "</PMID><DateRevised><Year>2020</Year><Month>3</Month><Day>1</Day></DateRevised>"
    save(tmp_path, {"a.xml": pubmed(citation(7, "New.").replace("</PMID>", revised))})
    save(tmp_path, {"b.nbib": "\n\nPMID- 7\nLR  - 20200229\nTI  - Old.\n"})
    assert standing(tmp_path) == [("7", "New.")]


def test_jats_given_as_pubmed_is_named_for_what_it_is(load):
    with pytest.raises(InputError, match=r"a\.xml: it holds a JATS article"):
        load({"a.xml": article(1)}, format="pubmed")


def test_pruning_cuts_only_what_is_never_read_wherever_a_chunk_ends(load):
    comment = "<!-- </Article></MedlineCitation> -->"
    data = pubmed(citation(1), citation(2, after=GERMAN), citation(3, f"A{comment}B"), citation(4)).encode()
    assert b"Ng" not in b"".join(_prune([pubmed(citation(1)).encode()]))
    pruned = {b"".join(_prune([data[:cut], data[cut:]])) for cut in range(len(data))}
    assert len(pruned) > 2
    for variant in pruned:
        rows = load({"a.xml": variant}, other_languages=True)
        assert [row["text"] for row in rows] == ["T.", "T.\nEs bindet.", "AB", "T."]


def test_pruning_does_not_hide_a_missing_end_tag(load):
    with pytest.raises(InputError, match="broken"):
        load({"a.xml": pubmed(citation(1).replace("</PubmedArticle>", ""), citation(2))})


def test_medline_fields(load):
    text = (
        "PMID- 5\nDP  - 1998 Jan\nTI  - A long \n      title.\nAB  - AIM: One.\nLA  - eng\nLA  - ger\nOAB - Eins.\n"
        "OABL- ger\nOAB - Plainly.\nPT  - Retracted Publication\n\nTI  - No id.\n\nPMID- 6\nBTI - A book\n"
    )
    first, broken, book = load({"a.nbib": text})
    assert first["text"] == "A long title.\nAIM: One.\nPlainly."
    assert (first["year"], first["language"], first["retracted"]) == (1998, "eng,ger", True)
    assert first["notes"] == ["abstract in another language left out"]
    assert (broken["kind"], book["text"], book["place"]) == ("rejected", "A book", "line 15")
