from typing import Annotated

import typer

from graphner_spark.cli.options import DevPaths, KeepGraph, LabelledPaths, Learning, NewModel, with_options
from graphner_spark.errors import InputError


@with_options
def distil(
    options: Learning,
    paths: LabelledPaths,
    model: NewModel,
    teacher: Annotated[
        str | None, typer.Option(metavar="DIR|NAME", help="The model that labels; by default the CRF teaches itself.")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", help="Each later one's teacher is the last student.")
    ] = None,
    max_mb: Annotated[float | None, typer.Option(metavar="MB", help="Shrink the model's weights to this size.")] = None,
    dev: DevPaths = None,
    graph: KeepGraph = None,
) -> None:
    """Teach a fast CRF with a slow model. It learns from the gold, and from --unlabelled text as tagged."""
    from dataclasses import replace

    from graphner_spark import folders
    from graphner_spark.cli import models
    from graphner_spark.cli.console import ConsoleProgress
    from graphner_spark.cli.learning import for_unlabelled, read_lessons, summarise_model, with_vectors
    from graphner_spark.formats import discover, files, text_hash
    from graphner_spark.formats.corpus import passed_over
    from graphner_spark.model import storage
    from graphner_spark.model.knowledge import are_stored, prefixed
    from graphner_spark.model.shrinking import shrunk
    from graphner_spark.model.teaching import taught
    from graphner_spark.settings import with_values
    from graphner_spark.updates.records import summed
    from graphner_spark.updates.sizes import bucket_count
    from graphner_spark.work import Work

    given = {"training.graph": graph, "distil.rounds": rounds, "distil.max_mb": max_mb}
    settings, folder, progress = with_values(options.settings(), given), files.normalise(model), ConsoleProgress()
    if not options.unlabelled or any(map(are_stored, options.unlabelled)):
        raise InputError("give the text for the teacher to label with --unlabelled; word vectors go under --vectors")
    if options.method != "crf" or settings.crf.trainer != "lbfgs":
        raise InputError("the student is a CRF with the lbfgs trainer; train any other model first, as the --teacher")
    folders.check_ours(folder, storage.MODEL)
    inputs = discover(options.unlabelled, for_unlabelled(settings).input)
    options = replace(options, unlabelled=None) if options.vectors else options
    trainer, counts = read_lessons(options, paths, dev, settings, progress)
    teaching = models.opened([teacher], None, settings, graph=None)[0] if teacher else None
    if teaching and (unknown := set(trainer.types) - set(teaching.types)):
        raise InputError(
            f"{teacher}: the teacher finds {', '.join(teaching.types)}, and no {min(unknown)}; see --types"
        )
    models.outside_taggers([teaching] if teaching else [], None, settings)
    gold = text_hash(trainer.documents["text"])

    from graphner_spark.spark.jobs.distil import label

    work = Work(f"{folder}/{folders.MEMBERS}/distil")
    folders.remove(work.folder)
    student = teaching
    for number in range(settings.distil.rounds):
        # Spark ends before each fit, which needs the memory.
        with options.job(for_unlabelled(settings), progress) as job:
            read = job.read(inputs.sources, bucket_count(inputs.sources, job.cores, job.settings.input), work)
            if not number:
                seen = summed([passed_over(inputs), *(done.result["counts"] for done in read.values())])
                counts += prefixed("unlabelled", seen)
                if not any(done.result["bytes"] for done in read.values()):
                    raise InputError(f"{inputs.sources[0].path}: there is no text to label")
                trainer = with_vectors(options, trainer, counts)
                untaught = trainer.train()
            speaker = replace(student or untaught, name="teacher")
            silver = label(job, read, speaker, trainer.types, gold, work.within(str(number)))
        student = taught(trainer, untaught, silver, counts)
    assert student
    student = shrunk(student, settings.distil.max_mb) if settings.distil.max_mb else student
    storage.save(folder, storage.model_files(student))
    folders.remove(f"{folder}/{folders.MEMBERS}")
    summarise_model(student, folder)
    if student.training["held_out"] and not dev:
        print("Those scores are from before teaching. Only documents that the teacher never saw can judge the student.")
