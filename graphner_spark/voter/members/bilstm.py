"""In the role of Lample's tagger: a BiLSTM-CRF with a character encoder. Only `network.py` imports PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from graphner_spark.compiled import Array
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Base
from graphner_spark.errors import InputError
from graphner_spark.text import Tokens
from graphner_spark.voter.members.base import Lesson, Member

if TYPE_CHECKING:
    from graphner_spark.voter.members.network import Network


def need_torch() -> None:
    if not find_spec("torch"):
        raise InputError("the BiLSTM needs PyTorch: install the extra `neural`, as in pip install '.[neural]'")


class BiLstm(Member):
    slow: ClassVar[bool] = True

    hidden: int = Field(200, ge=1, le=2048)
    layers: int = Field(1, ge=1, le=8)
    epochs: int = Field(25, ge=1)
    max_tokens: int = Field(8_000_000, ge=1)  # over all epochs; a larger corpus gets fewer
    rate: float = Field(0.004, gt=0)
    margin: float = Field(2.0, ge=0, le=20)
    dropout: float = Field(0.4, ge=0, lt=1)

    def check(self) -> None:
        need_torch()

    def train(self, lesson: Lesson) -> Base:
        from graphner_spark.voter.members.network import fit_network

        start = lesson.start.weights if isinstance(lesson.start, Neural) else None
        return Neural(Lattice(lesson.labels), lesson.knowledge, fit_network(self, lesson, start))


@dataclass(frozen=True)
class Neural:
    """A trained network, as plain arrays."""

    lattice: Lattice
    extractors: Sequence[Extractor]
    weights: dict[str, Array]

    @property
    def transitions(self) -> Array:
        return self.weights["transitions"]

    @cached_property
    def _network(self) -> "Network":
        need_torch()
        from graphner_spark.voter.members.network import Network

        return Network.of(self.weights)

    def scores(self, tokens: Tokens) -> Array:
        return self._network.scores(tokens, self.extractors)
