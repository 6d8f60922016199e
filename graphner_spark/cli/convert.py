from collections import Counter
from typing import Annotated

import typer

from graphner_spark.cli.options import FORMATS_HELP, InputPaths, Labelled, OutFolder, Rebuild, with_options
from graphner_spark.errors import InputError


@with_options
def convert(
    options: Labelled,
    paths: InputPaths,
    to: Annotated[list[str], typer.Option(metavar="FORMAT", help=FORMATS_HELP)],
    out: OutFolder,
    rebuild: Rebuild = False,
) -> None:
    """Write documents and mentions in another format. The input may be an output of `tag --with-text`."""
    from graphner_spark.cli import runs
    from graphner_spark.formats import Inputs, files
    from graphner_spark.output import Output, finished_run
    from graphner_spark.spark.jobs import convert as jobs

    settings, formats = options.settings(), runs.writers(to)
    output, folder = (
        Output(out, {"command": "convert", "formats": sorted(formats)}, rebuild=rebuild),
        files.normalise(paths[0]),
    )
    earlier = finished_run(folder)
    tagged = folder if earlier and earlier["command"] == "tag" else None
    if earlier and tagged and not (earlier["with_text"] and len(paths) == 1):
        raise InputError(f"{folder}: an output is converted on its own, and only if it was made with --with-text")
    inputs = Inputs([], Counter()) if tagged else runs.find_inputs(paths, settings, output)
    runs.run(options, inputs, settings, output, lambda job: jobs.convert(job, output, formats, tagged))
