from graphner_spark.cli.options import (
    InputPaths,
    LabelledVertices,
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
    labelled: LabelledVertices = None,
    outside: OutsideTaggers = None,
    rebuild: Rebuild = False,
) -> None:
    """Build, store and measure a graph. It joins a model's labelled text and these documents."""
    from graphner_spark.cli import models, runs
    from graphner_spark.cli.console import ConsoleProgress
    from graphner_spark.output import Output

    settings = options.settings()
    [opened] = models.opened([model], labelled, settings, graph=True)
    predictions, stamps = models.outside_taggers([opened], outside, settings)
    output = Output(out, {"command": "graph", **models.identity([opened], settings, every_graph=True)}, rebuild=rebuild)
    inputs = runs.find_inputs(paths, settings, output)
    with output.writing(), options.job(settings, ConsoleProgress(), predictions) as job:
        from graphner_spark.spark.jobs import graph as jobs

        work = output.work([source.stamp for source in inputs.sources], stamps)
        runs.commit(output, job, inputs, jobs.graph(job, inputs.sources, opened, work))
