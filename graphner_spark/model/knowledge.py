"""Lexicons and word vectors from the files that hold them. What reading them leaves out is added to `counts`."""

from collections import Counter
from collections.abc import Sequence

from graphner_spark import folders
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.features.lexicon import compile_lexicon
from graphner_spark.embeddings.word2vec import read_vectors
from graphner_spark.formats import files
from graphner_spark.formats.lexicons import read_lexicons
from graphner_spark.model import storage
from graphner_spark.settings import Settings


def lexicon_in(paths: Sequence[str], settings: Settings, counts: Counter[str]) -> list[Extractor]:
    names, left_out = read_lexicons(paths, settings.input.encoding)
    counts.update(prefixed("lexicons", left_out + Counter(names=sum(map(len, names)))))
    return [compile_lexicon(names)] if names else []


def vectors_in(path: str | None, settings: Settings, counts: Counter[str]) -> list[Extractor]:
    """`path` is a folder made by `embed`, or a word2vec or GloVe file."""
    if not path:
        return []
    if are_stored(path):
        return [storage.open_embeddings(storage.read_files(files.normalise(path), storage.EMBEDDINGS))]
    embeddings, seen = read_vectors(files.normalise(path), settings.embeddings, settings.seed)
    counts.update(prefixed("word vectors", seen))
    return [embeddings]


def are_stored(path: str) -> bool:
    return folders.exists(f"{files.normalise(path)}/{storage.EMBEDDINGS}")


def prefixed(prefix: str, counts: Counter[str]) -> Counter[str]:
    return Counter({f"{prefix}: {what}": count for what, count in counts.items()})
