import os
import subprocess
import sys
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphner_spark.hashing import Index, number
from graphner_spark.text import tokenise
from graphner_spark.text.abbreviations import abbreviations

TEXTS = st.lists(
    st.none() | st.text(st.characters(codec="utf-8") | st.sampled_from("aB1 .()\n"), max_size=40), max_size=5
)


def reference_tokens(text):
    spans, previous = [], None
    for i, character in enumerate(text):
        category = unicodedata.category(character) if ord(character) < 0x20000 else "So"
        kind = "mark" if category[0] == "M" else "word" if category[0] == "L" or category == "Nd" else "symbol"
        if category[0] == "Z" or category in ("Cc", "Cf"):
            kind = None
        elif previous and (kind == "mark" or (kind == "word" and previous != "symbol")):
            spans[-1][1] = i + 1
        else:
            spans.append([i, i + 1])
        previous = kind
    return spans


def sentences(text):
    tokens = tokenise(pa.array([text]))
    return tokens.text(tokens.sentences[:-1], tokens.sentences[1:]).to_pylist()


@given(TEXTS)
def test_tokens_equal_a_plain_python_tokeniser(texts):
    tokens = tokenise(pa.array(["sliced off", *texts], pa.string())[1:])
    every = np.arange(len(tokens))
    expected = [(row, *span) for row, text in enumerate(texts) for span in reference_tokens(text or "")]
    assert list(zip(tokens.document_of(every), tokens.start, tokens.end, strict=True)) == expected
    words = [texts[row][start:end] for row, start, end in expected]
    assert tokens.text(every, every + 1).to_pylist() == words
    assert len(set(zip(words, tokens.word, strict=True))) == len(set(words)) == len(tokens.words) - 1
    assert set(tokens.documents) <= set(tokens.sentences)
    assert (np.diff(tokens.sentences) > 0).all()


@pytest.mark.parametrize(("text", "last", "start"), [("TNF-α induces IL6", "IL6", 14), ("𝛼β BRCA1", "BRCA1", 3)])
def test_offsets_count_code_points(text, last, start):
    tokens = tokenise(pa.array([text]))
    assert (tokens.start[-1], text[tokens.start[-1] : tokens.end[-1]]) == (start, last)


@pytest.mark.parametrize(
    "expected",
    [
        ["It binds kinase A.", "Then p50.c-rel rose +/- 2."],
        ["E. coli grew, e.g. K12, at 37.5 C (Smith et al. 2001. Fig. 2).", "p53 fell."],
        ["Is it so?", '"Yes."', "mRNA rose vs. Controls."],
        ["See ca. 20 cells.", "It binds Ca.", "(Then it stops.)"],
        ["An open ( bracket.", "It ends."],
    ],
)
def test_sentences(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_line_break_ends_a_sentence():
    assert sentences("A title (open\nand close) it\r\n\r\nEnd") == ["A title (open", "and close) it", "End"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We saw tumour necrosis factor (TNF) rise.", [("TNF", "tumour necrosis factor")]),
        ("We saw tumour necrosis. Factor (TNF) rose.", []),
        ("Serum interleukin-6 (IL-6; n = 4) fell.", [("IL-6", "interleukin-6")]),
        ("It binds EGFR (epidermal growth factor receptor).", [("EGFR", "epidermal growth factor receptor")]),
        (
            "Give 5-hydroxytryptamine (5-HT) or N-methyl-D-aspartate (NMDA).",
            [("5-HT", "5-hydroxytryptamine"), ("NMDA", "N-methyl-D-aspartate")],
        ),
        ("In 12 patients (12) and two controls (p < 0.05), it rose (A).", []),
        ("(AB) opens, and a b ( never closes", []),
    ],
)
def test_abbreviations(text, expected):
    tokens = tokenise(pa.array([text]))
    found = abbreviations(tokens)
    short, long = tokens.text(found.short_first, found.short_stop), tokens.text(found.long_first, found.long_stop)
    assert list(zip(short.to_pylist(), long.to_pylist(), strict=True)) == expected


def test_hash_tables_equal_a_dictionary():
    random = np.random.default_rng(0)
    pool = random.integers(1, 2**63, 9000).astype(np.uint64)
    hashes, known = random.choice(pool[:6000], 30_000), {}
    expected = [known.setdefault(value, len(known)) for value in hashes.tolist()]
    numbers, first = number(hashes)
    assert numbers.tolist() == expected
    assert Index(hashes[first]).rows(pool).tolist() == [known.get(value, -1) + 1 for value in pool.tolist()]


def test_kernels_stay_in_bounds_on_fuzzed_text(tmp_path):
    script = """
import random, numpy as np, pyarrow as pa
from graphner_spark.crf.features import extract
from graphner_spark.crf.features.banner import banner
from graphner_spark.crf.features.lexicon import compile_lexicon
from graphner_spark.text import tokenise
from graphner_spark.text.abbreviations import abbreviations
random.seed(0)
pieces = [*"aB1 .()[;,-\\n\\0é\\u0301α𝛼\\U0010ffff", " (", "ab ", "AB", "al", "e.g", "s" * 50]
lexicon, count = compile_lexicon([pa.array(["ab", "a-1 α", "-"])]), 0
for _ in range(1500):
    texts = ["".join(random.choices(pieces, k=random.randrange(25))) for _ in range(random.randrange(4))]
    tokens = tokenise(pa.array(texts, pa.string()))
    extract(tokens, [banner, lexicon])
    count += len(abbreviations(tokens).short_first)
    tokenise(pa.array([random.randbytes(random.randrange(9))], pa.binary()))  # not even UTF-8
print(count)
"""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert int(run.stdout) > 0
