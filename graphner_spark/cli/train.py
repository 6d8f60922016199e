from contextlib import ExitStack
from functools import partial

from graphner_spark.cli.options import DevPaths, KeepGraph, LabelledPaths, Learning, NewModel, with_options


@with_options
def train(
    options: Learning,
    paths: LabelledPaths,
    model: NewModel,
    dev: DevPaths = None,
    graph: KeepGraph = None,
) -> None:
    """Learn a model from annotated documents."""
    from graphner_spark import folders
    from graphner_spark.cli.console import ConsoleProgress
    from graphner_spark.cli.learning import read_lessons, summarise_model, with_vectors
    from graphner_spark.formats.files import normalise
    from graphner_spark.model import storage
    from graphner_spark.model.training import Trainer
    from graphner_spark.settings import with_values

    settings, folder, progress = (
        with_values(options.settings(), {"training.graph": graph}),
        normalise(model),
        ConsoleProgress(),
    )
    folders.check_ours(folder, storage.MODEL)
    trainer, counts = read_lessons(options, paths, dev, settings, progress)
    fit, work = partial(Trainer.fit_alone, member=options.method), f"{folder}/{folders.MEMBERS}"
    with ExitStack() as stack:
        if options.method == "voter":
            from graphner_spark.model.voting import fit_voter
            from graphner_spark.spark.parallel import SparkRunner

            fit = partial(
                fit_voter, work=work, run=SparkRunner(stack.enter_context(options.session(settings, progress)))
            )
        trained = with_vectors(options, trainer, counts).train(fit, counts)
    storage.save(folder, storage.model_files(trained))
    folders.remove(work)
    summarise_model(trained, folder)
