from typing import Annotated

import typer

from graphner_spark.cli.options import LabelledPaths, Learning, with_options


@with_options
def tune(
    options: Learning,
    paths: LabelledPaths,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder, or that of a search to go on with.")],
    search: Annotated[str | None, typer.Option(metavar="NAME", help="bayesian (the default), random or grid.")] = None,
    trials: Annotated[int | None, typer.Option(metavar="N", help="How many, but for a grid; 24 by default.")] = None,
) -> None:
    """Search for settings on held-out training documents. The best go to OUT/settings.toml, for `train`."""
    import json

    from graphner_spark import folders
    from graphner_spark.cli.console import ConsoleProgress, summarise
    from graphner_spark.cli.learning import read_lessons, with_vectors
    from graphner_spark.formats.files import normalise
    from graphner_spark.model import tuning
    from graphner_spark.model.folds import Course
    from graphner_spark.settings import as_toml, with_values
    from graphner_spark.spark.parallel import SparkRunner

    settings = with_values(options.settings(), {"tune.search": search, "tune.trials": trials})
    folder, progress = normalise(out), ConsoleProgress()
    folders.check_ours(folder, folders.MEMBERS)
    trainer, counts = read_lessons(options, paths, None, settings, progress)
    tuning.space_of(settings, options.method)
    with options.session(settings, progress) as spark:
        trainer = with_vectors(options, trainer, counts)
        course = Course(
            trainer.documents, trainer.types, trainer.knowledge, settings.seed, f"{folder}/{folders.MEMBERS}"
        )
        results = tuning.tune(course, settings, options.method, SparkRunner(spark), progress)
    best = as_toml(with_values(settings, results[0].values), leave_out="tune")
    trials_text = json.dumps([result._asdict() for result in results], indent=2)
    folders.write(folder, {"settings.toml": best.encode(), "trials.json": trials_text.encode()})
    summarise(f"Wrote {folder}/settings.toml, the best of {len(results)} trials", counts)
    for result in results[:5]:
        print(
            f"F {100 * result.f1:.2f}  "
            + ", ".join(f"{name} = {json.dumps(value)}" for name, value in result.values.items())
        )
