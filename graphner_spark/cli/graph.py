from dataclasses import replace

from graphner_spark.cli.options import (
    InputPaths,
    ModelFolder,
    OutFolder,
    OutsideTaggers,
    Reading,
    Rebuild,
    with_options,
)


@with_options
def graph(
    options: Reading,
    paths: InputPaths,
    model: ModelFolder,
    out: OutFolder,
    outside: OutsideTaggers = None,
    rebuild: Rebuild = False,
) -> None:
    """Build and store the graph of a model's labelled text and some documents, and print its statistics."""
    from graphner_spark.cli import runs
    from graphner_spark.output import Output

    settings = options.settings()
    opened, files = runs.open_model(model, settings, graph=True)
    predictions = runs.outside_taggers(opened, outside, settings)
    output = Output(out, runs.identity("graph", opened, files, settings, graph=True), rebuild=rebuild)
    runs.run(
        options,
        runs.find_inputs(paths, settings, output),
        settings,
        output,
        lambda job: replace(job, outside=predictions).graph(opened, files, output),
    )
