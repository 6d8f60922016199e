"""Settings of the CRF and its trainers."""

from typing import Literal

from pydantic import Field

from graphner_spark.config import Section


class CrfSettings(Section):
    scheme: Literal["BIO", "BIOES"] = "BIOES"
    order: Literal[1, 2] = 1
    trainer: Literal["lbfgs", "elastic-net", "sgd", "perceptron", "passive-aggressive", "arow"] = "lbfgs"
    l2: float = Field(1.0, gt=0)
    l1: float = Field(0.1, ge=0)
    margin: float = Field(0.0, ge=0, le=20)
    iterations: int = Field(200, ge=1)
    tolerance: float = Field(1e-3, ge=0)
    min_count: int = Field(1, ge=1)
    prune: float = Field(0.0, ge=0)
