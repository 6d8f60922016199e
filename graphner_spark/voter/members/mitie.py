"""In the role of MITIE: a structured support vector machine over word vectors and the look of words."""

from pydantic import Field

from graphner_spark.crf.features import Extractor, Features
from graphner_spark.crf.features.banner import word_features
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Base
from graphner_spark.crf.sgd import fit_by_sgd
from graphner_spark.embeddings.table import Embeddings
from graphner_spark.text import Tokens
from graphner_spark.voter.members.base import Lesson, Member


class Mitie(Member):
    epochs: int = Field(10, ge=1)
    rate: float = Field(0.01, gt=0)
    l2: float = Field(4.0, ge=0)

    def train(self, lesson: Lesson) -> Base:
        extractors: list[Extractor] = [self, *(part for part in lesson.knowledge if isinstance(part, Embeddings))]
        return fit_by_sgd(
            lesson.examples,
            Lattice(lesson.labels),
            extractors,
            hinge=True,
            margin=4,
            seed=lesson.seed,
            **self.model_dump(),
        )

    def __call__(self, tokens: Tokens, features: Features) -> None:
        features.window += list(word_features(tokens.words))
