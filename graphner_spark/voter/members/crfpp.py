"""In the role of CRF++: templates of word unigrams and bigrams, and nothing else."""

from typing import Literal

from pydantic import Field

from graphner_spark.crf.features import Features
from graphner_spark.crf.features.context import at_offsets, named
from graphner_spark.crf.model import Base
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.text import Tokens
from graphner_spark.voter.members.base import Lesson, Member


class CrfPlusPlus(Member):
    """The options are those of the CRFVoter paper's Table 4."""

    algorithm: Literal["L1", "L2"] = "L2"
    c: float = Field(3.0, gt=0)  # the inverse of the penalty

    def train(self, lesson: Lesson) -> Base:
        if self.algorithm == "L1":
            return lesson.fit_crf([self], CrfSettings(trainer="elastic-net", c1=1 / self.c, c2=0))
        return lesson.fit_crf([self], CrfSettings(l2=1 / self.c, margin=2))

    def __call__(self, tokens: Tokens, features: Features) -> None:
        words = tokens.words.identity
        features.window.append(named("word", words))
        features.token += [at_offsets(f"words {run}", tokens, words, *run) for run in ((-1, 0), (0, 1))]
