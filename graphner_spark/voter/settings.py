"""Settings of the voter."""

import math
from typing import Any, Literal

from pydantic import Field, create_model, field_validator

from graphner_spark.config import Section
from graphner_spark.voter.members.base import Member
from graphner_spark.voter.members.registry import MEMBERS

FOLDS = 4
_STACKED_MENTIONS = 4000  # enough for the few weights of the second stage
_TABLES: dict[str, Any] = {name: (kind, kind()) for name, kind in MEMBERS.items()}
MemberTables: Any = create_model("MemberTables", __base__=Section, **_TABLES)


class VoterSettings(MemberTables):
    members: tuple[str, ...] = Field(("crf", "stanford", "marmot", "crfpp", "mitie"), min_length=1)
    combine: Literal["posteriors", "labels", "majority"] = "posteriors"
    folds: int | None = Field(None, ge=1, le=FOLDS)
    in_context: bool = True
    cascade: float = Field(0.95, gt=0, le=1)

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
