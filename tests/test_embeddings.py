import gzip
import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import graphner_spark
from graphner_spark.embeddings import counts
from graphner_spark.embeddings.settings import EmbeddingSettings
from graphner_spark.embeddings.word2vec import read_vectors
from graphner_spark.errors import InputError
from graphner_spark.formats import write
from graphner_spark.progress import Progress
from graphner_spark.spark.embedding import embed
from graphner_spark.text import tokenise
from graphner_spark.text.words import Words


def vectors_of(embeddings, words):
    return embeddings.vectors[embeddings.rows(Words.of(["", *words]))[1:]] / 127


def test_context_counts_equal_a_plain_count(monkeypatch):
    monkeypatch.setattr(counts, "_HELD_TOKENS", 500)
    random = np.random.default_rng(0)
    sentences = [random.integers(0, 100, random.integers(1, 20)).tolist() for _ in range(200)]
    expected = Counter()
    for words in sentences:
        for i, j in np.ndindex(len(words), len(words)):
            if i != j and words[i] < 90 and words[j] < 80:
                if abs(j - i) <= 2:
                    expected[words[i], [-2, -1, 1, 2].index(j - i) * 80 + words[j]] += 1
                if abs(j - i) <= 6 and words[j] >= 60:
                    expected[words[i], 4 * 80 + words[j]] += 1
    texts = pa.array([" ".join(f"w{word}" for word in words) for words in sentences])
    batches = (tokenise(texts[i : i + 30]) for i in range(0, 200, 30))
    parts = list(counts.count_contexts(batches, Words.of(f"w{word}" for word in range(90)).identity, 80))
    assert len(parts) > 1
    assert dict(sum(parts[1:], parts[0]).todok().items()) == expected


def test_the_same_vectors_whatever_the_partitioning(spark, example):
    texts, settings = (
        spark.createDataFrame(example["train"].select(["text"])),
        EmbeddingSettings(dimensions=8, max_words=50),
    )
    one, three = (embed(texts.repartition(parts), settings, 0, Progress()) for parts in (1, 3))
    assert (one.keys == three.keys).all()
    assert (one.vectors == three.vectors).all()
    assert (one.leaves == three.leaves).all()
    coarse, fine = one.hierarchy[0], one.hierarchy[-1]
    assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))


def test_unlabelled_text_tells_the_kind_of_names_never_labelled(spark, graphner, tmp_path, annotated, invented):
    genes, others = invented.names(1, 200), invented.names(2, 200)
    write(
        "jsonl", annotated(invented(0, 300, genes[:100], others[:100], telling=0)).to_batches(), tmp_path / "train", 0
    )
    texts = annotated(invented(1, 8000, genes, others))["text"].to_pylist()
    (tmp_path / "text.jsonl").write_text("\n".join(json.dumps({"id": i, "text": text}) for i, text in enumerate(texts)))
    (tmp_path / "small.toml").write_text("[embeddings]\ndimensions = 4\nclusters = [4, 8]")
    common = ["--config", tmp_path / "small.toml"]
    assert "8,000  documents" in graphner("embed", tmp_path / "text.jsonl", "--out", tmp_path / "vectors", *common)
    found = []
    for source in ("vectors", "text.jsonl"):
        graphner("train", tmp_path / "train", "--model", tmp_path / "model", "--unlabelled", tmp_path / source, *common)
        found.append(
            graphner_spark.load(tmp_path / "model").tag(
                [f"Then we saw {name} again." for name in genes[100:] + others[100:]]
            )
        )
    assert found[0] == found[1]
    assert len(set(found[0]["text"].to_pylist()) ^ set(genes[100:])) <= 5


VECTORS = {"IL2": [3, 0, 4], "IL4": [3, 0, 4], "café": [0, -1.5, 0], "Café": [1, 1, 1], "</s>": [1e-3, 0, 0]}
GLOVE = "".join(f"{word} {' '.join(map(str, values))}\n" for word, values in VECTORS.items()).encode()
BINARY = b"5 3\n" + b"".join(
    word.encode() + b" " + np.array(values, "<f4").tobytes() + b"\n" for word, values in VECTORS.items()
)


@pytest.mark.parametrize(
    "content",
    [GLOVE, b"5 3\n" + GLOVE, b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b" \r\n\r\n"), BINARY, gzip.compress(BINARY)],
    ids=len,
)
def test_vector_files_and_fallbacks(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    embeddings, tally = read_vectors(str(tmp_path / "vectors"), EmbeddingSettings(), 0)
    assert tally == {"words": 4, "left out: an earlier word differs only in case": 1}
    expected = [[0.6, 0, 0.8], [0, -1, 0], [0.6, 0, 0.8], [0.6, 0, 0.8], [0, 0, 0]]
    np.testing.assert_allclose(vectors_of(embeddings, ["IL2", "CAFÉ", "il2", "IL27", "unheard"]), expected, atol=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not word2vec"),
        (BINARY[:-5], "ends in vector 5"),
        (b"9 3\n" + GLOVE, "ends after"),
        (GLOVE + b"x 1\n", "has 1 numbers"),
        (b"a b c", "not a number"),
    ],
)
def test_bad_vector_files_get_a_message(tmp_path, content, cause):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_vectors(str(tmp_path / "vectors"), EmbeddingSettings(), 0)
