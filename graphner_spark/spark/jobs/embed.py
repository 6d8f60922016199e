"""`graphner embed`, and `train --unlabelled`."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa

from graphner_spark.embeddings.table import Embeddings
from graphner_spark.formats import Source, conformed
from graphner_spark.spark import embedding
from graphner_spark.spark.jobs.base import Job
from graphner_spark.spark.reading import in_buckets
from graphner_spark.updates.records import IS_CURRENT, by_file, check_rejects, counts_of, summed
from graphner_spark.updates.sizes import bucket_count

_ROWS = pa.schema([("text", pa.string()), ("summary", pa.string())])  # a bucket has one row with a summary


def embed(job: Job, sources: Sequence[Source]) -> tuple[Embeddings, Counter[str]]:
    def texts(_: int, records: pa.Table) -> Iterator[pa.Table]:
        yield conformed(pa.table({"summary": [json.dumps([counts_of(records), by_file(records)])]}), _ROWS)
        yield pa.Table.from_batches(conformed(records.filter(IS_CURRENT), _ROWS).to_batches(2048), _ROWS)

    settings = job.settings
    rows = in_buckets(
        job.spark, sources, settings.input, bucket_count(sources, job.cores, job.settings.input), texts, _ROWS
    ).persist()
    try:
        with job.progress.stage("read unlabelled text"):
            summaries = [json.loads(row[0]) for row in rows.select("summary").dropna().collect()]
        check_rejects([files for _, files in summaries], settings.input)
        embeddings = embedding.embed(rows.select("text").dropna(), settings.embeddings, settings.seed, job.progress)
        return embeddings, summed(counts for counts, _ in summaries)
    finally:
        rows.unpersist()
