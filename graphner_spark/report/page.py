"""The page: what each section shows, and the template that lays it out and escapes all text."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import Array
from graphner_spark.errors import InputError
from graphner_spark.evaluation import errors
from graphner_spark.evaluation.scores import Gold
from graphner_spark.graph.vectors import UNIT
from graphner_spark.model.mentions import pieces
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.report.changes import Explainer, spellings
from graphner_spark.report.sample import Sample, sample_of, texts_in
from graphner_spark.updates import store

MARK = '<meta name="generator" content="graphner report">'
THIS_RUN = "this run"
_PASSAGES, _PASSAGE_LENGTH, _NAMES, _CHANGES, _RETAGGED_BYTES, _EXAMPLES = 12, 1500, 20, 15, 2 << 20, 8


def page(
    folder: str,
    run: dict[str, Any],
    model_named: Callable[[str], Model],
    gold: pa.Table | None = None,
    systems: Mapping[str, pa.Table] | None = None,
) -> str:
    """`model_named` opens a model as the run had it. `systems` are predictions for the gold, THIS_RUN's among them."""
    sample, graphs, models = sample_of(folder, run, gold), [], []
    for name in run["settings"]["graphs"]:
        try:
            models.append(model := model_named(name))
            graphs.append(
                _graph(Explainer(model, f"{folder}/{store.GRAPH}/{name}", run["settings"]["seed"]), sample, run)
            )
        except InputError as error:
            graphs.append({"name": name, "missing": str(error)})
    types = list(dict.fromkeys(name for model in run["models"].values() for name in model["types"]))
    accuracy = None
    if gold is not None and systems:
        plain = (
            {"without the graph": _plain(models, gold, systems[THIS_RUN])} if len(models) == len(run["models"]) else {}
        )
        accuracy = _accuracy(gold, {**systems, **plain})
    loader = jinja2.PackageLoader("graphner_spark.report", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("page.html").render(
        name=folder.rpartition("/")[2],
        run=run,
        types=types,
        sampled=sample.documents,
        passages=_passages(sample),
        names={name: _commonest(sample.mentions.filter(pc.field("type") == name)) for name in types},
        scores=_histogram(sample.mentions["score"].to_numpy(), np.linspace(0, 1, 21), "{:.2f}"),
        graphs=graphs,
        accuracy=accuracy,
    )


def _histogram(values: Array, edges: Array, label: str) -> list[tuple[str, int]]:
    """The last bin also takes what lies beyond it."""
    counts = np.histogram(np.minimum(values, edges[-1]), edges)[0]
    return [(label.format(edge), int(count)) for edge, count in zip(edges, counts, strict=False)]


def _long_tailed(values: Array, least: float, step: float) -> list[tuple[str, int]]:
    """Twenty bins, a whole number of steps wide, that reach past nearly all the values."""
    width = step * np.ceil(np.quantile(np.append(values, step), 0.995) / 20 / step)
    return _histogram(values, least + width * np.arange(21), "{:g}")


def _commonest(mentions: pa.Table) -> list[tuple[str, int]]:
    counted = mentions.group_by("text").aggregate([([], "count_all")])
    top = counted.sort_by([("count_all", "descending"), ("text", "ascending")])[:_NAMES]
    return list(zip(top["text"].to_pylist(), top["count_all"].to_pylist(), strict=True))


def _passages(sample: Sample) -> list[dict[str, Any]]:
    texts = sample.texts.filter(pc.field("id").isin(sample.mentions["doc_id"].unique()))
    return [
        {
            "id": row["id"],
            "pieces": list(
                pieces(
                    row["text"][:_PASSAGE_LENGTH], sample.mentions.filter(pc.field("doc_id") == row["id"]).to_pylist()
                )
            ),
            "cut": len(row["text"]) > _PASSAGE_LENGTH,
        }
        for row in texts.take(np.arange(0, len(texts), max(1, len(texts) // _PASSAGES))[:_PASSAGES]).to_pylist()
    ]


def _graph(explainer: Explainer, sample: Sample, run: dict[str, Any]) -> dict[str, Any]:
    sizes = np.cumsum(pc.binary_length(sample.texts["text"]).to_numpy())
    documents = sample.texts[: 1 + np.searchsorted(sizes, _RETAGGED_BYTES)]
    counts, changes = explainer.changes(documents, sample.mentions, _CHANGES)
    reasons = [reason for change in changes for reason in change["reasons"]]
    wanted = [vertex["vertex"] for reason in reasons for vertex in (reason, *reason["neighbours"])]
    labelled = texts_in(run["paths"]["labelled"] or explainer.model.training.get("files", []), run)
    pulls = explainer.edges.group_by("neighbour").aggregate([([], "count_all"), ("similarity", "sum")])
    return {
        "name": explainer.model.name,
        "missing": None,
        "documents": len(documents),
        "counts": counts,
        "changes": changes,
        "spelt": spellings(wanted, chain(labelled, sample.seen)),
        "influencees": _long_tailed(pulls["count_all"].to_numpy(), 1, 1),
        "influence": _long_tailed(pulls["similarity_sum"].to_numpy() / UNIT**2, 0, 0.25),
    }


def _plain(models: Sequence[Model], gold: pa.Table, ours: pa.Table) -> pa.Table:
    """The same models' mentions without the graph, of the types that are being scored."""
    return Tagger(tuple(models)).mentions(gold)[0].filter(pc.field("type").isin(ours["type"].unique()))


def _accuracy(documents: pa.Table, systems: Mapping[str, pa.Table]) -> dict[str, Any]:
    gold, ours = Gold(documents), systems[THIS_RUN]
    wrong, texts = (
        errors.errors(gold, ours),
        dict(zip(documents["id"].to_pylist(), documents["text"].to_pylist(), strict=True)),
    )

    def examples_of(kind: str) -> list[dict[str, Any]]:
        rows = wrong.filter(pc.field("kind") == kind).sort_by([("doc_id", "ascending"), ("start", "ascending")])
        examples = []
        for row in rows.take(np.arange(0, len(rows), max(1, len(rows) // _EXAMPLES))[:_EXAMPLES]).to_pylist():
            start, marked = (
                max(row["start"] - 50, 0),
                gold.mentions.filter(pc.field("doc_id") == row["doc_id"]).to_pylist(),
            )
            text = texts[row["doc_id"]]
            truth = [text[m["start"] : m["end"]] for m in marked if m["start"] < row["end"] and row["start"] < m["end"]]
            shifted = row | {"start": row["start"] - start, "end": row["end"] - start}
            examples.append({"pieces": list(pieces(text[start : row["end"] + 50], [shifted])), "gold": truth})
        return examples

    return {
        "basis": "strict" if gold.alternatives is None else "official",
        "reports": {name: gold.report(found) for name, found in systems.items()},
        "curve": errors.curve(gold, ours),
        "kinds": [(kind, wrong["kind"].to_pylist().count(kind)) for kind in errors.KINDS],
        "examples": {kind: examples_of(kind) for kind in errors.KINDS},
        "shared": errors.shared_false_positives(gold, systems)[:20],
    }
