"""`graphner embed`, and `train --unlabelled`."""

from collections import Counter

from graphner_spark.embeddings.table import Embeddings
from graphner_spark.spark import embedding, reading
from graphner_spark.spark.jobs.base import Job


def embed(job: Job) -> tuple[Embeddings, Counter[str]]:
    records = job.records().select("text", "status", "notes", "source", "position", "place", "reason").persist()
    try:
        with job.progress.stage("read unlabelled text"):
            counts = reading.tally(records, job.settings.input)
        texts = reading.current(records).select("text")
        return embedding.embed(texts, job.settings.embeddings, job.settings.seed, job.progress), counts
    finally:
        records.unpersist()
