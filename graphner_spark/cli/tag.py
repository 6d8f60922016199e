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

    formats = runs.writers(to)
    runs.run_model(
        "tag",
        options,
        paths,
        model,
        out,
        outside,
        lambda tagging: tagging.tag(formats, with_text=with_text),
        graph=graph,
        rebuild=rebuild,
    )
