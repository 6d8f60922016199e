from typing import Annotated

import typer

from graphner_spark.cli.options import Labelled, with_options
from graphner_spark.errors import InputError


@with_options
def report(
    options: Labelled,
    tagged: Annotated[str, typer.Argument(metavar="OUTPUT", help="An output of `tag`.")],
    gold: Annotated[str | None, typer.Option(metavar="PATH", help="Annotated documents to score it against.")] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="OTHER", help="Other predictions for the gold. May be repeated.")
    ] = None,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="OUTPUT/report.html by default.")] = None,
) -> None:
    """Describe a run in one HTML file."""
    from graphner_spark import folders
    from graphner_spark.cli import models
    from graphner_spark.evaluation.inputs import read_gold, read_system
    from graphner_spark.formats import files
    from graphner_spark.output import finished_run
    from graphner_spark.report.page import MARK, THIS_RUN, page

    settings, folder = options.settings(), files.normalise(tagged)
    run, path = finished_run(folder), files.normalise(out or f"{folder}/report.html")
    if not run or run["command"] != "tag":
        raise InputError(f"{folder}: this is not an output of `graphner tag`")
    if against and not gold:
        raise InputError("--against compares systems on the --gold, so give that too")
    if folders.exists(path) and MARK.encode() not in folders.read(path, 1000):
        raise InputError(f"{path}: this is not a report, and is left as it is; name another --out")
    documents, systems = None, {}
    if gold:
        documents = read_gold(gold, settings.input).documents
        short = {files.normalise(other).rpartition("/")[2]: other for other in against or []}
        given = {THIS_RUN: folder} | (
            short if len(short) == len(against or []) else {name: name for name in against or []}
        )
        systems = {name: read_system(where, documents, settings.input)[0] for name, where in given.items()}
    html = page(folder, run, lambda name: models.as_in(run, name), documents, systems)
    parent, _, name = path.rpartition("/")
    folders.write(parent or "/", {name: html.encode()})
    print(f"Wrote {path}")
