"""What every run has, and how it reads its documents."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from graphner_spark import tables
from graphner_spark.formats import CURRENT, Source
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings
from graphner_spark.spark.building import Text
from graphner_spark.spark.frames import collected, numbers, result, tasks
from graphner_spark.spark.reading import Predictions, in_buckets
from graphner_spark.updates.records import IS_CURRENT, by_file, check_rejects, counts_of
from graphner_spark.work import Done, Work


class Staged(NamedTuple):
    """A run's result, as `Output.commit` takes it."""

    details: dict[str, Any]
    folders: Sequence[str]
    stale: Sequence[str] | None = None


@dataclass(frozen=True)
class Job:
    spark: SparkSession
    settings: Settings
    progress: Progress

    @property
    def cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def read(
        self, sources: Sequence[Source], buckets: int, work: Work, outside: Mapping[str, Predictions]
    ) -> dict[int, Done]:
        """Set each bucket's records aside, for `arrived`, and check the share of rejects."""

        def spill(bucket: int, records: pa.Table) -> Iterator[pa.Table]:
            def write(folder: str) -> dict[str, Any]:
                tables.spill(records, f"{folder}/records")
                size = pc.sum(pc.binary_length(records["text"]).filter(pc.equal(records["status"], CURRENT)))
                return {"bytes": size.as_py() or 0, "counts": counts_of(records), "by file": by_file(records)}

            yield result(bucket, work.attempt(f"records-{bucket}", write))

        def read(_: str) -> dict[int, Any]:
            return collected(in_buckets(self.spark, sources, self.settings.input, buckets, spill, outside=outside))

        with self.progress.stage("read"):
            found = work.once("records", read).result if sources else {}
        check_rejects([summary["by file"] for _, summary in found.values()], self.settings.input)
        return {int(bucket): Done(*done) for bucket, done in found.items()}

    def text(self, read: Mapping[int, Done]) -> Text:
        folders = [done.folder for done in read.values()]
        return Text(
            tasks(self.spark, len(folders)),
            lambda batches: (arrived(folders[number]).filter(IS_CURRENT) for number in numbers(batches)),
            sum(done.result["bytes"] for done in read.values()),
        )


def arrived(folder: str) -> pa.Table:
    return tables.unspill(f"{folder}/records")
