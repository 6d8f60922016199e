"""In the role of MarMoT: a higher-order CRF on long affixes, lexicons and vectors, trained by SGD."""

from typing import Literal

from pydantic import Field

from graphner_spark.crf.features import Features
from graphner_spark.crf.features.banner import BRIEF_SHAPE, word_features
from graphner_spark.crf.features.context import at_offsets, named, ngrams
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Base
from graphner_spark.crf.sgd import fit_by_sgd
from graphner_spark.text import Tokens
from graphner_spark.voter.members.base import Lesson, Member


class Marmot(Member):
    order: Literal[1, 2] = 2
    epochs: int = Field(10, ge=1)
    rate: float = Field(0.01, gt=0)
    l2: float = Field(2.0, ge=0)
    max_affix_length: int = Field(10, ge=1, le=20)

    def train(self, lesson: Lesson) -> Base:
        lattice, options = Lattice(lesson.labels, self.order), self.model_dump(include={"epochs", "rate", "l2"})
        return fit_by_sgd(
            lesson.examples, lattice, [self, *lesson.knowledge], hinge=False, margin=4, seed=lesson.seed, **options
        )

    def __call__(self, tokens: Tokens, features: Features) -> None:
        words = tokens.words
        features.window += [named("word", words.lower), word_features(words)[BRIEF_SHAPE]]
        features.own.append(ngrams(words, 1, self.max_affix_length, inner=False))
        features.token += [at_offsets(f"words {run}", tokens, words.lower, *run) for run in ((-1, 0), (0, 1))]
