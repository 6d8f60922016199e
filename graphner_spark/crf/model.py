"""A trained CRF: tokens in, lattice scores out."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphner_spark.compiled import Array
from graphner_spark.crf.features import Extractor, extract
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.weights import Tables, Vocabulary, score_tokens, score_words
from graphner_spark.text import Tokens


@dataclass(frozen=True)
class Crf:
    lattice: Lattice
    extractors: Sequence[Extractor]
    vocabulary: Vocabulary
    tables: Tables

    def scores(self, tokens: Tokens) -> Array:
        """[tokens, labels]"""
        rows = self.vocabulary.look_up(extract(tokens, self.extractors), len(tokens.words), len(tokens))
        return score_tokens(self.tables, score_words(self.tables, rows), tokens.word, rows.token, tokens.sentences)
