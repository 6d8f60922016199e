"""What lies behind a score: the kinds of error, the trade of precision for recall, and errors that systems share."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.evaluation.scores import SPAN, Gold, Score

BOUNDARY, TYPE, SPURIOUS, MISSED = KINDS = "boundary", "type", "spurious", "missed"


def errors(gold: Gold, predicted: pa.Table) -> pa.Table:
    """Each false prediction, and each gold mention that nothing overlaps, with its `kind`.

    A false prediction that overlaps a gold mention has the wrong boundary if one of those has its type, else the wrong
    type. A gold mention that is overlapped but not found is not counted again.
    """
    judged, spans = gold.official(predicted), predicted.select(SPAN).cast(gold.mentions.schema)
    false, unfound = spans.filter(~judged.right), gold.mentions.filter(~judged.found)
    any_type, same_type = (_overlapped(false, gold.mentions, keys) for keys in (["doc_id"], ["doc_id", "type"]))
    missed = unfound.filter(~_overlapped(unfound, spans, ["doc_id"]))
    kinds = [*np.select([same_type, any_type], [BOUNDARY, TYPE], SPURIOUS).tolist(), *[MISSED] * len(missed)]
    return pa.concat_tables([false, missed]).append_column("kind", pa.array(kinds, pa.string()))


def _overlapped(spans: pa.Table, others: pa.Table, keys: list[str]) -> np.ndarray:
    """[spans] whether one of the others, with the same keys, overlaps each"""
    both = pa.concat_tables([spans, others])
    group = np.zeros(len(both), np.int64)
    for key in keys:
        rank = pc.rank(both[key], tiebreaker="dense").to_numpy().astype(np.int64)
        group = np.unique(group * (len(both) + 1) + rank, return_inverse=True)[1]
    start, end = ((group << 32) + both[edge].to_numpy() for edge in ("start", "end"))
    own, order = slice(len(spans)), len(spans) + np.argsort(start[len(spans) :])
    reach = np.append(-1, np.maximum.accumulate(end[order]))  # the furthest end of those that start before a place
    return reach[np.searchsorted(start[order], end[own])] > start[own]


def curve(gold: Gold, predicted: pa.Table) -> list[tuple[float, Score]]:
    """The score of the predictions at or above each threshold that leaves any."""
    kept = ((step / 20, predicted.filter(pc.field("score") >= step / 20)) for step in range(20))
    return [(threshold, gold.official(spans).score()) for threshold, spans in kept if len(spans)]


def shared_false_positives(gold: Gold, systems: Mapping[str, pa.Table]) -> list[tuple[tuple[str, ...], int]]:
    """How many false positives are made by exactly each set of systems, commonest first: the bars of an UpSet plot."""
    makers: dict[tuple[object, ...], tuple[str, ...]] = {}
    for name, predicted in systems.items():
        for span in zip(
            *predicted.select(SPAN).filter(~gold.official(predicted).right).to_pydict().values(), strict=True
        ):
            makers[span] = (*makers.get(span, ()), name)
    return Counter(makers.values()).most_common()
