"""An output folder. Work is staged inside it, and moves into place, under a journal, only when all of it is done."""

import json
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from xxhash import xxh3_64_hexdigest

from graphner_spark import __version__, folders
from graphner_spark.errors import InputError
from graphner_spark.formats import files
from graphner_spark.lease import LeaseLost, lease
from graphner_spark.work import Work

FORMAT_VERSION = 1
RUN = "run.json"
COMPLETE = "complete"
_CLEARING, _MOVING = "clearing", "moving"  # the two steps of a commit; each can be done again


def read_run(folder: str) -> dict[str, Any] | None:
    """The run.json of an output of ours, else None."""
    # Hadoop renames over no file, so for a moment there is only the new one.
    path = next(filter(folders.exists, (f"{folder}/{RUN}", f"{folder}/{RUN}{folders.NEW}")), None)
    try:
        run = json.loads(folders.read(path)) if path else None
    except ValueError:
        return None
    if not isinstance(run, dict) or "graphner_spark" not in run:
        return None
    if run["format_version"] != FORMAT_VERSION:
        raise InputError(f"{folder}: format version {run['format_version']} needs a newer graphner-spark")
    return run


def finished_run(folder: str) -> dict[str, Any] | None:
    """As `read_run`, for a folder that is about to be read."""
    run = read_run(folder)
    if run and run["state"] != COMPLETE:
        raise InputError(f"{folder}: the output is not whole (its state is {run['state']}); run the command again")
    return run


class Output:
    """`identity` says what makes the result: the command, the model, the settings. It is never changed unasked."""

    def __init__(self, folder: str, identity: dict[str, Any], *, rebuild: bool = False) -> None:
        self.folder, self.identity, self._rebuild = files.normalise(folder), json.loads(json.dumps(identity)), rebuild
        self._work = f"{self.folder}/_work"
        self._check_lease: Callable[[], None] = lambda: None
        self._run = self._checked()

    @property
    def has_result(self) -> bool:
        """Whether there is a result to bring up to date."""
        return self._run.get("state") == COMPLETE and not self._rebuild

    def holds(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.folder}/")

    def _checked(self) -> dict[str, Any]:
        run = read_run(self.folder) or {}
        if not run:
            folders.check_ours(self.folder, RUN)
            if folders.exists(f"{self.folder}/{RUN}"):
                raise InputError(f"{self.folder}: its {RUN} is not ours; name a new or empty folder")
        for name, value in self.identity.items() if run.get("parts") and not self._rebuild else ():
            if run.get(name) != value:
                raise InputError(
                    f"{self.folder}: it holds a result that differs in its {name}; "
                    "name another folder, or replace the result with --rebuild"
                )
        return run

    @contextmanager
    def writing(self) -> Iterator[None]:
        """While this lasts, stage files under `work` and `commit` them. A failure leaves the last result whole."""
        with lease(self.folder) as self._check_lease:
            self._run = self._checked()  # another run may have ended since
            if self._run and not folders.exists(f"{self.folder}/{RUN}"):
                folders.move(f"{self.folder}/{RUN}{folders.NEW}", f"{self.folder}/{RUN}")
            if self._run.get("state") in (_CLEARING, _MOVING):
                self._finish()
            elif not self._run.get("parts"):
                self._record({"state": "running", "parts": []})
            try:
                yield
            except BaseException as error:
                with suppress(OSError, LeaseLost):
                    self._check_lease()
                    state = (read_run(self.folder) or {}).get("state")
                    if isinstance(error, InputError) and state not in (_CLEARING, _MOVING):
                        folders.remove(self._work)  # the input has to change, so there is nothing to resume
                    if state == "running":
                        self._record({"state": "failed", "parts": []})
                raise
            folders.remove(self._work)

    def work(self, *causes: object) -> Work:
        """Where stages are recorded. Those of other `causes`, another identity or another stored result are removed."""
        key = xxh3_64_hexdigest(json.dumps([__version__, self.identity, self._run.get("run"), causes]).encode())
        for name in set(folders.names(self._work)) - {key}:
            folders.remove(f"{self._work}/{name}")
        return Work(f"{self._work}/{key}")

    def commit(self, details: dict[str, Any], staged: Sequence[str], stale: Collection[str] | None = None) -> None:
        """Merge the `staged` folders into the output, less its `stale` paths. By default they replace all of it."""
        new, old = {name for folder in staged for name in folders.names(folder)}, set(self._run.get("parts", []))
        stale = old | new if stale is None else stale
        self._check_lease()
        run = {
            "state": _CLEARING,
            "run": uuid.uuid4().hex,
            "parts": sorted(old.difference(stale) | new),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            **self.identity,
            **details,
            "journal": {"stale": sorted(stale), "staged": [path.removeprefix(f"{self.folder}/") for path in staged]},
        }
        self._record(run)
        self._finish()

    def _finish(self) -> None:
        if self._run["state"] == _CLEARING:
            for path in self._run["journal"]["stale"]:
                if ".." not in path.split("/"):
                    folders.remove(f"{self.folder}/{path}")
            self._record(self._run | {"state": _MOVING})
        for folder in self._run["journal"]["staged"]:
            self._check_lease()
            folders.merge(f"{self.folder}/{folder}", self.folder)
        self._record({name: value for name, value in self._run.items() if name != "journal"} | {"state": COMPLETE})

    def _record(self, run: dict[str, Any]) -> None:
        run = {"state": None, "format_version": FORMAT_VERSION, "graphner_spark": __version__} | run
        folders.write(self.folder, {RUN: json.dumps(run, indent=2).encode()})
        self._run = run
