"""The models that a command was given, opened and checked before Spark starts."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from graphner_spark.cli.options import named_paths
from graphner_spark.crf.examples import entity_types, examples_of
from graphner_spark.errors import InputError
from graphner_spark.formats import Source, check_annotated, discover, files, read_corpus
from graphner_spark.model import storage
from graphner_spark.model.bases import members_of
from graphner_spark.model.graphs import labelled_text, with_settings
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.output import finished_run
from graphner_spark.settings import Settings
from graphner_spark.voter.members.bilstm import Neural, need_torch
from graphner_spark.voter.members.outside import Outside

# These set how work is shared out and what is refused, and have no part in a result.
_LIMITS = {"max_rejected_share", "max_record_mb", "split_mb", "block_vertices"}


def opened(
    names: Sequence[str], labelled: Sequence[str] | None, settings: Settings, *, graph: bool | None
) -> tuple[Model, ...]:
    """With any graph settings and labelled text that the user gave in the place of their own."""
    if labelled and graph is False:
        raise InputError("--labelled is for the graph; leave it or --no-graph out")
    models = [storage.load_model(name, graph=graph is not False) for name in names]
    models = [with_settings(m, settings) for m in (_with_labelled(models, labelled, settings) if labelled else models)]
    if graph and not any(model.labelled for model in models):
        raise InputError(
            f"{names[0]}: the model keeps no labelled text to build a graph from; give some with --labelled"
        )
    if any(isinstance(member, Neural) for model in models for member in members_of(model.base).values()):
        need_torch()
    return Tagger(tuple(models)).models


def _with_labelled(models: Sequence[Model], paths: Sequence[str], settings: Settings) -> list[Model]:
    """Text that marks none of a model's types says nothing of them."""
    corpus = read_corpus(paths, settings.input.in_any_format())
    check_annotated(corpus.documents, "--labelled takes annotated text")
    marked, wanted = set(entity_types(corpus.documents)), Tagger(tuple(models)).types
    if marked.isdisjoint(wanted):
        raise InputError(
            f"{paths[0]}: it marks {', '.join(sorted(marked)) or 'nothing'}, and the model finds {', '.join(wanted)}; "
            "if they mean the same, set input.rename_types"
        )
    for what, count in corpus.counts.items():
        print(f"{paths[0]}: {what}: {count:,}", file=sys.stderr)
    return [
        model
        if marked.isdisjoint(model.types)
        else replace(
            model, labelled=labelled_text(examples_of(corpus.documents, model.types), model.base.lattice.labels)
        )
        for model in models
    ]


def outside_taggers(
    models: Sequence[Model], given: list[str] | None, settings: Settings
) -> tuple[dict[str, str | Sequence[Source]], list[str]]:
    """Where the predictions are that outside members stand for, and stamps that change when they do."""
    paths = {name: files.normalise(path) for name, path in named_paths(given).items()}
    needed = {
        name for model in models for name, member in members_of(model.base).items() if isinstance(member, Outside)
    }
    if needed != set(paths):
        wanted = " ".join(f"--outside {name}=PATH" for name in sorted(needed)) or "no --outside"
        raise InputError(f"{models[0].name}: the model takes {wanted}")
    found: dict[str, str | Sequence[Source]] = {}
    stamps = []
    for name, path in sorted(paths.items()):
        if (run := finished_run(path)) and "mentions" in run["parts"]:
            found[name] = path
            stamps.append(run["run"])
        else:
            found[name] = sources = discover([path], settings.input.in_any_format()).sources
            stamps += (source.stamp for source in sources)
    return found, stamps


def identity(models: Sequence[Model], settings: Settings, *, every_graph: bool = False) -> dict[str, Any]:
    """All that decides a run's mentions, but for its input."""
    graphs = {
        model.name: {
            "labelled": model.labelled.digest,
            "graph": model.graph.model_dump(exclude=_LIMITS),
            "propagation": model.propagation.model_dump(),
        }
        for model in models
        if model.labelled and (every_graph or model.uses_graph)
    }
    return {
        "models": {model.name: {"types": model.types, "sha256": model.sha256} for model in models},
        "settings": {"seed": settings.seed, "input": settings.input.model_dump(exclude=_LIMITS), "graphs": graphs},
    }


def as_in(run: dict[str, Any], name: str) -> Model:
    """A model that a run used with its graph, opened again as it was then."""
    used, path = run["settings"]["graphs"][name], run["paths"]["models"][list(run["models"]).index(name)]
    given = {"input": run["settings"]["input"], "graph": used["graph"], "propagation": used["propagation"]}
    model, settings = storage.load_model(path), Settings.model_validate(given)
    if run["paths"]["labelled"]:
        with suppress(InputError):  # it may have been meant for another of the run's models
            [model] = _with_labelled([model], run["paths"]["labelled"], settings)
    if model.sha256 != run["models"][name]["sha256"] or not model.labelled or model.labelled.digest != used["labelled"]:
        raise InputError(f"{path}: the model, or its labelled text, has changed since the run")
    return with_settings(model, settings)
