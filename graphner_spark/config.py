"""The base of every algorithm's settings."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """One table of a settings file. A misspelt name is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
