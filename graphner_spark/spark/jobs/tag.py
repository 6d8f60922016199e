"""`graphner tag`: read what is new, build each model's graph if there is none yet, and update the buckets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from graphner_spark.model.graphs import Joined, joined_tagger, read_vertices
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.output import Output
from graphner_spark.spark.building import Builder, Text
from graphner_spark.spark.frames import Shared, each
from graphner_spark.spark.jobs.base import Job, Staged, arrived
from graphner_spark.spark.reading import Predictions
from graphner_spark.updates import store
from graphner_spark.updates.bucket import Update
from graphner_spark.updates.plan import Plan
from graphner_spark.updates.records import bucket_count, check_rejects, summed
from graphner_spark.updates.store import State, Stored
from graphner_spark.work import Done, Work


@dataclass(frozen=True)
class Tagging:
    job: Job
    models: Sequence[Model]  # with the graph's settings for this run
    outside: Mapping[str, Predictions]
    output: Output
    state: State  # of the output; empty if it is made anew
    with_text: bool
    to: Sequence[str]

    def run(self, plan: Plan, outside_stamps: Sequence[str]) -> Staged:
        job, stored = self.job, Stored(self.output.folder, len(self.state.buckets))
        work = self.output.work(plan.stamps, plan.known, outside_stamps, stored.buckets)
        needed = bucket_count(plan.sources, job.cores)
        # Recorded, since a resumed run may have other cores. A store is cut anew only once it has outgrown its buckets.
        buckets = work.once("buckets", lambda _: needed if needed > 2 * stored.buckets else stored.buckets).result
        read = job.read(plan.to_read, buckets, work, self.outside)
        graphs_in = self.output.folder if stored.buckets else None
        tagger, built = shared_tagger(job, self.models, job.text(read), work, graphs_in)
        update = Update(stored, buckets, plan.forgotten, self.with_text, self.to)
        with job.progress.stage("tag and write"):
            done = _updated(job, update, read, tagger, work)
        if wanted := {path for _, result in done for path in result.get("wanted", ())}:
            return self.run(plan.rereading(wanted), outside_stamps)

        changed = [result for _, result in done if result]
        check_rejects([result["by file"] for result in changed], job.settings.input)
        described = [
            {name: result[name] for name in ("files", "counts")} if result else self.state.buckets[bucket]
            for bucket, (_, result) in enumerate(done)
        ]
        state = State(plan.stamps, outside_stamps, described)
        staged = [
            *(done.folder for graph in built for done in (graph.vertices, graph.edges, graph.beliefs)),
            *(folder for folder, result in done if result),
            work.attempt("state", state.write).folder,
        ]
        details = {
            "counts": summed(bucket["counts"] for bucket in described),
            "update": {"files read": len({source.path for source in plan.to_read})}
            | summed(result["changes"] for result in changed),
        }
        sizes = {"graph": summed(graph.vertices.result for graph in built)} if built else {}
        return Staged(details | sizes, staged, _stale(self.state, state) if stored.buckets else None)


def shared_tagger(
    job: Job, models: Sequence[Model], text: Text, work: Work, graphs_in: str | None = None
) -> tuple[Shared[Tagger], list[Builder]]:
    """The models, joined to their graphs: those stored in an output, else new ones of the text, which are given too."""
    graphs, built = {}, []
    for model in filter(lambda model: model.uses_graph, models):
        place = f"/{store.GRAPH}/{model.name}"
        builder = Builder(text, model, job.settings.seed, work.within(model.name), job.progress, place)
        folders = [graphs_in] * 2 if graphs_in else [builder.vertices.folder, builder.beliefs.folder]
        graphs[model.name] = Joined(builder.search.get, partial(read_vertices, *(folder + place for folder in folders)))
        built += [] if graphs_in else [builder]
    return Shared(
        job.spark, [replace(model, labelled=None) for model in models], partial(joined_tagger, graphs=graphs)
    ), built


def _updated(job: Job, update: Update, read: Mapping[int, Done], tagger: Shared[Tagger], work: Work) -> list[Done]:
    folders = {bucket: done.folder for bucket, done in read.items()}

    def apply(bucket: int, folder: str) -> dict[str, Any]:
        return update.apply(bucket, arrived(folders[bucket]) if bucket in folders else None, tagger.get, folder)

    done = each(job.spark, lambda bucket: work.once(f"bucket-{bucket}", partial(apply, bucket)), range(update.buckets))
    return [Done(*bucket) for bucket in done]


def _stale(before: State, after: State) -> list[str]:
    """The files that no bucket has any longer, and the folders that this leaves empty."""

    def with_parts(state: State) -> set[str]:
        return state.files | {name.partition("/")[0] for name in state.files}

    return sorted(with_parts(before) - with_parts(after))
