"""`graphner tag`: read what is new, build each model's graph if there is none yet, and update the buckets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.output import Output
from graphner_spark.updates.bucket import Update
from graphner_spark.updates.engine import Engine, Staged, arrived
from graphner_spark.updates.plan import Plan
from graphner_spark.updates.records import check_rejects, summed
from graphner_spark.updates.sizes import SMALL_BYTES, bucket_count, guessed_bytes
from graphner_spark.updates.store import State, Stored
from graphner_spark.work import Done, Work

_SMALL_BUCKETS = 64  # a few cores write this many again in some seconds


@dataclass(frozen=True)
class Tagging:
    models: Sequence[Model]  # with the graph's settings for this run
    output: Output
    state: State  # of the output; empty if it is made anew
    outside_stamps: Sequence[str]
    with_text: bool
    to: Sequence[str]

    def needs_spark(self, plan: Plan) -> bool:
        builds = not self.state.buckets and any(model.uses_graph for model in self.models)
        # A file that is gone or changed may call for any of the others to be read again.
        size = guessed_bytes(plan.sources if plan.forgotten else plan.to_read)
        return builds or bool(self.outside_stamps) or size > SMALL_BYTES or len(self.state.buckets) > _SMALL_BUCKETS

    def run(self, engine: Engine, plan: Plan) -> Staged:
        stored = Stored(self.output.folder, len(self.state.buckets))
        work = self.output.work(plan.stamps, plan.known, self.outside_stamps, stored.buckets)

        def choose_buckets(_: str) -> int:
            """A store is cut anew only once it has outgrown its buckets."""
            needed = bucket_count(plan.sources, engine.cores, engine.settings.input, plan.to_read)
            return needed if needed > 2 * stored.buckets else stored.buckets

        buckets = work.once("buckets", choose_buckets).result  # recorded, since a resumed run may have other cores
        read = engine.read(plan.to_read, buckets, work)
        ready = engine.ready(self.models, read, work, self.output.folder if stored.buckets else None)
        update = Update(stored, buckets, plan.forgotten, self.with_text, self.to)
        with engine.progress.stage("tag and write"):
            task = partial(_updated, update, {bucket: done.folder for bucket, done in read.items()}, ready.tagger, work)
            done = [Done(*each) for each in engine.each(task, range(buckets))]
        if wanted := {path for _, result in done for path in result.get("wanted", ())}:
            return self.run(engine, plan.rereading(wanted))

        changed = [result for _, result in done if result]
        check_rejects([result["by file"] for result in changed], engine.settings.input)
        described = [
            {name: result[name] for name in ("files", "counts")} if result else self.state.buckets[bucket]
            for bucket, (_, result) in enumerate(done)
        ]
        state = State(plan.stamps, self.outside_stamps, described)
        staged = [
            *ready.folders,
            *(folder for folder, result in done if result),
            work.attempt("state", state.write).folder,
        ]
        details = {
            "counts": summed(bucket["counts"] for bucket in described),
            "update": {"files read": len({source.path for source in plan.to_read})}
            | summed(result["changes"] for result in changed),
            **({"graph": summed(ready.sizes)} if ready.sizes else {}),
        }
        return Staged(details, staged, _stale(self.state, state) if stored.buckets else None)


def _updated(update: Update, folders: Mapping[int, str], tagger: Callable[[], Tagger], work: Work, bucket: int) -> Done:
    def apply(folder: str) -> dict[str, Any]:
        return update.apply(bucket, arrived(folders[bucket]) if bucket in folders else None, tagger, folder)

    return work.once(f"bucket-{bucket}", apply)


def _stale(before: State, after: State) -> list[str]:
    """The files that no bucket has any longer, and the folders that this leaves empty."""

    def with_parts(state: State) -> set[str]:
        return state.files | {name.partition("/")[0] for name in state.files}

    return sorted(with_parts(before) - with_parts(after))
