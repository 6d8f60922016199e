"""An output folder. Work is staged inside it, and takes the old result's place only when it is whole."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from graphner_spark import __version__, folders
from graphner_spark.errors import InputError
from graphner_spark.formats import files

FORMAT_VERSION = 1
RUN = "run.json"
COMPLETE = "complete"
_CLEARING, _MOVING = "clearing", "moving"  # the two steps of a commit; each can be done again


def read_run(folder: str) -> dict[str, Any] | None:
    """The run.json of an output of ours, else None."""
    if not folders.exists(f"{folder}/{RUN}"):
        return None
    try:
        run = json.loads(folders.read(f"{folder}/{RUN}"))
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
        self.folder, self.identity = files.normalise(folder), json.loads(json.dumps(identity))
        self.work = f"{self.folder}/_work"
        self.staged = f"{self.work}/staged"
        folders.check_ours(self.folder, RUN)
        run = read_run(self.folder)
        if run is None and folders.exists(f"{self.folder}/{RUN}"):
            raise InputError(f"{self.folder}: its {RUN} is not ours; name a new or empty folder")
        if run and run["parts"] and not rebuild:
            for name, value in self.identity.items():
                if run.get(name) != value:
                    raise InputError(
                        f"{self.folder}: it holds a result that differs in its {name}; "
                        "name another folder, or replace the result with --rebuild"
                    )

    def holds(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.folder}/")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """While this lasts, stage parts under `staged` and `commit` them. A failure leaves the last result whole."""
        with _locked(self.folder):
            run = read_run(self.folder)
            if run and run["state"] in (_CLEARING, _MOVING):
                self._finish(run)
            elif not run or not run["parts"]:
                self._record({"state": "running", "parts": []})
            folders.remove(self.work)
            try:
                yield
            finally:
                state = (read_run(self.folder) or {}).get("state")
                if state == "running":
                    self._record({"state": "failed", "parts": []})
                if state not in (_CLEARING, _MOVING):
                    folders.remove(self.work)

    def commit(self, details: dict[str, Any]) -> dict[str, Any]:
        parts, before = sorted(folders.names(self.staged)), (read_run(self.folder) or {}).get("parts", [])
        finished = datetime.now(UTC).isoformat(timespec="seconds")
        run = {"state": _CLEARING, "parts": parts, "replaces": before, "finished": finished, **self.identity, **details}
        return self._finish(self._record(run))

    def _finish(self, run: dict[str, Any]) -> dict[str, Any]:
        if run["state"] == _CLEARING:
            for part in {*run.pop("replaces"), *run["parts"]}.intersection(folders.names(self.folder)):
                folders.remove(f"{self.folder}/{part}")
            run = self._record(run | {"state": _MOVING})
        for part in folders.names(self.staged):
            folders.move(f"{self.staged}/{part}", f"{self.folder}/{part}")
        return self._record(run | {"state": COMPLETE})

    def _record(self, run: dict[str, Any]) -> dict[str, Any]:
        run = {"state": None, "format_version": FORMAT_VERSION, "graphner_spark": __version__} | run
        folders.write(self.folder, {RUN: json.dumps(run, indent=2).encode()})
        return run


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Keep other runs out of a local folder. The lock ends with the process, however that ends."""
    folders.write(folder, {})
    if files.is_remote(folder):
        yield
        return
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another run is writing to it") from None
        yield
    finally:
        os.close(handle)
