"""Stages that are recorded, so that a run which crashed goes on from where it was.

Every attempt at a stage writes to a folder of its own, and only then puts a record in place that names that folder. So
a retried, speculative or orphaned task can never spoil another's files.
"""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphner_spark import folders


class Done(NamedTuple):
    folder: str  # what the stage wrote
    result: Any  # JSON


@dataclass(frozen=True)
class Work:
    """A folder of stages. Its name must follow from all that they depend on."""

    folder: str

    def within(self, name: str) -> "Work":
        return Work(f"{self.folder}/{name}")

    def attempt(self, name: str, stage: Callable[[str], Any]) -> Done:
        """`stage` is given a folder to write to, which it makes if it needs it."""
        folder = f"{self.folder}/{name}-{uuid.uuid4().hex[:12]}"
        try:
            return Done(folder, json.loads(json.dumps(stage(folder))))
        except BaseException:
            with suppress(Exception):
                folders.remove(folder)
            raise

    def once(self, name: str, stage: Callable[[str], Any]) -> Done:
        """As `attempt`, unless an earlier one finished."""
        record = f"{self.folder}/{name}.json"
        if folders.exists(record):
            return Done(*json.loads(folders.read(record)))
        done = self.attempt(name, stage)
        own = f"{done.folder.rpartition('/')[2]}.json"
        folders.write(self.folder, {own: json.dumps(done).encode()})
        folders.move(f"{self.folder}/{own}", record)
        return done
