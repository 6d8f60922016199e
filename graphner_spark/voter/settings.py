"""Settings of the voter, and the list of its members."""

import math
from typing import Literal

from pydantic import Field, field_validator

from graphner_spark.config import Section
from graphner_spark.voter.members.banner import Banner
from graphner_spark.voter.members.base import Member
from graphner_spark.voter.members.bilstm import BiLstm
from graphner_spark.voter.members.crfpp import CrfPlusPlus
from graphner_spark.voter.members.marmot import Marmot
from graphner_spark.voter.members.mitie import Mitie
from graphner_spark.voter.members.stanford import Stanford

FOLDS = 4
_STACKED_MENTIONS = 4000  # enough for the few weights of the second stage


class VoterSettings(Section):
    members: tuple[str, ...] = Field(("crf", "stanford", "marmot", "crfpp", "mitie"), min_length=1)
    combine: Literal["posteriors", "labels", "majority"] = "posteriors"
    folds: int | None = Field(None, ge=1, le=FOLDS)
    in_context: bool = True
    cascade: float = Field(0.95, gt=0, le=1)

    crf: Banner = Banner()
    stanford: Stanford = Stanford()
    marmot: Marmot = Marmot()
    crfpp: CrfPlusPlus = CrfPlusPlus()
    mitie: Mitie = Mitie()
    bilstm: BiLstm = BiLstm()

    @field_validator("members")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in names if name not in MEMBERS]:
            raise ValueError(f"there is no member {unknown[0]!r}; there are {', '.join(MEMBERS)}")
        return tuple(dict.fromkeys(names))

    @property
    def hard(self) -> bool:
        """Whether members give labels, and not posteriors."""
        return self.combine != "posteriors"

    def folds_for(self, mentions: int) -> int:
        return self.folds or math.ceil(FOLDS * _STACKED_MENTIONS / mentions)

    def member(self, name: str) -> Member:
        return getattr(self, name)


MEMBERS: dict[str, type[Member]] = {
    name: type(field.default) for name, field in VoterSettings.model_fields.items() if isinstance(field.default, Member)
}
