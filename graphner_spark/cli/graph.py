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
    """Build, store and measure a graph. It joins a model's labelled text and these documents."""
    from graphner_spark.cli import runs

    runs.run_model(
        "graph", options, paths, model, out, outside, lambda tagging: tagging.store_graph(), graph=True, rebuild=rebuild
    )
