"""Large, deep and hostile input."""

import gzip
import tracemalloc

import pytest

from graphner_spark.errors import InputError
from graphner_spark.formats import markup

from .samples import SAMPLES, article, citation, pubmed


def with_title(format, title):
    return {name: text.replace("p53.", title).replace("On\t", f"{title}\t") for name, text in SAMPLES[format].items()}


TEXTUAL = [format for format in SAMPLES if format not in ("parquet", "jats-tar")]


@pytest.mark.parametrize("format", TEXTUAL)
def test_a_document_of_one_enormous_token_is_read(format, load):
    assert "ACGU" * 300_000 in load(with_title(format, "ACGU" * 300_000))[0]["text"]


@pytest.mark.parametrize("format", TEXTUAL)
def test_a_record_past_the_limit_is_refused_before_it_is_held(format, load):
    files = {
        f"{name}.gz": gzip.compress(text.encode(), 1) for name, text in with_title(format, "A" * 30_000_000).items()
    }
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"\.gz.*larger than 1 MB \(max_record_mb\)"):
            load(files, max_record_mb=1, format=format)
        assert tracemalloc.get_traced_memory()[1] < 24 << 20
    finally:
        tracemalloc.stop()


def test_xml_nested_too_deeply(load):
    assert load({"a.xml": article(1, body="<sec>" * 250 + "<p>x</p>" + "</sec>" * 250)})[0]["text"] == "T.\nx"
    assert load({"a.xml": article(1, "<i>" * 250 + "x" + "</i>" * 250)})[0]["text"] == "x"
    with pytest.raises(InputError, match=r"past a limit.*depth"):
        load({"a.xml": article(1, body="<sec>" * 5000 + "</sec>" * 5000)})


def test_json_nested_too_deeply(load):
    deep = "[" * 200_000 + "]" * 200_000
    rows = load({"a.jsonl": f'{{"id": 1, "text": "a"}}\n{{"id": 2, "text": {deep}}}\n'})
    assert rows[1]["reason"] == "the JSON is nested too deeply"
    assert load({"a.jsonl": f'{{"id": 1, "text": "a"}}\n{{"id": 2, "text": "b", "x": {deep}}}\n'})[0]["text"] == "a"
    with pytest.raises(InputError, match="nested too deeply"):
        load({"a.json": f'{{"documents": [{deep}]}}'})


def with_doctype(doctype, title):
    return pubmed(citation(1, title)).replace(
        "<PubmedArticleSet>", f"<!DOCTYPE PubmedArticleSet {doctype}><PubmedArticleSet>"
    )


def test_neither_a_dtd_nor_an_external_entity_is_loaded(load, tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    (tmp_path / "some.dtd").write_text('<!ENTITY x "SECRET">')
    secret, dtd = (tmp_path / "secret").as_uri(), (tmp_path / "some.dtd").as_uri()
    for doctype in f'[<!ENTITY x SYSTEM "{secret}">]', f'SYSTEM "{dtd}"', f'[<!ENTITY % d SYSTEM "{dtd}"> %d;]':
        [row] = load({"a.xml": with_doctype(doctype, "a &x; b")})
        assert (row["text"], row["notes"]) == ("a &x; b", [markup.UNEXPANDED])


def test_an_entity_that_nothing_could_define_is_named(load):
    with pytest.raises(InputError, match="Entity 'nbsp' not defined"):
        load({"a.xml": pubmed(citation(1, "a&nbsp;b"))})


def test_an_entity_bomb_is_refused(load):
    entities = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    with pytest.raises(InputError, match="past a limit"):
        load({"a.xml": with_doctype(f"[{entities}]", "&e11;")})
