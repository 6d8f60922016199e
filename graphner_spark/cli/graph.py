from graphner_spark.cli.options import InputPaths, ModelFolder, OutFolder, Reading, Rebuild, with_options


@with_options
def graph(options: Reading, paths: InputPaths, model: ModelFolder, out: OutFolder, rebuild: Rebuild = False) -> None:
    """Build and store the graph of a model's labelled text and some documents, and print its statistics."""
    from graphner_spark.cli import runs
    from graphner_spark.output import Output

    settings = options.settings()
    opened, files = runs.open_model(model, settings, graph=True)
    output = Output(out, runs.identity("graph", opened, files, settings, graph=True), rebuild=rebuild)
    runs.run(
        options,
        runs.find_inputs(paths, settings, output),
        settings,
        output,
        lambda job: job.graph(opened, files, output),
    )
