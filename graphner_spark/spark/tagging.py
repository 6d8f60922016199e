"""The two tagging passes, as Spark stages."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from graphner_spark.crf.examples import OUTSIDE_COLUMN
from graphner_spark.formats import InputSettings, Source
from graphner_spark.model.documents import TAGGED, first_pass, second_pass
from graphner_spark.model.tagger import MENTIONS, Model
from graphner_spark.spark.frames import Shared, map_batches
from graphner_spark.spark.reading import read_records

DOCUMENTS = ["id", "version", "source", "text_hash", "year", "language", "retracted", "licence"]
_FOR_THE_GRAPH = ("definitions", "pending", "occurrences")
_DECODED_ROWS = 4000


def tagged(
    spark: SparkSession,
    sources: Sequence[Source],
    settings: InputSettings,
    model: Shared[Model],
    *,
    graph: bool,
    with_text: bool,
    outside: Mapping[str, DataFrame],
) -> DataFrame:
    """TAGGED, for every record. `outside` holds other taggers' `id`, `text_hash` and `mentions`, by name."""

    def tag(records: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        for batch in model.get().batches(records["text"]):
            yield first_pass(model.get(), records[batch], graph=graph, with_text=with_text)

    if not outside:
        return read_records(spark, sources, settings, tag, TAGGED)
    records = read_records(spark, sources, settings)
    for name, predicted in outside.items():
        records = records.join(predicted.toDF("id", "their_hash", "theirs"), "id", "left")
        # Offsets into another text would mislead, so such predictions count as missing.
        same, missing = (
            F.col("their_hash") == F.xxhash64("text"),
            F.lit(f"no prediction of {name} for this id and text"),
        )
        notes = F.when(same, F.col("notes")).otherwise(F.array_append(F.coalesce("notes", F.array()), missing))
        records = records.withColumns({OUTSIDE_COLUMN + name: F.when(same, F.col("theirs")), "notes": notes})
        records = records.drop("their_hash", "theirs")
    return map_batches(records, lambda batches: (rows for batch in batches for rows in tag(batch)), TAGGED)


def occurrences(documents: DataFrame) -> DataFrame:
    return documents.select(F.inline("occurrences"))


def decoded(documents: DataFrame, beliefs: DataFrame, model: Shared[Model], buckets: int) -> DataFrame:
    """The documents with their pending sentences decoded under the graph's beliefs."""
    wanted = documents.select("key", F.explode("occurrences.vertex").alias("vertex")).distinct()
    known = wanted.join(beliefs, "vertex", "inner").select(F.col("key").alias("bucket"), "vertex", "belief")
    schema = pa.schema([field for field in TAGGED if field.name not in _FOR_THE_GRAPH])

    def decode(rows: pa.Table, beliefs: pa.Table) -> pa.Table:
        rows, beliefs = rows.sort_by([("source", "ascending"), ("position", "ascending")]), beliefs.combine_chunks()
        mentions = [second_pass(model.get(), batch, beliefs) for batch in rows.to_batches(_DECODED_ROWS)]
        rows = rows.drop_columns("mentions").append_column("mentions", pa.chunked_array(mentions))
        return rows.select(schema.names).cast(schema)

    by_bucket = documents.drop("occurrences").repartition(buckets, "key").groupBy("key")
    paired = by_bucket.cogroup(known.repartition(buckets, "bucket").groupBy("bucket"))
    return paired.applyInArrow(decode, from_arrow_schema(schema))


def mentions(documents: DataFrame, model_name: str) -> DataFrame:
    rows = documents.select(F.col("id").alias("doc_id"), F.inline("mentions"), F.lit(model_name).alias("model"))
    return rows.select(*MENTIONS.names)
