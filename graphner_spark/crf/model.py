"""Trained taggers: tokens in, lattice scores out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from graphner_spark.compiled import Array
from graphner_spark.crf.features import Extractor, extract
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.weights import Tables, Vocabulary, score_tokens, score_words
from graphner_spark.text import Tokens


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

    @property
    def transitions(self) -> Array:
        return self.tables.transitions

    def scores(self, tokens: Tokens) -> Array:
        rows = self.vocabulary.look_up(extract(tokens, self.extractors), len(tokens.words), len(tokens))
        return score_tokens(self.tables, score_words(self.tables, rows), tokens.word, rows.token, tokens.sentences)
