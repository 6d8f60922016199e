"""Trained taggers: tokens in, lattice scores out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from graphner_spark.compiled import Array
from graphner_spark.crf.features import Extractor, extract
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.weights import Found, Tables, Vocabulary, score_tokens, score_words
from graphner_spark.text import Tokens

_FEW_LABELS = 9  # with more, rows for the features of others would fill the memory


class Base(Protocol):
    """What the voter, the document-level pass and the graph step need of any tagger."""

    @property
    def lattice(self) -> Lattice: ...

    @property
    def transitions(self) -> Array: ...

    def scores(self, tokens: Tokens) -> Array:
        """[tokens, labels]"""


@dataclass(frozen=True)
class Crf:
    lattice: Lattice
    extractors: Sequence[Extractor]
    vocabulary: Vocabulary
    tables: Tables
    is_aligned: bool = False  # with others, which have the same vocabulary

    @property
    def transitions(self) -> Array:
        return self.tables.transitions

    def scores(self, tokens: Tokens) -> Array:
        features, found = extract(tokens, self.extractors), tokens.shared(_found) if self.is_aligned else None
        rows = self.vocabulary.look_up(features, len(tokens.words), len(tokens), found)
        return score_tokens(self.tables, score_words(self.tables, rows), tokens.word, rows.token, tokens.sentences)


def _found(tokens: Tokens) -> Found:
    return {}


def aligned(bases: Sequence[Base]) -> list[Base]:
    """The same scores, but small CRFs share a vocabulary, so that a batch's features are looked up once for all."""
    small = {
        n: base for n, base in enumerate(bases) if isinstance(base, Crf) and len(base.lattice.labels) <= _FEW_LABELS
    }
    if len(small) < 2:
        return list(bases)
    union = Vocabulary.union([crf.vocabulary for crf in small.values()])
    moved = {
        n: replace(crf, vocabulary=union, tables=crf.vocabulary.moved(crf.tables, union), is_aligned=True)
        for n, crf in small.items()
    }
    return [moved.get(n, base) for n, base in enumerate(bases)]
