"""What the benchmarks share: the corpora, the commands, and Markdown tables."""

import io
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from graphner_spark.cli import app

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sys.executable).parent


def data(path: str = "") -> Path:
    if "GRAPHNER_DATA" not in os.environ:
        raise SystemExit("Set GRAPHNER_DATA to the folder of corpora; docs/contributing.md says what goes in it.")
    return Path(os.environ["GRAPHNER_DATA"]).resolve() / path


def show(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def timed(work: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    """Wall seconds, and the result."""
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def graphner(*arguments: object) -> str:
    """Run a command in this process, on the Spark session that is open if any, and return what it printed."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)
    return printed.getvalue()


def process(program: str, *arguments: object) -> tuple[float, float]:
    """Run a program of this environment as a user would: wall seconds, and its peak memory in MB."""
    command = ["/usr/bin/env", f"PATH={SCRIPTS}:{os.environ['PATH']}", program, *map(str, arguments)]
    # Through a small parent: a child's peak starts from that of the process that forked it.
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2); "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    run = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(run.stderr)
    return time.perf_counter() - start, int(run.stdout) / 1024


def scores(gold: Path, predicted: Path) -> dict[str, Any]:
    """As `evaluate --json`, with `main` for the official score where there is one, else the strict."""
    report = json.loads(graphner("evaluate", gold, predicted, "--json"))
    return report | {"main": report.get("official", report["strict"])}


def config(folder: Path, text: str) -> list[object]:
    """The options that give a command these settings."""
    path = folder / f"settings-{abs(hash(text))}.toml"
    path.write_text(text)
    return ["--config", path]


def run_of(output: Path) -> dict[str, Any]:
    return json.loads((output / "run.json").read_text())
