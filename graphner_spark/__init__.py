"""Gene, chemical and other entity mentions in biomedical text."""

import os
from typing import TYPE_CHECKING

from graphner_spark.errors import InputError

if TYPE_CHECKING:
    from graphner_spark.model.tagger import Tagger

__version__ = "0.1.0"
__all__ = ["InputError", "__version__", "load"]


def load(model: str | os.PathLike[str], *others: str | os.PathLike[str]) -> "Tagger":
    """Open models, each a folder or one of "gene", "chemical" and "disease". `tag(texts)` then needs no JVM."""
    # Imported here, so that `graphner --help` does not wait for numba.
    from graphner_spark.model.storage import load_model
    from graphner_spark.model.tagger import Tagger

    return Tagger(tuple(load_model(os.fspath(name), graph=False) for name in (model, *others)))
