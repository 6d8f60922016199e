"""The one interface of a member."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from graphner_spark.config import Section
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.features import Extractor, Features
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.model import Base, Crf
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.crf.training import fit
from graphner_spark.text import Tokens


@dataclass(frozen=True)
class Lesson:
    """What a member learns from."""

    examples: Examples
    types: tuple[str, ...]
    knowledge: Sequence[Extractor]  # word vectors and lexicons, for the members that use them
    crf: CrfSettings  # its label scheme is every member's
    seed: int = 0
    start: Base | None = None  # the same member, trained on most of the examples
    advance: Callable[[], None] = lambda: None

    @property
    def labels(self) -> Labels:
        return Labels(self.types, self.crf.scheme)

    def fit_crf(self, extractors: Sequence[Extractor], settings: CrfSettings) -> Crf:
        start, settings = (
            self.start if isinstance(self.start, Crf) else None,
            settings.model_copy(update={"scheme": self.crf.scheme}),
        )
        return fit(self.examples, self.types, extractors, settings, start=start, advance=self.advance)


class Member(Section):
    """A kind of tagger, with its settings. One that is a linear model is also the extractor of its own features."""

    slow: ClassVar[bool] = False  # the cascade asks it only where the others are unsure

    def check(self) -> None:
        """Raise InputError if it cannot be trained here."""

    def shared(self, crf: CrfSettings) -> object:
        """What its training takes from the [crf] table."""
        return crf.scheme

    def train(self, lesson: Lesson) -> Base:
        raise NotImplementedError

    def __call__(self, tokens: Tokens, features: Features) -> None:
        raise NotImplementedError
