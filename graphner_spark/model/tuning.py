"""`tune`: search over settings, judged on documents held out from the training data."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import optuna
from xxhash import xxh3_128_hexdigest

from graphner_spark import folders
from graphner_spark.crf.examples import examples_of
from graphner_spark.errors import InputError
from graphner_spark.model.folds import Course, Runner, Task
from graphner_spark.model.held_out import HeldOut
from graphner_spark.model.training import Trial, is_enough, model_of
from graphner_spark.model.voting import trial_voter
from graphner_spark.progress import Progress
from graphner_spark.settings import Range, Settings, with_values
from graphner_spark.voter.members.registry import MEMBERS

Values = dict[str, Any]  # by dotted name, as in "crf.l2"
_AT_ONCE = 4  # trials that Bayesian search proposes before it sees their results; fixed, so that a search repeats
_GRAPH_SPACE: Values = {"propagation.alpha": [0.02, 0.1, 0.3, 1.0], "propagation.sharpness": [1.0, 3.0, 6.0]}
_SPACES: dict[str, Values] = {
    "crf": {"crf.l2": [2.0, 4.0, 8.0, 16.0], "crf.margin": [0.0, 2.0, 4.0, 6.0]},
    "voter": {
        "crf.l2": [4.0, 8.0],
        "voter.stanford.no_mid_ngrams": [False, True],
        "voter.combine": ["posteriors", "labels"],
    },
}
_LAST: dict[str, HeldOut] = {}  # a worker's last posteriors and graphs, for the next trial with the same base


class Result(NamedTuple):
    values: Values
    f1: float


def space_of(settings: Settings, method: str) -> dict[str, list[Any] | Range]:
    """The settings' own space, else a small one. Every value in it is checked before any work is done."""
    space = settings.tune.space or _SPACES.get(method, {}) | _GRAPH_SPACE
    for name, choices in space.items():
        if name.partition(".")[0] not in ("crf", "voter", "graph", "propagation", "training"):
            raise InputError(f"tune.space: {name} is not a setting of the CRF, the voter or the graph")
        if isinstance(choices, Range) and settings.tune.search == "grid":
            raise InputError(f"tune.space: a grid needs a list of values for {name}, not a range")
        for value in (choices.low, choices.high) if isinstance(choices, Range) else choices:
            for member in _members(tried := with_values(settings, {name: value}, "tune.space: "), method):
                tried.voter.member(member).check()
    return space


def tune(course: Course, settings: Settings, method: str, run: Runner, progress: Progress) -> list[Result]:
    """All trials, best first. Run again, a search proposes the same trials and finds the finished ones stored."""
    if not course.folds or not is_enough(course.documents, course.fold == course.folds[0]):
        raise InputError("there are too few mentions to tune on: a quarter of the documents must hold 100")
    space, results = space_of(settings, method), list[Result]()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler if settings.tune.search == "bayesian" else optuna.samplers.RandomSampler
    study = optuna.create_study(direction="maximize", sampler=sampler(seed=settings.seed))
    with progress.stage("trials"):
        if settings.tune.search == "grid":
            from sklearn.model_selection import ParameterGrid

            results = _evaluate(course, settings, method, run, list(ParameterGrid(space)))
        while settings.tune.search != "grid" and (left := settings.tune.trials - len(results)):
            trials = [study.ask() for _ in range(min(left, _AT_ONCE) if settings.tune.search == "bayesian" else left)]
            results += _evaluate(course, settings, method, run, [_suggest(trial, space) for trial in trials])
            for trial, result in zip(trials, results[-len(trials) :], strict=True):
                study.tell(trial, result.f1)
    return sorted(results, key=lambda result: -result.f1)


def _suggest(trial: optuna.Trial, space: dict[str, list[Any] | Range]) -> Values:
    def one(name: str, choices: list[Any] | Range) -> Any:
        if not isinstance(choices, Range):
            return choices[trial.suggest_categorical(name, range(len(choices)))]
        if isinstance(choices.low, int) and isinstance(choices.high, int):
            return trial.suggest_int(name, choices.low, choices.high, log=choices.log)
        return trial.suggest_float(name, choices.low, choices.high, log=choices.log)

    return {name: one(name, choices) for name, choices in space.items()}


def _members(settings: Settings, method: str) -> Sequence[str]:
    return [method] if method in MEMBERS else settings.voter.members


def _key(course: Course, method: str, settings: Settings, *tables: str) -> str:
    causes = settings.model_dump_json(include={"training", "crf", "voter", *tables})
    return xxh3_128_hexdigest(f"{course.digest} {method} {causes}".encode())


def _file(course: Course, method: str, settings: Settings) -> str:
    return f"trial-{_key(course, method, settings, 'graph', 'propagation')}.json"


def _evaluate(course: Course, given: Settings, method: str, run: Runner, trials: Sequence[Values]) -> list[Result]:
    everything = [with_values(given, values, "tune.space: ") for values in trials]
    done, by_base = set(folders.names(course.work)), dict[str, dict[str, Settings]]()
    for settings in everything:
        if (name := _file(course, method, settings)) not in done:
            by_base.setdefault(_key(course, method, settings), {})[name] = settings
    groups = [list(group.values()) for group in by_base.values()]
    tasks = (Task(member, course.folds[0], group[0]) for group in groups for member in _members(group[0], method))
    run(course, Course.train, course.waiting(tasks))
    run(course, partial(_score_group, method=method), groups)
    scores = (json.loads(folders.read(f"{course.work}/{_file(course, method, settings)}")) for settings in everything)
    return [Result(values, score["f1"]) for values, score in zip(trials, scores, strict=True)]


def _score_group(course: Course, group: Sequence[Settings], method: str) -> None:
    """Trials that differ only in the graph step."""
    key, first = _key(course, method, group[0]), course.fold == course.folds[0]
    if key not in _LAST:
        _LAST.clear()
        if method in MEMBERS:
            trial = Trial(course.trained(Task(method, course.folds[0], group[0])), ~first, first)
        else:
            trial = trial_voter(course, group[0])
        model = model_of(trial.base, examples_of(course.documents.filter(trial.seen), course.types), group[0])
        _LAST[key] = HeldOut(model, course.documents.filter(trial.held), group[0])
    for settings in group:
        score = _LAST[key].score(settings.graph, settings.propagation)
        folders.write(course.work, {_file(course, method, settings): json.dumps(score.as_dict()).encode()})
