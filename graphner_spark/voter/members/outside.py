"""Any other tagger, through its predictions. They come with each document, in a column of their own."""

from dataclasses import dataclass

import numpy as np

from graphner_spark.compiled import Array
from graphner_spark.crf.examples import OUTSIDE_COLUMN, claim, on_tokens
from graphner_spark.crf.lattice import Lattice
from graphner_spark.errors import InputError
from graphner_spark.text import Tokens

_SURE = 8.0  # the score of the label that it gave


@dataclass(frozen=True)
class Outside:
    lattice: Lattice
    name: str

    @property
    def transitions(self) -> Array:
        return np.zeros(self.lattice.size, np.float32)

    def scores(self, tokens: Tokens) -> Array:
        if (column := tokens.given.get(OUTSIDE_COLUMN + self.name)) is None:
            raise InputError(
                f"the model needs the predictions of {self.name}: use `graphner tag --outside {self.name}=PATH`"
            )
        labels = self.lattice.labels
        spans, start, end = on_tokens(column, tokens, labels.types)
        kept = claim(spans.first, spans.stop, np.lexsort((spans.type, start, start - end)), len(tokens))
        return np.eye(len(labels), dtype=np.float32)[labels.encode(spans.where(kept), len(tokens))] * np.float32(_SURE)
