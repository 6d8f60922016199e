"""Named stages of long work: timed here, and shown by whoever subclasses this."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - started, 2)

    def report(self, done: int, total: int | None = None) -> None:
        """How far the current stage has come. May be called from any thread."""
