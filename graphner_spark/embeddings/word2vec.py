"""Word vectors in word2vec's text and binary formats, and in GloVe's."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from graphner_spark.compiled import Array
from graphner_spark.embeddings.keys import keys_of
from graphner_spark.embeddings.settings import EmbeddingSettings
from graphner_spark.embeddings.table import Embeddings, build
from graphner_spark.errors import InputError
from graphner_spark.formats import files
from graphner_spark.hashing import number
from graphner_spark.text.words import Words

_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")
_LONGEST_LINE = 1 << 20


def read_vectors(path: str, settings: EmbeddingSettings, seed: int) -> tuple[Embeddings, Counter[str]]:
    """The first `max_words` words, which these files give commonest first, reduced to `dimensions` if wider."""
    with files.open_bytes(path) as raw:
        entries = _entries(io.BufferedReader(raw, _LONGEST_LINE), path)  # type: ignore[arg-type]
        kept = list(islice(entries, settings.max_words))
        counts = Counter({"left out: past max_words": sum(1 for _ in entries)})
    if not kept:
        raise InputError(f"{path}: there is no word vector in it")
    keys = keys_of(Words.of(word.decode(errors="replace") for word, _ in kept))
    _, first = number(keys[0])
    counts["left out: an earlier word differs only in case"] = len(kept) - len(first)
    vectors = np.array([_numbers(word, values, path) for word, values in map(kept.__getitem__, first)])
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    if vectors.shape[1] > settings.dimensions:
        _, axes = np.linalg.eigh(np.cov(vectors, rowvar=False, bias=True))
        vectors = (vectors - vectors.mean(axis=0)) @ axes[:, -settings.dimensions :]
    return build(keys[:, first], vectors, settings.clusters, seed), +counts + Counter(words=len(first))


def _numbers(word: bytes, values: Array | list[bytes], path: str) -> Array:
    try:
        vector = np.array(values, np.float32)
    except ValueError:
        vector = np.array([np.nan])
    if not np.isfinite(vector).all():
        raise InputError(f"{path}: the vector of {word.decode(errors='replace')!r} has something that is not a number")
    return vector


def _entries(stream: io.BufferedReader, path: str) -> Iterator[tuple[bytes, Array | list[bytes]]]:
    lines = filter(bytes.strip, iter(lambda: stream.readline(_LONGEST_LINE), b""))
    first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    header = _HEADER.fullmatch(first)
    size, seen = int(header[2]) if header else len(first.split()) - 1, 0
    if size < 1:
        raise InputError(f"{path}: these are not word2vec or GloVe vectors")
    start = stream.peek(1).lstrip().partition(b" ")[2][: 4 * size]
    if header and re.search(
        rb"[^-+.eE\d\s]", start.partition(b"\n")[0] if start.count(b" ") >= size // 4 + 1 else start
    ):
        for seen in range(1, int(header[1]) + 1):
            word = b"".join(iter(lambda: stream.read(1) or b" ", b" ")).strip()
            if len(data := stream.read(4 * size)) < 4 * size:
                raise InputError(f"{path}: the file ends in vector {seen:,} of {int(header[1]):,}")
            yield word, np.frombuffer(data, "<f4")
        return
    for seen, line in enumerate(lines if header else chain([first], lines), 1):
        word, *values = line.strip().rsplit(None, size)
        if len(values) < size:
            raise InputError(f"{path}: vector {seen:,} has {len(values)} numbers, and the first has {size}")
        yield word, values
    if header and seen < int(header[1]):
        raise InputError(f"{path}: the file ends after vector {seen:,} of {int(header[1]):,}")
