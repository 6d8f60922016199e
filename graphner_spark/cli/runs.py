"""What `tag`, `graph` and `convert` share: checks before Spark starts, then a staged run and its summary."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from graphner_spark.cli.console import ConsoleProgress, summarise
from graphner_spark.cli.options import Common, named_paths
from graphner_spark.errors import InputError
from graphner_spark.formats import WRITERS, Inputs, Source, discover, files
from graphner_spark.formats.corpus import passed_over
from graphner_spark.formats.registry import format_named
from graphner_spark.model import storage
from graphner_spark.model.bases import members_of
from graphner_spark.model.tagger import Model
from graphner_spark.output import Output, finished_run
from graphner_spark.settings import Settings
from graphner_spark.voter.members.bilstm import Neural, need_torch
from graphner_spark.voter.members.outside import Outside

if TYPE_CHECKING:
    from graphner_spark.spark.jobs.base import Job
    from graphner_spark.spark.jobs.tag import Tagging


def _open_model(folder: str, settings: Settings, *, graph: bool | None) -> tuple[Model, storage.Files]:
    """The model with any graph settings that the user gave in the place of its own."""
    folder = files.normalise(folder)
    stored = storage.read_files(folder, storage.MODEL, leave_out=storage.GRAPH_FILE if graph is False else None)
    model = storage.open_model(stored, folder.rpartition("/")[2])
    if graph and not model.labelled:
        raise InputError(f"{folder}: the model was trained with --no-graph, and has nothing to build a graph from")
    propagation = model.propagation.updated(settings.propagation)
    return replace(model, graph=model.graph.updated(settings.graph), propagation=propagation), stored


def _outside_taggers(model: Model, given: list[str] | None, settings: Settings) -> dict[str, str | Sequence[Source]]:
    """Where the predictions are that the model's outside members stand for."""
    members, paths = members_of(model.base), named_paths(given)
    needed = [name for name, member in members.items() if isinstance(member, Outside)]
    if set(needed) != set(paths):
        wanted = " ".join(f"--outside {name}=PATH" for name in needed) or "no --outside"
        raise InputError(f"{model.name}: the model takes {wanted}")
    if any(isinstance(member, Neural) for member in members.values()):
        need_torch()

    def located(path: str) -> str | Sequence[Source]:
        if (run := finished_run(path)) and "mentions" in run["parts"]:
            return path
        return discover([path], settings.input.in_any_format()).sources

    return {name: located(files.normalise(path)) for name, path in paths.items()}


def writers(names: Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys(format_named(name, WRITERS).name for name in names or []))


def find_inputs(paths: Sequence[str], settings: Settings, output: Output) -> Inputs:
    """An output may lie inside an input folder, but is never read as input."""
    for path in map(files.normalise, paths):
        if output.holds(path):
            raise InputError(f"{path}: this input lies in the output folder; name another --out")
    found = discover(paths, settings.input)
    sources = [source for source in found.sources if not output.holds(source.path)]
    if not sources:
        raise InputError(f"{paths[0]}: there is nothing to read but the output itself")
    return Inputs(sources, found.passed_over + Counter({"part of the output": len(found.sources) - len(sources)}))


def run(
    options: Common, inputs: Inputs, settings: Settings, output: Output, work: Callable[["Job"], dict[str, Any]]
) -> None:
    progress = ConsoleProgress()
    with output.writing():
        with options.job(inputs, settings, progress) as job:
            details = work(job)
        details["counts"].update(passed_over(inputs))
        versions = {name: version(name) for name in ("pyarrow", "numba", "numpy")} | {"spark": job.spark.version}
        read = len({source.path for source in inputs.sources})
        output.commit({"versions": versions, "files": read, **details, "seconds": progress.seconds})
    summarise(f"Wrote {output.folder}", details["counts"], details.get("graph", {}))


def run_model(
    command: str,
    options: Common,
    paths: Sequence[str],
    folder: str,
    out: str,
    outside: list[str] | None,
    work: Callable[["Tagging"], dict[str, Any]],
    *,
    graph: bool | None,
    rebuild: bool,
) -> None:
    settings = options.settings()
    model, stored = _open_model(folder, settings, graph=graph)
    with_graph = command == "graph" or (model.labelled is not None and not model.propagation.is_off)
    if graph and not with_graph:
        print("alpha is 1, so the graph would change nothing; set propagation.alpha to use it.", file=sys.stderr)
    predictions = _outside_taggers(model, outside, settings)
    output = Output(out, _identity(command, model, stored, settings, graph=with_graph), rebuild=rebuild)
    inputs = find_inputs(paths, settings, output)
    from graphner_spark.spark.jobs.tag import Tagging  # only now, so that a bad path is reported at once

    run(
        options,
        inputs,
        settings,
        output,
        lambda job: work(Tagging(job, model, stored, predictions, output, with_graph)),
    )


def _identity(command: str, model: Model, stored: storage.Files, settings: Settings, *, graph: bool) -> dict[str, Any]:
    """All that decides a run's result, but for its input."""
    chosen = {"seed": settings.seed, "input": settings.input.model_dump(), "graph": None, "propagation": None}
    if graph:
        chosen |= {"graph": model.graph.model_dump(), "propagation": model.propagation.model_dump()}
    described = {"name": model.name, "types": model.types, "sha256": storage.digest(stored[storage.MODEL])}
    return {"command": command, "model": described, "settings": chosen}
