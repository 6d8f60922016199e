"""Progress on standard error, and the summary on standard output."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.status import Status
from rich.text import Text

from graphner_spark.progress import Progress

_LOG_EVERY = 30  # seconds between lines of progress, where they go to a log


class ConsoleProgress(Progress):
    """A spinner on a terminal; elsewhere, a line for each stage and now and then one more."""

    def __init__(self) -> None:
        super().__init__()
        self._console, self._name, self._logged = Console(stderr=True, markup=False, highlight=False), "", 0.0
        self._status = Status("", console=self._console)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._name, self._logged = name, time.monotonic()
        self._status.update(Text(name))
        with super().stage(name), self._status:
            yield
        print(f"{name}: {self.seconds[name]:.1f} s", file=sys.stderr, flush=True)

    def report(self, done: int, total: int | None = None) -> None:
        line = f"{self._name}: iteration {done}" if total is None else f"{self._name}: {done:,} of {total:,} tasks"
        self._status.update(Text(line))
        if not self._console.is_terminal and time.monotonic() - self._logged > _LOG_EVERY:
            self._logged = time.monotonic()
            print(line, file=sys.stderr, flush=True)


def summarise(title: str, *groups: Mapping[str, float]) -> None:
    print(title)
    for group in groups:
        for what, value in group.items():
            print(f"  {value:>13,{'.3f' if isinstance(value, float) else 'd'}}  {what}")


def print_scores(rows: Mapping[str, Mapping[str, float]]) -> None:
    width = max(map(len, rows))
    print(f"{'':{width}}  {'precision':>9} {'recall':>7} {'F':>7} {'TP':>8} {'FP':>8} {'FN':>8}")
    for name, score in rows.items():
        precision, recall, f1 = (100 * score[measure] for measure in ("precision", "recall", "f1"))
        counts = " ".join(f"{score[kind]:8,}" for kind in ("tp", "fp", "fn"))
        print(f"{name:{width}}  {precision:9.2f} {recall:7.2f} {f1:7.2f} {counts}")


def print_comparison(title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    print(f"{title}\n{'':9}  {'difference':>10}  {'95% interval':>16}  {'p':>7}")
    for name, row in rows.items():
        low, high = row["interval"]
        print(f"{name:9}  {100 * row['difference']:+10.2f}  {100 * low:+6.2f} to {100 * high:+6.2f}  {row['p']:7.4f}")
