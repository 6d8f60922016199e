"""Members trained on folds of the documents: one task each, stored as it finishes."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128

from graphner_spark import __version__, folders
from graphner_spark.compiled import Array
from graphner_spark.crf.examples import OUTSIDE_COLUMN, examples_of
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Base
from graphner_spark.model import bases, storage
from graphner_spark.model.training import draws
from graphner_spark.settings import Settings
from graphner_spark.voter.members.base import Lesson
from graphner_spark.voter.members.outside import Outside
from graphner_spark.voter.members.registry import MEMBERS
from graphner_spark.voter.settings import FOLDS
from graphner_spark.voter.stacking import Verdicts
from graphner_spark.voter.voter import opinion_of

ALL = -1  # as the fold to leave out: none
_MANIFEST = "member.json"


class Task(NamedTuple):
    member: str
    without: int  # a fold, or ALL
    settings: Settings


@dataclass(frozen=True)
class Course:
    """All that the tasks share, to be broadcast. Their results are kept under `work`."""

    documents: pa.Table
    types: tuple[str, ...]
    knowledge: Sequence[Extractor]
    seed: int
    work: str

    @cached_property
    def place(self) -> Array:
        """[documents] its fold, and after the point its place within that"""
        return draws(self.documents, self.seed) * FOLDS

    @property
    def fold(self) -> Array:
        return self.place.astype(int)

    @cached_property
    def folds(self) -> list[int]:
        """Those that can be left out: they have mentions, and so do the others."""
        annotated = np.unique(self.fold[pc.list_value_length(self.documents["mentions"]).to_numpy() > 0]).tolist()
        return annotated if len(annotated) > 1 else []

    @cached_property
    def digest(self) -> str:
        data = self.documents.drop_columns(["source"]).to_pydict()
        digest = xxh3_128(json.dumps([__version__, self.seed, data]).encode())
        for values in (array for part in self.knowledge for array in bases.arrays_of(part).values()):
            digest.update(values.tobytes())
        return digest.hexdigest()

    def _folder(self, task: Task) -> str:
        """Named by everything that the result depends on, so that a stale one is never taken."""
        member = task.settings.voter.member(task.member)
        causes = [self.digest, member, member.shared(task.settings.crf)]
        return f"{self.work}/{task.member}-{task.without}-{xxh3_128(repr(causes).encode()).hexdigest()}"

    def waiting(self, tasks: Iterable[Task]) -> list[Task]:
        """The distinct tasks that are not done, slow ones first."""
        distinct = {self._folder(task): task for task in tasks}
        waiting = [task for folder, task in distinct.items() if not folders.exists(f"{folder}/{_MANIFEST}")]
        return sorted(waiting, key=lambda task: not MEMBERS[task.member].slow)

    def train(self, task: Task) -> None:
        """On everything, a member goes on from where it got to without the first fold."""
        examples = examples_of(self.documents.filter(self.fold != task.without), self.types)
        start = self.trained(task._replace(without=self.folds[0])) if task.without == ALL and self.folds else None
        lesson = Lesson(examples, self.types, self.knowledge, task.settings.crf, self.seed, start)
        archives: bases.Archives = {}
        description = bases.describe(task.settings.voter.member(task.member).train(lesson), task.member, archives)
        folders.write(
            self._folder(task), storage.with_manifest(_MANIFEST, description, {task.member: archives[task.member]})
        )

    def trained(self, task: Task) -> Base:
        files, labels = storage.read_files(self._folder(task), _MANIFEST), Labels(self.types, task.settings.crf.scheme)
        knowledge = {bases.name_of(part): part for part in self.knowledge}
        return bases.restore(json.loads(files[_MANIFEST]), labels, storage.archives_of(files), knowledge)

    def members(self, without: int, settings: Settings) -> dict[str, Base]:
        """A voter's, the outside taggers among them."""
        lattice = Lattice(Labels(self.types, settings.crf.scheme))
        outside = [
            name.removeprefix(OUTSIDE_COLUMN) for name in self.documents.column_names if name.startswith(OUTSIDE_COLUMN)
        ]
        own = {name: self.trained(Task(name, without, settings)) for name in settings.voter.members}
        return own | {name: Outside(lattice, name) for name in outside}

    def verdicts(self, members: dict[str, Base], chosen: Array, settings: Settings) -> Verdicts:
        examples = examples_of(self.documents.filter(chosen), self.types)
        opinion = partial(opinion_of, hard=settings.voter.hard, in_context=settings.voter.in_context)
        return Verdicts(examples, [opinion(name, member, examples.tokens) for name, member in members.items()])


# Calls a function of the course on each item, perhaps in parallel, and gives its results, which are JSON, in order.
Runner = Callable[[Course, Callable[[Course, Any], Any], Sequence[Any]], list[Any]]


def one_by_one(course: Course, function: Callable[[Course, Any], Any], items: Sequence[Any]) -> list[Any]:
    return [function(course, item) for item in items]
