"""Settings of the CRF and its trainers."""

from typing import Literal, Self

from pydantic import Field, model_validator

from graphner_spark.config import Section


class CrfSettings(Section):
    scheme: Literal["BIO", "BIOES"] = "BIOES"
    order: Literal[1, 2] = 1
    trainer: Literal["lbfgs", "elastic-net", "sgd", "perceptron", "passive-aggressive", "arow"] = "lbfgs"
    l2: float = Field(8.0, gt=0)
    margin: float = Field(4.0, ge=0, le=20)
    c1: float = Field(0.1, ge=0)  # CRFsuite's penalties; its trainers have no margin, and want far less
    c2: float = Field(0.5, ge=0)
    iterations: int = Field(200, ge=1)
    tolerance: float = Field(3e-3, ge=0)

    @property
    def margin_used(self) -> float:
        return self.margin if self.trainer == "lbfgs" else 0

    @model_validator(mode="after")
    def _has_a_trainer(self) -> Self:
        if self.order == 2 and self.trainer != "lbfgs":
            raise ValueError("only the lbfgs trainer fits a model of second order")
        return self
