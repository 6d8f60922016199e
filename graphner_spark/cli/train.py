from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from graphner_spark.cli.options import LabelledPaths, Learning, with_options

if TYPE_CHECKING:
    from graphner_spark.model.tagger import Model


@with_options
def train(
    options: Learning,
    paths: LabelledPaths,
    model: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder, or a model to replace.")],
    dev: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Documents to choose settings on, never trained on.")
    ] = None,
    graph: Annotated[bool | None, typer.Option(help="Keep what the graph step needs; on by default.")] = None,
) -> None:
    """Learn a model from annotated documents."""
    from graphner_spark import folders
    from graphner_spark.cli.console import ConsoleProgress
    from graphner_spark.cli.learning import read_lessons, with_vectors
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
    _summarise(trained, folder)


def _summarise(model: Model, folder: str) -> None:
    from graphner_spark.cli.console import print_scores, summarise

    summarise(f"Wrote {folder}, a model of {', '.join(model.types)}", model.training["counts"])
    if shares := model.training.get("disagreement"):
        print("Tokens on which members disagree, in percent:\n" + " " * 10 + "".join(f"{name:>10}" for name in shares))
        for name, row in shares.items():
            print(f"{name:10}" + "".join(f"{100 * share:10.2f}" for share in row))
    held_out, chosen = model.training["held_out"], model.propagation
    if not held_out:
        print("Nothing was held out, so the graph's settings and the calibration of scores are typical ones.")
        return
    print(f"On {held_out['documents']:,} held-out documents:")
    print_scores(
        {
            name: held_out[key]
            for key, name in (("base", "without the graph"), ("graph", "with the graph"))
            if key in held_out
        }
    )
    if model.labelled and chosen.is_off:
        print("The graph brought no clear gain there, so `tag` will leave that step out.")
    elif model.labelled:
        print("The graph step will use alpha {alpha:g}, mu {mu:g}, nu {nu:g}, rounds {rounds}.".format(**dict(chosen)))
