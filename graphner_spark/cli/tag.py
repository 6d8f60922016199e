from __future__ import annotations

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from graphner_spark.cli.options import FORMATS_HELP, LabelledVertices, OutsideTaggers, Reading, Rebuild, with_options
from graphner_spark.errors import InputError

if TYPE_CHECKING:
    from graphner_spark.formats import Inputs
    from graphner_spark.output import Output
    from graphner_spark.updates.plan import Plan
    from graphner_spark.updates.store import State


@with_options
def tag(
    options: Reading,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT...", help="Files, folders or globs; else standard input.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIR|NAME", help="A model, or gene, chemical or disease (all by default). May be repeated."
        ),
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A new or empty folder, or an output to bring up to date.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Print the mentions in this text, without Spark.")] = None,
    graph: Annotated[bool | None, typer.Option(help="The graph step; on if the model keeps what it needs.")] = None,
    labelled: LabelledVertices = None,
    to: Annotated[list[str] | None, typer.Option(metavar="FORMAT", help=f"Also write {FORMATS_HELP}")] = None,
    with_text: Annotated[bool, typer.Option("--with-text", help="Keep each text in OUT/documents.")] = False,
    outside: OutsideTaggers = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the run, from a sample.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the documents of input files that are gone.")] = False,
    rebuild: Rebuild = False,
) -> None:
    """Find the mentions in documents. Run again, it does only what is new."""
    from graphner_spark.model.storage import READY_NAMES, locate

    names = model or READY_NAMES
    if text is not None or paths in (None, [], ["-"]):
        if (paths and text is not None) or out or graph or labelled or to or with_text or outside or dry_run:
            raise InputError("--text and standard input take only --model, and print; for an output, name INPUT files")
        return _print(names, text, options.encoding)
    if not out and not dry_run:
        raise InputError("name a folder for the result with --out")

    from graphner_spark.cli import models, runs
    from graphner_spark.cli.console import summarise
    from graphner_spark.formats import discover, files
    from graphner_spark.output import Output
    from graphner_spark.updates.tagging import Tagging

    assert paths
    settings, formats = options.settings(), runs.writers(to)
    opened = models.opened(names, labelled, settings, graph=graph)
    if (graph or labelled) and not any(model.uses_graph for model in opened):
        print("alpha is 1, so the graph would change nothing; set propagation.alpha to use it.", file=sys.stderr)
    predictions, stamps = models.outside_taggers(opened, outside, settings)
    identity = {"command": "tag", **models.identity(opened, settings), "with_text": with_text, "formats": formats}
    output = Output(out, identity, rebuild=rebuild) if out else None
    inputs = runs.find_inputs(paths, settings, output) if output else discover(paths, settings.input)

    if dry_run or not output:
        from graphner_spark.updates.estimate import estimate

        state, plan, _ = _planned(output, inputs, paths, stamps, prune=prune)
        expected = estimate(plan.to_read, settings.input, opened, settings.seed, builds=not state.buckets)
        return summarise("Expected, from a sample", {"files to read": len({s.path for s in plan.to_read})} | expected)

    with output.writing():
        state, plan, gaps = _planned(output, inputs, paths, stamps, prune=prune)
        if plan.is_empty:
            return print(f"{output.folder} is up to date")
        tagging = Tagging(opened, output, state, stamps, with_text, formats)
        inputs.passed_over.update(+Counter({"replaced by a newer baseline": plan.retired}))
        where = {"models": list(map(locate, names)), "labelled": list(map(files.normalise, labelled or []))}
        with options.engine(settings, needs_spark=tagging.needs_spark(plan), outside=predictions) as engine:
            runs.commit(output, engine, inputs, tagging.run(engine, plan), paths=where, gaps=gaps)
    print(f"The mentions are Parquet, in {out}/mentions. To look at them: graphner report {shlex.quote(str(out))}")


def _planned(
    output: Output | None, inputs: Inputs, paths: Sequence[str], outside: Sequence[str], *, prune: bool
) -> tuple[State, Plan, list[str]]:
    """What the output holds, what is to be read, and the gaps in NLM's numbering."""
    from graphner_spark.formats.files import normalise
    from graphner_spark.updates.baselines import gaps
    from graphner_spark.updates.plan import plan_for
    from graphner_spark.updates.store import State

    state = State.read(output.folder) if output and output.has_result else State()
    plan = plan_for(inputs.sources, state.stamps, list(map(normalise, paths)), prune=prune)
    if missing := gaps(plan.stamps):
        print(
            f"NLM's files {', '.join(missing[:10])} are missing; they take their place when they come.", file=sys.stderr
        )
    return state, plan if state.outside == outside else plan.rereading(state.stamps), missing


def _print(names: Sequence[str], text: str | None, encoding: str | None) -> None:
    from graphner_spark import load
    from graphner_spark.cli.highlight import print_mentions, standard_input

    text = standard_input(encoding) if text is None else text
    print_mentions(text, load(*names))
