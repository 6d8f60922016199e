"""`train --method voter`. The second stage learns only from what members said of text that they had not seen."""

import pyarrow.compute as pc

from graphner_spark.crf.labels import Labels
from graphner_spark.model.folds import ALL, Course, Runner, Task
from graphner_spark.model.training import Fitted, Trainer, Trial, is_enough
from graphner_spark.settings import Settings
from graphner_spark.voter.stacking import disagreement, stack


def fit_voter(trainer: Trainer, work: str, run: Runner) -> Fitted:
    """Members are kept under `work` as they finish, and taken from there if an earlier attempt finished them."""
    settings = trainer.settings
    course = Course(trainer.documents, trainer.types, trainer.knowledge, settings.seed, work)
    folds = course.folds[: settings.voter.folds_for(len(pc.list_flatten(trainer.documents["mentions"])))]
    for stage, left_out in (("train members on folds", folds), ("train members on everything", [ALL])):
        with trainer.progress.stage(stage):
            tasks = (Task(name, without, settings) for name in settings.voter.members for without in left_out)
            run(course, Course.train, course.waiting(tasks))
    with trainer.progress.stage("stack"):
        said = [course.verdicts(course.members(fold, settings), course.fold == fold, settings) for fold in folds]
        members, labels = course.members(ALL, settings), Labels(trainer.types, settings.crf.scheme)
        voter = stack(members, labels, said, settings.voter, settings.crf.margin)
        if not folds:
            return Fitted(voter)
        trial = trial_voter(course, settings) if trainer.holds_out else None
        report = {"disagreement": dict(zip(members, disagreement(said).tolist(), strict=True))}
        return Fitted(voter, trial if trial and is_enough(trainer.documents, trial.held) else None, report)


def trial_voter(course: Course, settings: Settings) -> Trial:
    """Members trained without the first fold, stacked on half of it. The other half is held out from both stages."""
    first, members = course.fold == course.folds[0], course.members(course.folds[0], settings)
    held, labels = first & (course.place % 1 >= 0.5), Labels(course.types, settings.crf.scheme)
    said = [course.verdicts(members, first & ~held, settings)]
    return Trial(stack(members, labels, said, settings.voter, settings.crf.margin), ~first, held)
