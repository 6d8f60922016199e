"""A student learns from gold documents and from those that a teacher has labelled."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.model.calibration import Calibration, fit_logistic
from graphner_spark.model.tagger import Model
from graphner_spark.model.training import Trainer

_HELD_BYTES = 2 << 20
_UNEARNED = 0.5  # of the confidence that teaching adds; so it was on development data of genes, chemicals and diseases


def taught(trainer: Trainer, untaught: Model, labelled: pa.Table, counts: Counter[str]) -> Model:
    """`untaught` is what the trainer makes of the gold alone; `labelled` has `text` and a teacher's `mentions`.

    The teacher has seen the gold, and its labels give away what it learned there, so no gold can judge the student.
    Without development data, settings are those chosen for the untaught CRF, and scores are drawn towards its.
    """
    if trainer.development is not None:
        return replace(trainer, model_labelled=labelled).train(counts=counts)
    held = min(np.searchsorted(np.cumsum(pc.binary_length(labelled["text"])), _HELD_BYTES), len(labelled) // 10)
    student = replace(trainer, model_labelled=labelled[held:]).train(counts=counts)
    theirs, own = (np.sort(model.tag(labelled["text"][:held])["score"].to_numpy()) for model in (untaught, student))
    if not len(theirs):
        return student
    matched = np.array(fit_logistic(np.quantile(theirs, np.linspace(0, 1, len(own))), (0.0, 1.0), own))
    shift, scale = (_UNEARNED * matched + (1 - _UNEARNED) * np.array([0, 1])).tolist()
    parts = ((shift + scale * first, *(scale * slope for slope in slopes)) for first, *slopes in student.calibration)
    return replace(student, calibration=Calibration(*parts))
