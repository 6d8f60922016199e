import sys
from dataclasses import replace
from typing import Annotated

import typer

from graphner_spark.cli.options import (
    FORMATS_HELP,
    InputPaths,
    ModelFolder,
    OutFolder,
    OutsideTaggers,
    Reading,
    Rebuild,
    with_options,
)


@with_options
def tag(
    options: Reading,
    paths: InputPaths,
    model: ModelFolder,
    out: OutFolder,
    graph: Annotated[bool | None, typer.Option(help="The graph step; on if the model keeps what it needs.")] = None,
    to: Annotated[list[str] | None, typer.Option(metavar="FORMAT", help=f"Also write {FORMATS_HELP}")] = None,
    with_text: Annotated[bool, typer.Option("--with-text", help="Keep each text in OUT/documents.")] = False,
    outside: OutsideTaggers = None,
    rebuild: Rebuild = False,
) -> None:
    """Find the mentions in documents."""
    from graphner_spark.cli import runs
    from graphner_spark.output import Output

    settings, formats = options.settings(), runs.writers(to)
    opened, files = runs.open_model(model, settings, graph=graph)
    if graph and opened.propagation.is_off:
        print("alpha is 1, so the graph would change nothing; set propagation.alpha to use it.", file=sys.stderr)
    graph = opened.labelled is not None and not opened.propagation.is_off
    predictions = runs.outside_taggers(opened, outside, settings)
    output = Output(out, runs.identity("tag", opened, files, settings, graph=graph), rebuild=rebuild)
    inputs = runs.find_inputs(paths, settings, output)
    runs.run(
        options,
        inputs,
        settings,
        output,
        lambda job: replace(job, outside=predictions).tag(
            opened, files, output, graph=graph, to=formats, with_text=with_text
        ),
    )
