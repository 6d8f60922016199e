"""The CRF that `--method crf` trains alone. Its settings are the [crf] table."""

from graphner_spark.crf.features import Features
from graphner_spark.crf.features.registry import EXTRACTORS
from graphner_spark.crf.model import Base
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.text import Tokens
from graphner_spark.voter.members.base import Lesson, Member


class Banner(Member):
    def shared(self, crf: CrfSettings) -> object:
        return crf

    def train(self, lesson: Lesson) -> Base:
        return lesson.fit_crf([self, *lesson.knowledge], lesson.crf)

    def __call__(self, tokens: Tokens, features: Features) -> None:
        for extractor in EXTRACTORS:
            extractor(tokens, features)
