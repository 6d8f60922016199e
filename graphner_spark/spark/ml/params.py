"""The Params that estimators and their models share, and the settings that they stand for."""

from typing import TYPE_CHECKING, Any, Self, TypedDict

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasInputCol, HasOutputCol, HasSeed
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, NullType, StringType

from graphner_spark.errors import InputError
from graphner_spark.settings import Settings, parse_settings, with_values

_SETTINGS = {
    "seed": "seed",
    "k": "graph.k",
    "alpha": "propagation.alpha",
    "l2": "crf.l2",
    "margin": "crf.margin",
    "maxIter": "crf.iterations",
    "members": "voter.members",
    "useGraph": "training.graph",
}


class TaggingOptions(TypedDict, total=False):
    inputCol: str
    outputCol: str
    seed: int
    useGraph: bool
    k: int
    alpha: float
    settings: str


def param(name: str, doc: str, converter: Any) -> Param:
    return Param(Params._dummy(), name, doc, converter)


class Keywords(Params):
    """Takes Params as keywords, and has pyspark.ml's setX and getX for each."""

    def __init_subclass__(cls) -> None:
        def add(name: str) -> None:
            capital = name[0].upper() + name[1:]
            setattr(cls, f"set{capital}", lambda self, value: self._set(**{name: value}))
            setattr(cls, f"get{capital}", lambda self: self.getOrDefault(name))

        for name in (name for name in dir(cls) if isinstance(getattr(cls, name, None), Param)):
            add(name)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def setParams(self, **params: Any) -> Self:
        if unknown := [name for name in params if not self.hasParam(name)]:
            raise TypeError(f"there is no param {unknown[0]!r}; there are {', '.join(p.name for p in self.params)}")
        return self._set(**params)


class TaggingParams(Keywords, HasInputCol, HasOutputCol, HasSeed):
    useGraph = param("useGraph", "the graph step, if the model keeps what it needs", TypeConverters.toBoolean)
    k = param("k", "neighbours of a vertex", TypeConverters.toInt)
    alpha = param("alpha", "the CRF's share of the mix; chosen in training if unset", TypeConverters.toFloat)
    settings = param("settings", "any other settings, as the text of a TOML file", TypeConverters.toString)

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(inputCol="text", outputCol="mentions", seed=0, useGraph=True, settings="")

    def _settings(self) -> Settings:
        given = {_SETTINGS[p.name]: self.getOrDefault(p) for p in self.params if p.name in _SETTINGS and self.isSet(p)}
        return with_values(parse_settings(self.getOrDefault(self.settings), "settings: "), given)

    def _text(self, dataset: DataFrame) -> Column:
        name = self.getInputCol()
        if not isinstance(type_of(dataset, name), StringType | NullType):
            raise InputError(f"the column {name!r} holds {type_of(dataset, name).simpleString()}, not text")
        return column(name).cast("string")


def column(name: str) -> Column:
    """By its very name, which may hold dots."""
    return F.col("`" + name.replace("`", "``") + "`")


def type_of(dataset: DataFrame, name: str) -> DataType:
    if name not in dataset.columns:
        raise InputError(f"there is no column {name!r} (found: {', '.join(dataset.columns)})")
    return dataset.schema[name].dataType
