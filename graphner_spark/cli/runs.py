"""What `tag`, `graph` and `convert` share: their inputs, and the commit and summary of a run."""

from collections.abc import Sequence
from importlib.metadata import version

from graphner_spark.cli.console import summarise
from graphner_spark.errors import InputError
from graphner_spark.formats import WRITERS, Inputs, discover, files
from graphner_spark.formats.corpus import passed_over
from graphner_spark.formats.registry import format_named
from graphner_spark.output import Output
from graphner_spark.settings import Settings
from graphner_spark.updates.engine import Engine, Staged
from graphner_spark.updates.records import summed


def writers(names: Sequence[str] | None) -> list[str]:
    return sorted({format_named(name, WRITERS).name for name in names or []})


def find_inputs(paths: Sequence[str], settings: Settings, output: Output) -> Inputs:
    """An output may lie inside an input folder, but is never read as input."""
    for path in map(files.normalise, paths):
        if output.holds(path):
            raise InputError(f"{path}: this input lies in the output folder; name another --out")
    return discover(paths, settings.input, leave_out=output.folder)


def commit(output: Output, engine: Engine, inputs: Inputs, staged: Staged, **details: object) -> None:
    counts = summed([staged.details["counts"], passed_over(inputs)])
    run = {
        "versions": {name: version(name) for name in ("pyarrow", "numba", "numpy")},
        **engine.description,
        "files": len({source.path for source in inputs.sources}),
        **details,
        **staged.details,
        "counts": counts,
        "seconds": engine.progress.seconds,
    }
    output.commit(run, staged.folders, staged.stale)
    summarise(f"Wrote {output.folder}", counts, staged.details.get("graph", {}))
    if staged.stale is not None:
        summarise("In this update", staged.details["update"])
