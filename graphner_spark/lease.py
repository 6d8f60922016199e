"""One writer to a folder, on any file system whose listings are consistent.

A run leaves a file and then looks for those of others, so of two that start together at least one sees the other. It
touches its file every few seconds. No clocks are compared: a file is stale if, watched, it stays as it is.
"""

import fcntl
import random
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from graphner_spark import folders
from graphner_spark.errors import InputError
from graphner_spark.formats import files

RENEWAL, EXPIRY = 3.0, 60.0  # seconds


@contextmanager
def lease(folder: str) -> Iterator[Callable[[], None]]:
    """Gives a check that the lease is still held: a run that was paused for long enough has lost it."""
    for _ in range(4):
        with _claim(folder) as name:
            others = [other for other in folders.names(folder) if other.startswith(folders.LEASE) and other != name]
            if not any(_is_alive(folder, other) for other in others):

                def check(path: str = f"{folder}/{name}") -> None:
                    if not folders.exists(path):
                        raise LeaseLost(f"{folder}: another run took the folder over while this one was paused")

                yield check
                return
        time.sleep(random.uniform(0, 0.3))  # two that started together have both stepped back
    raise InputError(f"{folder}: another run is writing to it")


class LeaseLost(InputError):
    """The folder is another run's now, and nothing in it may be touched."""


@contextmanager
def _claim(folder: str) -> Iterator[str]:
    name, done = f"{folders.LEASE}{uuid.uuid4().hex}", threading.Event()
    path = f"{folder}/{name}"

    def renew() -> None:
        while not done.wait(RENEWAL):
            with suppress(OSError, InputError):
                if folders.exists(path):
                    files.create(path).close()

    with ExitStack() as stack:
        stack.callback(_token(name).unlink, missing_ok=True)
        fcntl.flock(stack.enter_context(_token(name).open("x")), fcntl.LOCK_EX)
        with folders.writing(folder):
            files.make_folder(folder)
            files.create(path).close()
        stack.callback(folders.remove, path)
        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield name


def _token(name: str) -> Path:
    """Locked for as long as its run lives, so that a run on the same machine need not wait to know."""
    return Path(tempfile.gettempdir(), f"graphner{name}")


def _is_alive(folder: str, name: str) -> bool:
    """If not, its file is removed."""
    path = f"{folder}/{name}"
    try:
        with _token(name).open() as token:
            fcntl.flock(token, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        touched, deadline = files.info(path).mtime_ns, time.monotonic() + EXPIRY
        while folders.exists(path) and time.monotonic() < deadline:
            if files.info(path).mtime_ns != touched:
                return True
            time.sleep(RENEWAL / 6)
    with suppress(OSError):  # someone else may be clearing it away too
        folders.remove(path)
        _token(name).unlink()
    return False
