"""The `graphner` command. Modules here import the rest only once a command runs, so that `--help` is instant."""

import errno
import os
import sys
from collections.abc import Sequence

import typer

from graphner_spark.cli import convert, demo, distil, embed, evaluate, examples, graph, report, tag, train, tune
from graphner_spark.errors import InputError

app = typer.Typer(
    help="Find gene, chemical and other entity mentions in biomedical text.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    tag.tag,
    train.train,
    evaluate.evaluate,
    report.report,
    distil.distil,
    embed.embed,
    graph.graph,
    tune.tune,
    convert.convert,
    examples.examples,
    demo.demo,
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="graphner")
    except InputError as error:
        print(f"graphner: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(f"graphner: {os.strerror(error.errno)}; make room and run the command again", file=sys.stderr)
        sys.exit(1)
