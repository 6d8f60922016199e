"""A CRF in fewer bytes: word vectors folded into the scores that they give, half precision, and fewer features."""

from dataclasses import replace

import numpy as np

from graphner_spark.crf.model import Crf
from graphner_spark.crf.weights import Vocabulary
from graphner_spark.embeddings.table import Embeddings
from graphner_spark.errors import InputError
from graphner_spark.model import storage
from graphner_spark.model.tagger import Model

_HEADERS = 1000  # bytes by which the files' headers may grow


def shrunk(model: Model, megabytes: float) -> Model:
    """What only the graph step needs is not counted."""
    assert isinstance(model.base, Crf)
    crf = _folded(model.base)
    window, local = (table.astype(np.float16).astype(np.float32) for table in crf.tables[:2])
    crf = replace(crf, tables=crf.tables._replace(window=window, local=local))
    bare = storage.model_files(replace(model, base=_strongest(crf, 0), labelled=None))
    fixed = sum(map(len, bare.values())) + _HEADERS
    if fixed > 0.95e6 * megabytes:
        raise InputError(f"--max-mb {megabytes:g}: the word vectors and lexicons alone take {fixed / 1e6:.1f} MB")
    return replace(model, base=_strongest(crf, 1e6 * megabytes - fixed))


def _folded(crf: Crf) -> Crf:
    """With few labels, what a vector adds to the scores around it is shorter than the vector."""
    dense = crf.tables.dense
    if len(dense) <= dense.shape[1]:
        return crf
    [old] = (part for part in crf.extractors if isinstance(part, Embeddings))
    scores = old.vectors @ dense
    step = np.maximum(np.abs(scores).max(axis=0), 1e-9) / 127
    new = replace(old, vectors=np.rint(scores / step).astype(np.int8))
    extractors = [new if part is old else part for part in crf.extractors]
    return replace(crf, extractors=extractors, tables=crf.tables._replace(dense=np.diag(step).astype(np.float32)))


def _strongest(crf: Crf, room: float) -> Crf:
    """The features with the most weight for their bytes."""
    tables = [table[1:] for table in crf.tables[:2]]
    size = np.concatenate([np.full(len(table), 8 + 2 * table.shape[1]) for table in tables])
    order = np.argsort(-np.concatenate([(table**2).sum(axis=1) for table in tables]) / size, kind="stable")
    kept = np.zeros(len(size), bool)
    kept[order[np.cumsum(size[order]) <= room]] = True
    window, local = np.split(kept, [len(tables[0])])
    weights = crf.tables._replace(
        window=crf.tables.window[np.append(True, window)], local=crf.tables.local[np.append(True, local)]
    )
    return replace(
        crf, vocabulary=Vocabulary(crf.vocabulary.window[window], crf.vocabulary.local[local]), tables=weights
    )
