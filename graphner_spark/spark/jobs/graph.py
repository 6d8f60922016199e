"""`graphner graph`: the first half of the GraphNER paper's Algorithm 1, with out-edges for every vertex."""

from collections.abc import Sequence

from graphner_spark.formats import Source
from graphner_spark.model.tagger import Model
from graphner_spark.spark.building import Builder
from graphner_spark.spark.jobs.base import Job
from graphner_spark.updates.engine import Staged
from graphner_spark.updates.records import summed
from graphner_spark.updates.sizes import bucket_count
from graphner_spark.work import Work


def graph(job: Job, sources: Sequence[Source], model: Model, work: Work) -> Staged:
    read, seed = job.read(sources, bucket_count(sources, job.cores, job.settings.input), work), job.settings.seed
    builder = Builder(job.text(read), model, seed, work, job.progress, every_edge=True)
    details = {"counts": summed(done.result["counts"] for done in read.values()), "graph": builder.measures()}
    return Staged(details, [builder.vertices.folder, builder.edges.folder])
