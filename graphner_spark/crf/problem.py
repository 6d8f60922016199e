"""What every trainer starts from, and how its weights become a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphner_spark.compiled import Array
from graphner_spark.crf.costs import costs_of
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.features import Extractor, extract
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Crf
from graphner_spark.crf.weights import Rows, Tables, Vocabulary, table_shapes

_NEGLIGIBLE = 0.01
# Tokens times labels. Past this, word bigrams seen once would fill the memory for a tenth of a point.
_LARGE = 12_000_000


@dataclass(frozen=True)
class Problem:
    examples: Examples
    lattice: Lattice
    extractors: Sequence[Extractor]
    vocabulary: Vocabulary
    rows: Rows
    gold: Array  # [tokens] labels
    costs: Array  # [tokens, labels]

    @classmethod
    def of(cls, examples: Examples, lattice: Lattice, extractors: Sequence[Extractor]) -> "Problem":
        tokens, labels = examples.tokens, lattice.labels
        features = extract(replace(tokens), extractors)  # a copy, so that the hashes are not kept with the examples
        vocabulary = Vocabulary.of(features, 1 if len(tokens) * len(labels) < _LARGE else 2)
        rows, gold = (
            vocabulary.look_up(features, len(tokens.words), len(tokens)),
            labels.encode(examples.spans, len(tokens)),
        )
        return cls(examples, lattice, extractors, vocabulary, rows, gold, costs_of(examples, labels, gold))

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the weight tables."""
        return table_shapes(self.vocabulary, self.rows, len(self.lattice.labels), self.lattice.size)

    def model(self, tables: Tables) -> Crf:
        """Without the features whose weights are all next to nothing: most of them, and they cost cache misses."""
        window, local = (np.abs(table).max(axis=1) > _NEGLIGIBLE for table in tables[:2])
        vocabulary = Vocabulary(self.vocabulary.window[window[1:]], self.vocabulary.local[local[1:]])
        window[0] = local[0] = True
        kept = Tables(tables.window[window], tables.local[local], tables.dense.copy(), tables.transitions.copy())
        return Crf(self.lattice, self.extractors, vocabulary, kept)
