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
    from graphner_spark.updates import converting
    from graphner_spark.updates.sizes import SMALL_BYTES, guessed_bytes

    settings, formats, folder = options.settings(), runs.writers(to), files.normalise(paths[0])
    output = Output(out, {"command": "convert", "formats": formats}, rebuild=rebuild)
    earlier = finished_run(folder)
    tagged = earlier is not None and earlier["command"] == "tag"
    if earlier and tagged and not (earlier["with_text"] and len(paths) == 1 and not output.holds(folder)):
        raise InputError(f"{folder}: an output is converted on its own, to another folder, if made with --with-text")
    inputs = Inputs([], Counter()) if tagged else runs.find_inputs(paths, settings, output)
    size = guessed_bytes(inputs.sources) + (earlier["counts"]["tokens"] * 6 if earlier and tagged else 0)
    with output.writing(), options.engine(settings, needs_spark=size > SMALL_BYTES) as engine:
        if tagged:
            staged = converting.convert_output(engine, folder, formats, output.work())
        else:
            staged = converting.convert(engine, inputs.sources, formats, output.work())
        runs.commit(output, engine, inputs, staged)
