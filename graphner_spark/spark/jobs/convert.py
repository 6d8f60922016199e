"""`graphner convert`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from graphner_spark.output import Output
from graphner_spark.spark.jobs.base import Job
from graphner_spark.spark.reading import read_output
from graphner_spark.spark.writing import export


def convert(job: Job, output: Output, to: Sequence[str], tagged: str | None = None) -> dict[str, Any]:
    """`tagged` is an output of `tag --with-text` to read in the place of the sources."""
    with job.progress.stage("read"):
        if tagged:
            documents = read_output(job.spark, tagged).sortWithinPartitions("id")
            counts = Counter({"documents": documents.count()})
        else:
            documents, counts = job.documents(job.records(), output, mentions="size(mentions)")
    with job.progress.stage("write"):
        counts.update(export(documents, to, output.staged))
    return {"counts": counts}
