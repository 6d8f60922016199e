import shutil
from pathlib import Path
from typing import Annotated

import typer

from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.cli.options import Common, with_options
from graphner_spark.errors import InputError


@with_options
def examples(options: Common, folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("examples")) -> None:
    """Copy the example files to a new folder. They are invented and model-labelled."""
    try:
        shutil.copytree(EXAMPLES, folder, copy_function=shutil.copyfile)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; name a new folder") from error
    folder.chmod(0o755)  # the installed one may be read-only
    print(f"Wrote {folder}: {', '.join(sorted(path.name for path in folder.iterdir()))}")
