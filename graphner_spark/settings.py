"""All settings, as a TOML file holds them. conf/default.toml describes each."""

import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, model_validator

from graphner_spark.config import Section
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.embeddings.settings import EmbeddingSettings
from graphner_spark.errors import InputError
from graphner_spark.formats.settings import InputSettings
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.voter.settings import VoterSettings


class TrainingSettings(Section):
    held_out: float = Field(0.25, ge=0, le=0.5)
    consistency: bool = True
    graph: bool = True


class DistilSettings(Section):
    rounds: int = Field(1, ge=1, le=100)
    max_tokens: int = Field(20_000_000, ge=1, le=100_000_000)
    weight: float = Field(0.25, gt=0, le=1)
    max_mb: float | None = Field(None, gt=0)


class Range(Section):
    """Whole numbers if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not be above high, and must be above 0 on a log scale")
        return self


class TuneSettings(Section):
    search: Literal["bayesian", "random", "grid"] = "bayesian"
    trials: int = Field(24, ge=1)
    space: dict[str, Annotated[list[Any], Field(min_length=1)] | Range] = Field({})


class Settings(Section):
    seed: int = Field(0, ge=0, lt=2**32)
    input: InputSettings = InputSettings()
    training: TrainingSettings = TrainingSettings()
    crf: CrfSettings = CrfSettings()
    voter: VoterSettings = VoterSettings()
    embeddings: EmbeddingSettings = EmbeddingSettings()
    graph: GraphSettings = GraphSettings()
    propagation: PropagationSettings = PropagationSettings()
    distil: DistilSettings = DistilSettings()
    tune: TuneSettings = TuneSettings()
    spark: dict[str, str | int | float | bool] = Field({})


def read_settings(path: str | Path | None = None) -> Settings:
    try:
        text = Path(path).read_text("utf-8-sig") if path else ""
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    return parse_settings(text, f"{path}: ")


def parse_settings(text: str, where: str) -> Settings:
    try:
        values = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{where}{error}") from error
    if isinstance(values.get("spark"), dict):
        values["spark"] = _dotted(values["spark"])
    if isinstance(tune := values.get("tune"), dict) and isinstance(tune.get("space"), dict):
        tune["space"] = _dotted(tune["space"])
    return _validated(values, where)


def with_values(settings: Settings, values: Mapping[str, Any], where: str = "") -> Settings:
    """With some values changed, each by its dotted name, as in "crf.l2". None changes nothing."""
    given = settings.model_dump(exclude_unset=True)
    for name, value in values.items():
        *tables, last = name.split(".")
        if value is not None:
            reduce(lambda table, key: table.setdefault(key, {}), tables, given)[last] = value
    return _validated(given, where)


def as_toml(settings: Settings, leave_out: str) -> str:
    """The values that were given, as a settings file."""
    return tomli_w.dumps(settings.model_dump(exclude_unset=True, exclude_none=True, exclude={leave_out}))


def _validated(values: dict[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"{where}{'.'.join(map(str, first['loc']))}: {cause.removeprefix('Value error, ')}") from error


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads spark.driver.memory, unquoted, as tables within tables. A `Range` stays a table."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        flat |= (
            _dotted(value, f"{prefix}{name}.")
            if isinstance(value, dict) and "low" not in value
            else {prefix + name: value}
        )
    return flat
