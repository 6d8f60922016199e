"""What every run has, and how it reads its documents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from graphner_spark.formats import RECORDS, REJECTED, Source
from graphner_spark.output import Output
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings
from graphner_spark.spark import reading
from graphner_spark.spark.frames import cut, write_parquet


@dataclass(frozen=True)
class Job:
    spark: SparkSession
    sources: Sequence[Source]
    settings: Settings
    progress: Progress

    @property
    def cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def records(self) -> DataFrame:
        """RECORDS, resolved."""
        records = reading.read_records(self.spark, self.sources, self.settings.input)
        return reading.resolved(records, RECORDS, reading.bucket_count(self.sources, self.cores))

    def documents(self, records: DataFrame, output: Output, **sums: str) -> tuple[DataFrame, Counter[str]]:
        """Those of some resolved records that stand, once all are stored and counted and the rejects set aside."""
        records = cut(records, f"{output.work}/records")
        counts = reading.tally(records, self.settings.input, **sums)
        if counts[REJECTED]:
            write_parquet(reading.rejected(records), f"{output.staged}/rejected")
        return reading.current(records), counts
