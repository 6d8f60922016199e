"""What runs a job's tasks: Spark or, for work that is done before Spark would have started, this process's threads."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from graphner_spark import formats, tables
from graphner_spark.formats import CURRENT, RECORDS, Source
from graphner_spark.model.graphs import Joined, joined_tagger, read_vertices, search_of
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings
from graphner_spark.updates import store
from graphner_spark.updates.records import bucket_of, by_file, check_rejects, counts_of, hashed, resolved
from graphner_spark.work import Done, Work

T = TypeVar("T")
Predictions = str | Sequence[Source]  # an outside tagger's: an output of `tag`, or files


class Staged(NamedTuple):
    """A run's result, as `Output.commit` takes it."""

    details: dict[str, Any]
    folders: Sequence[str]
    stale: Sequence[str] | None = None


class Ready(NamedTuple):
    """Models as a task gets at them, with the staged folders and the sizes of any graphs that were built for them."""

    tagger: Callable[[], Tagger]
    folders: Sequence[str] = ()
    sizes: Sequence[Mapping[str, int]] = ()


@dataclass(frozen=True)
class Engine:
    """This one uses threads, and builds no graph. `spark.jobs.base.Job` is the same on Spark."""

    settings: Settings
    progress: Progress
    outside: Mapping[str, Predictions] = field(default_factory=dict, kw_only=True)

    @property
    def cores(self) -> int:
        return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

    @property
    def description(self) -> dict[str, str | None]:
        return {"master": None, "spark": None}

    def each(self, function: Callable[[T], Any], items: Sequence[T]) -> list[Any]:
        with threadpool_limits(1), ThreadPoolExecutor(self.cores) as pool:
            return list(pool.map(function, items))

    def in_buckets(
        self,
        sources: Sequence[Source],
        buckets: int,
        function: Callable[[int, pa.Table], Any],
        *,
        annotations: bool = False,
    ) -> dict[int, Any]:
        """What `function` gives for each bucket that has records, given its number and those records, resolved."""
        assert not self.outside
        records = hashed(
            pa.Table.from_batches(formats.read(sources, self.settings.input), RECORDS), annotations=annotations
        )
        bucket = bucket_of(records, buckets)
        numbers = sorted(set(bucket.tolist()))
        return dict(
            zip(numbers, self.each(lambda n: function(n, resolved(records.filter(bucket == n))), numbers), strict=True)
        )

    def ready(self, models: Sequence[Model], read: Mapping[int, Done], work: Work, output: str | None) -> Ready:
        """The models, joined to the graphs that are stored in an `output` or else built from what was `read`."""
        graphs = {}
        for model in filter(lambda model: model.uses_graph, models):
            assert output
            folder = output + graph_place(model)
            search = partial(search_of, model.labelled, model.graph, self.settings.seed)
            graphs[model.name] = Joined(search, partial(read_vertices, folder, folder))
        tagger = joined_tagger(models, graphs)
        return Ready(lambda: tagger)

    def read(self, sources: Sequence[Source], buckets: int, work: Work) -> dict[int, Done]:
        """Set each bucket's records aside, for `arrived`, and check the share of rejects."""
        with self.progress.stage("read"):
            stage = work.once(
                "records", lambda _: self.in_buckets(sources, buckets, partial(_spill, work)) if sources else {}
            )
        check_rejects([summary["by file"] for _, summary in stage.result.values()], self.settings.input)
        return {int(bucket): Done(*done) for bucket, done in stage.result.items()}


def graph_place(model: Model) -> str:
    return f"/{store.GRAPH}/{model.name}"


def _spill(work: Work, bucket: int, records: pa.Table) -> Done:
    def write(folder: str) -> dict[str, Any]:
        set_aside(records, folder)
        size = pc.sum(pc.binary_length(records["text"]).filter(pc.equal(records["status"], CURRENT)), min_count=0)
        return {"bytes": size.as_py(), "counts": counts_of(records), "by file": by_file(records)}

    return work.attempt(f"records-{bucket}", write)


def set_aside(records: pa.Table, folder: str) -> None:
    tables.spill(records, f"{folder}/records")


def arrived(folder: str) -> pa.Table:
    return tables.unspill(f"{folder}/records")
