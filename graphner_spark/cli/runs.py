"""What `tag`, `graph` and `convert` share: their inputs, and the commit and summary of a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

from graphner_spark.cli.console import ConsoleProgress, summarise
from graphner_spark.cli.options import Common
from graphner_spark.errors import InputError
from graphner_spark.formats import WRITERS, Inputs, discover, files
from graphner_spark.formats.corpus import passed_over
from graphner_spark.formats.registry import format_named
from graphner_spark.output import Output
from graphner_spark.settings import Settings

if TYPE_CHECKING:
    from graphner_spark.spark.jobs.base import Job, Staged


def writers(names: Sequence[str] | None) -> list[str]:
    return sorted({format_named(name, WRITERS).name for name in names or []})


def find_inputs(paths: Sequence[str], settings: Settings, output: Output) -> Inputs:
    """An output may lie inside an input folder, but is never read as input."""
    for path in map(files.normalise, paths):
        if output.holds(path):
            raise InputError(f"{path}: this input lies in the output folder; name another --out")
    return discover(paths, settings.input, leave_out=output.folder)


@contextmanager
def committing(
    options: Common, inputs: Inputs, settings: Settings, output: Output, **details: object
) -> Iterator[tuple["Job", Callable[["Staged"], None]]]:
    """A job, and what to call with its result."""
    progress = ConsoleProgress()

    def commit(staged: "Staged") -> None:
        counts = Counter(staged.details["counts"])
        counts.update(passed_over(inputs))
        run = {
            "versions": {name: version(name) for name in ("pyarrow", "numba", "numpy")} | {"spark": job.spark.version},
            "master": job.spark.sparkContext.master,
            "files": len({source.path for source in inputs.sources}),
            **details,
            **staged.details,
            "counts": counts,
            "seconds": progress.seconds,
        }
        output.commit(run, staged.folders, staged.stale)
        summarise(f"Wrote {output.folder}", counts, staged.details.get("graph", {}))
        if staged.stale is not None:
            summarise("In this update", staged.details["update"])

    with options.job(settings, progress) as job:
        yield job, commit
