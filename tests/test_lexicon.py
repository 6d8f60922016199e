import gzip

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphner_spark
from graphner_spark.crf.features import extract
from graphner_spark.crf.features.lexicon import compile_lexicon
from graphner_spark.errors import InputError
from graphner_spark.formats import write
from graphner_spark.formats.lexicons import read_lexicons
from graphner_spark.text import tokenise


def matched(names, text):
    tokens = tokenise(pa.array([text]))
    return extract(tokens, [compile_lexicon([pa.array(names)])]).token[0] != 0


@pytest.mark.parametrize(
    "variant", ["IL-1β", "il1 beta", "IL 1-Beta", "IL‐1beta", "Protein-kinases C", "(+)-car-3-ene"]
)
def test_spelling_variants_match(variant):
    marks = matched(["IL-1 beta", "protein kinase C", "(+)-car-3-ene"], f"the {variant} rose")
    assert marks.tolist() == [False, *[True] * (len(marks) - 2), False]


@pytest.mark.parametrize("text", ["IL-12 beta", "protein kinase", "protein kinase. C", "in a"])
def test_near_misses_do_not(text):
    assert not matched(["IL-1 beta", "protein kinase C", "INA"], text).any()


PHRASES = st.lists(st.sampled_from(["ab", "cd", "ef"]), min_size=1, max_size=3).map(tuple)


@given(
    st.sets(PHRASES, min_size=1, max_size=6),
    st.lists(st.sampled_from(["ab", "cd", "ef", "x"]), min_size=1, max_size=15),
)
def test_matches_are_the_leftmost_longest(names, words):
    expected = []
    while (at := len(expected)) < len(words):
        longest = max((len(name) for name in names if tuple(words[at : at + len(name)]) == name), default=0)
        expected += [True] * longest or [False]
    assert matched([" ".join(name) for name in names], " ".join(words)).tolist() == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\ufeffaspirin\r\n\r\n1,2-diol\r\nname", [["1,2-diol", "aspirin", "name"]]),
        (
            "HGNC ID\tApproved symbol\tApproved name\tStatus\tAlias symbols\n"
            "1\tAB1\ta, b\tApproved\tX1, X2\n2\tOLD\tgone\tEntry Withdrawn\t\n",
            [["AB1", "X1", "X2", "a, b"]],
        ),
        (
            'hgnc_id\tsymbol\tname\tstatus\talias_symbol\n1\tAB1\tab one\tApproved\t"X1|X2"\n',
            [["AB1", "X1", "X2", "ab one"]],
        ),
        ("My export\nID;NAME;is_a\nCHEBI:1;1,2-diol;x\n;;\n", [["1,2-diol"]]),
        (
            "id\tname\tsynonyms\tkind\n1\tfoo\tf, o|fo\tchemical\n2\tbar\t\tprotein\n3\tbaz\t\t Protein\n",
            [["f, o", "fo", "foo"], ["bar", "baz"]],
        ),
    ],
)
def test_lists_and_tables(tmp_path, content, expected):
    (tmp_path / "names.gz").write_bytes(gzip.compress(content.encode()))
    lists, counts = read_lexicons([str(tmp_path / "names.gz")], "utf-8")
    assert [sorted(names.to_pylist()) for names in lists] == expected
    assert sum(counts.values()) == content.count("Withdrawn")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "no name"), (b"1\tfoo\n", "several columns"), (b"caf\xe9\n", "encoding")]
)
def test_bad_lexicons_get_a_message(tmp_path, content, cause):
    (tmp_path / "names.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"names.txt.*{cause}"):
        read_lexicons([str(tmp_path / "names.txt")], "utf-8")


def test_a_lexicon_finds_names_never_seen(tmp_path, graphner, annotated, invented):
    genes, others = invented.names(1, 400), invented.names(2, 400)
    write(
        "jsonl", annotated(invented(0, 300, genes[:300], others[:300], telling=0)).to_batches(), tmp_path / "train", 0
    )
    (tmp_path / "genes.txt").write_text("\n".join(genes).upper())
    graphner("train", tmp_path / "train", "--model", tmp_path / "model", "--lexicon", tmp_path / "genes.txt")
    found = graphner_spark.load(tmp_path / "model").tag(
        [f"Then we saw {name} again." for name in genes[300:] + others[300:]]
    )
    assert np.mean(np.isin(genes[300:], found["text"].to_pylist())) > 0.95
    assert np.mean(np.isin(others[300:], found["text"].to_pylist())) < 0.05
