"""All settings, as a TOML file holds them. conf/default.toml describes each."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from graphner_spark.config import Section
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.embeddings.settings import EmbeddingSettings
from graphner_spark.errors import InputError
from graphner_spark.formats.settings import InputSettings
from graphner_spark.graph.settings import GraphSettings, PropagationSettings


class TrainingSettings(Section):
    held_out: float = Field(0.25, ge=0, le=0.5)
    consistency: bool = True
    graph: bool = True


class Settings(Section):
    seed: int = Field(0, ge=0, lt=2**32)
    input: InputSettings = InputSettings()
    training: TrainingSettings = TrainingSettings()
    crf: CrfSettings = CrfSettings()
    embeddings: EmbeddingSettings = EmbeddingSettings()
    graph: GraphSettings = GraphSettings()
    propagation: PropagationSettings = PropagationSettings()
    spark: dict[str, str | int | float | bool] = Field({})


def read_settings(path: str | Path | None = None, **options: dict[str, Any]) -> Settings:
    """A file's settings. `options` holds, by table, values that take the place of the file's unless they are None."""
    try:
        values = tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if isinstance(values.get("spark"), dict):
        values["spark"] = _dotted(values["spark"])
    _validated(values, f"{path}: ")
    for table, given in options.items():
        values[table] = values.get(table, {}) | {name: value for name, value in given.items() if value is not None}
    return _validated(values, "")


def _validated(values: dict[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"{where}{'.'.join(map(str, first['loc']))}: {cause.removeprefix('Value error, ')}") from error


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads spark.driver.memory, unquoted, as tables within tables."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        flat |= _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
