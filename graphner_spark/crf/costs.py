"""Softmax-margin costs (Gimpel and Smith, 2010): by how much the gold label has to beat each other label."""

import numpy as np

from graphner_spark.compiled import Array, ranges
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.labels import OUTSIDE, Labels

FULL = 8  # costs are eighths of the margin, a byte each
_SPURIOUS = 6  # a label where the gold has O costs less than a miss, which evens out precision and recall


def costs_of(examples: Examples, labels: Labels, gold: Array) -> Array:
    """[tokens, labels]. A label that one of the annotators' alternative spans gives costs half."""
    table = np.full((len(labels),) * 2, FULL, np.uint8)
    table[OUTSIDE] = _SPURIOUS
    np.fill_diagonal(table, 0)
    costs, others, spans = table[gold], examples.alternatives, examples.spans
    # Under an alternative, what it leaves of the gold mentions that it overlaps is O.
    first, stop = np.searchsorted(spans.stop, others.first, "right"), np.searchsorted(spans.first, others.stop)
    other, span = np.repeat(np.arange(len(first)), stop - first), ranges(first, stop)
    before = ranges(np.minimum(spans.first[span], others.first[other]), others.first[other])
    after = ranges(others.stop[other], np.maximum(spans.stop[span], others.stop[other]))
    token = np.concatenate([ranges(others.first, others.stop), before, after])
    label = np.append(labels.of_spans(others), np.full(len(before) + len(after), OUTSIDE))
    costs[token, label] = table[gold[token], label] // 2
    return costs
