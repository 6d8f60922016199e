"""`graphner distil`: a teacher labels a bounded sample of unlabelled text."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import grouped
from graphner_spark.formats import MENTION
from graphner_spark.model.tagger import Model
from graphner_spark.model.training import draws
from graphner_spark.spark.frames import Shared
from graphner_spark.spark.jobs.base import Job
from graphner_spark.updates.engine import arrived, set_aside
from graphner_spark.updates.records import IS_CURRENT
from graphner_spark.work import Done, Work

_BYTES_A_TOKEN = 5.3


def label(
    job: Job, read: Mapping[int, Done], teacher: Model, types: Sequence[str], gold: pa.Array, work: Work
) -> pa.Table:
    """`text` and model-labelled `mentions` of these types. `gold` are the hashes of texts to leave out."""
    text, seed, known = job.text(read), job.settings.seed, Shared(job.spark, gold, pa.array)
    share = job.settings.distil.max_tokens * _BYTES_A_TOKEN / max(text.size, 1)
    tagger = job.ready([teacher], read, work, None).tagger

    def write(source: str, folder: str) -> None:
        documents = arrived(source).filter(IS_CURRENT & ~pc.field("text_hash").isin(known.get()))
        documents = documents.filter(draws(documents, seed) < share).select(["id", "text", "text_hash"])
        found, row, _ = tagger().mentions(documents)
        wanted = pc.is_in(found["type"], pa.array(types)).to_numpy()
        mentions = grouped(found.select(MENTION.names).filter(wanted), row[wanted], len(documents))
        set_aside(documents.append_column("mentions", mentions), folder)

    with job.progress.stage("label"):
        sources = [done.folder for done in read.values()]
        done = job.each(lambda source: work.attempt("labelled", lambda folder: write(source, folder)), sources)
        # In an order that does not depend on the buckets.
        return pa.concat_tables(arrived(folder) for folder, _ in done).sort_by("text_hash").select(["text", "mentions"])
