"""Strict scores, and BioCreative II's official score with alternative spans."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import Array, list_values, one_array, owners

SPAN = ["doc_id", "start", "end", "type"]


@dataclass(frozen=True)
class Score:
    tp: int
    fp: int
    fn: int

    @property
    def precision(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)

    @property
    def recall(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)

    @property
    def f1(self) -> float:
        return 2 * self.tp / max(2 * self.tp + self.fp + self.fn, 1)

    def as_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("tp", "fp", "fn", "precision", "recall", "f1")}


@dataclass(frozen=True)
class Judgement:
    found: Array  # [gold mentions] whether each was predicted
    right: Array  # [predictions] whether each is accepted

    def score(self, gold: Array | slice = slice(None), predicted: Array | slice = slice(None)) -> Score:
        found = self.found[gold]
        return Score(int(found.sum()), int((~self.right[predicted]).sum()), int((~found).sum()))


def spans_of(documents: pa.Table, column: str = "mentions") -> pa.Table:
    """The distinct annotations of documents, one to a row."""
    spans, offsets = list_values(documents[column])
    return distinct(pa.table([documents["id"].take(owners(offsets)), *map(spans.field, SPAN[1:])], SPAN))


def distinct(mentions: pa.Table) -> pa.Table:
    schema = pa.schema(zip(SPAN, [pa.string(), pa.int32(), pa.int32(), pa.string()], strict=True))
    return mentions.select(SPAN).cast(schema).group_by(SPAN, use_threads=False).aggregate([])


def _numbered(table: pa.Table) -> pa.Table:
    return table.select(SPAN).append_column("row", pa.array(np.arange(len(table))))


def _among(rows: pa.Table, size: int) -> Array:
    return np.bincount(one_array(rows["row"]).to_numpy(), minlength=size) > 0


def _matched(table: pa.Table, other: pa.Table) -> Array:
    return _among(_numbered(table).join(other.select(SPAN), SPAN, join_type="left semi"), len(table))


class Gold:
    """Gold documents, ready to judge predictions."""

    def __init__(self, documents: pa.Table) -> None:
        self.ids, self.mentions = one_array(documents["id"]), spans_of(documents)
        has_alternatives = documents["alternatives"].null_count < len(documents)
        self.alternatives = spans_of(documents, "alternatives") if has_alternatives else None

    def strict(self, predicted: pa.Table) -> Judgement:
        return Judgement(_matched(self.mentions, predicted), _matched(predicted, self.mentions))

    def official(self, predicted: pa.Table) -> Judgement:
        """As the task's script: a predicted alternative finds every gold mention that it overlaps."""
        strict = self.strict(predicted)
        if self.alternatives is None:
            return strict
        accepted = _matched(predicted, self.alternatives)
        hits = predicted.select(SPAN).filter(accepted).rename_columns(["doc_id", "from", "to", "type"])
        near = _numbered(self.mentions).join(hits, ["doc_id", "type"], join_type="inner")
        near = near.filter((pc.field("from") < pc.field("end")) & (pc.field("start") < pc.field("to")))
        return Judgement(strict.found | _among(near, len(self.mentions)), strict.right | accepted)

    def by_document(self, predicted: pa.Table) -> Array:
        """[documents, 3] official tp, fp and fn"""
        judgement = self.official(predicted)
        parts = (self.mentions, judgement.found), (predicted, ~judgement.right), (self.mentions, ~judgement.found)
        rows = (pc.index_in(table["doc_id"].filter(chosen), self.ids).to_numpy() for table, chosen in parts)
        return np.column_stack([np.bincount(row, minlength=len(self.ids)) for row in rows])

    def report(self, predicted: pa.Table) -> dict[str, Any]:
        """What `graphner evaluate --json` prints, for distinct predictions."""
        strict = self.strict(predicted)
        report: dict[str, Any] = {"strict": strict.score().as_dict()}
        if self.alternatives is not None:
            report["official"] = self.official(predicted).score().as_dict()
        gold_types, predicted_types = self.mentions["type"].to_numpy(), predicted["type"].to_numpy()
        report["by_type"] = {
            name: strict.score(gold_types == name, predicted_types == name).as_dict()
            for name in sorted({*gold_types, *predicted_types})
        }
        return report
