"""Gene, chemical and other entity mentions in biomedical text."""

import os
from typing import TYPE_CHECKING

from graphner_spark.errors import InputError

if TYPE_CHECKING:
    from graphner_spark.model.tagger import Model

__version__ = "0.1.0"
__all__ = ["InputError", "__version__", "load"]


def load(model: str | os.PathLike[str]) -> "Model":
    """Open a model folder made by `graphner train`. Its `tag(texts)` needs no JVM."""
    # Imported here, so that `graphner --help` does not wait for numba.
    from graphner_spark.formats.files import normalise
    from graphner_spark.model.storage import GRAPH_FILE, MODEL, open_model, read_files

    folder = normalise(os.fspath(model))
    return open_model(read_files(folder, MODEL, leave_out=GRAPH_FILE), folder.rpartition("/")[2])
