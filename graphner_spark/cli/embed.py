from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphner_spark.cli.options import Common, InputPaths, OutFolder, Reading, with_options

if TYPE_CHECKING:
    from graphner_spark.embeddings.table import Embeddings
    from graphner_spark.progress import Progress
    from graphner_spark.settings import Settings


@with_options
def embed(options: Reading, paths: InputPaths, out: OutFolder) -> None:
    """Learn word vectors and clusters from unlabelled text. `train --unlabelled` takes the result."""
    from graphner_spark import folders
    from graphner_spark.cli.console import ConsoleProgress, summarise
    from graphner_spark.formats.files import normalise
    from graphner_spark.model import storage

    settings, folder = options.settings(), normalise(out)
    folders.check_ours(folder, storage.EMBEDDINGS)
    embeddings, counts = learn_embeddings(options, paths, settings, ConsoleProgress())
    description = {"settings": settings.model_dump(mode="json", include={"seed", "embeddings"}), "counts": counts}
    folders.write(folder, storage.embedding_files(embeddings, description))
    summarise(f"Wrote {folder}", counts)


def learn_embeddings(
    options: Common, paths: Sequence[str], settings: Settings, progress: Progress
) -> tuple[Embeddings, Counter[str]]:
    from graphner_spark.formats import discover
    from graphner_spark.formats.corpus import passed_over
    from graphner_spark.spark.jobs import embed as jobs

    inputs = discover(paths, settings.input)
    with options.job(settings, progress) as job:
        embeddings, counts = jobs.embed(job, inputs.sources)
    counts.update(passed_over(inputs))
    counts["vectors"] = len(embeddings.keys)
    return embeddings, counts
