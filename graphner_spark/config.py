"""The base of every algorithm's settings."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """One table of a settings file. A misspelt name is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def updated(self, other: Self) -> Self:
        """With the values that `other` was given, as against those that it has by default."""
        return self.model_copy(update=other.model_dump(exclude_unset=True))
