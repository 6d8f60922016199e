"""Word vectors, counted on Spark. The driver holds the vocabulary's vectors and a bounded sample of the counts."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from graphner_spark.compiled import Array, binaries_of, binary_values
from graphner_spark.embeddings import factors, table
from graphner_spark.embeddings.counts import PLACES, WORD_COUNTS, context_shares, count_contexts, count_words
from graphner_spark.embeddings.settings import EmbeddingSettings
from graphner_spark.errors import InputError
from graphner_spark.progress import Progress
from graphner_spark.spark.exchange import PARCELS, Block, receive, send
from graphner_spark.spark.frames import Shared, cores_of, map_batches
from graphner_spark.text import Tokens, tokenise

Batches = Iterator[pa.RecordBatch]
_ROWS = pa.schema([("rank", pa.int32()), ("columns", pa.binary()), ("values", pa.binary())])  # of a sparse matrix
_BLOCK_TOKENS = 10_000_000


def embed(texts: DataFrame, settings: EmbeddingSettings, seed: int, progress: Progress) -> table.Embeddings:
    """`texts` has a `text` column, and is read twice."""
    with progress.stage("count words"):
        keys, counts = _vocabulary(texts, settings)
    rows = _pmi_rows(texts, keys[0], counts, settings.contexts).persist()
    width = PLACES * settings.contexts
    try:
        with progress.stage("count contexts"):
            sample = rows.where(F.col("rank") < factors.FITTED_WORDS).toArrow().sort_by("rank")
        with progress.stage("factorise"):
            projection = factors.projection(_matrix(sample, np.float32, width), settings.dimensions, seed)
            vectors = _projected(rows, projection, len(counts))
    finally:
        rows.unpersist()
    with progress.stage("cluster"):
        return table.build(keys, vectors, settings.clusters, seed)


def _tokenised(batches: Batches) -> Iterator[Tokens]:
    return (tokenise(batch["text"]) for batch in batches)


def _vocabulary(texts: DataFrame, settings: EmbeddingSettings) -> tuple[Array, Array]:
    """keys [KEYS, words] and counts [words], commonest first"""
    word, *fallbacks = WORD_COUNTS.names[:-1]
    partial = map_batches(texts, lambda batches: map(count_words, _tokenised(batches)), WORD_COUNTS)
    totals = partial.groupBy(word).agg(*(F.min(name) for name in fallbacks), F.sum("count").alias("count"))
    common = totals.where(F.col("count") >= settings.min_count).orderBy(F.desc("count"), word).limit(settings.max_words)
    *keys, counts = (column.to_numpy() for column in common.toArrow().columns)
    if len(counts) < 2:
        raise InputError(f"the unlabelled text is too short: no two words occur {settings.min_count} times")
    return np.array(keys).view(np.uint64), counts


def _pmi_rows(texts: DataFrame, vocabulary: Array, word_counts: Array, contexts: int) -> DataFrame:
    spark = texts.sparkSession
    cores = cores_of(spark)
    blocks = cores * math.ceil(word_counts.sum() / _BLOCK_TOKENS / cores)
    shared = Shared(spark, (vocabulary, word_counts), tuple)

    def count(batches: Batches) -> Batches:
        for counts in count_contexts(_tokenised(batches), shared.get()[0], contexts):
            rank = np.flatnonzero(np.diff(counts.indptr))
            yield from send("counts", _rows(rank, counts[rank]), rank % blocks, blocks)

    def weigh(block: Block) -> Iterator[pa.Table]:
        rank, row = np.unique(block["counts"]["rank"].to_numpy(), return_inverse=True)
        adder = sparse.csr_array((np.ones(len(row), np.int64), (row, np.arange(len(row)))))
        counts, seen = adder @ _matrix(block["counts"], np.int32, PLACES * contexts), shared.get()[1]
        yield _rows(rank, factors.positive_pmi(counts, seen[rank], context_shares(seen, contexts)))

    return receive(map_batches(texts, count, PARCELS), blocks, weigh, _ROWS)


def _projected(rows: DataFrame, projection: Array, words: int) -> Array:
    shared = Shared(rows.sparkSession, projection, np.asarray)

    def project(batches: Batches) -> Iterator[pa.Table]:
        for batch in batches:
            vectors = _matrix(batch, np.float32, len(shared.get())) @ shared.get()
            yield pa.table(
                {
                    "rank": batch["rank"],
                    "vector": binaries_of(vectors.ravel(), np.arange(len(batch) + 1) * vectors.shape[1]),
                }
            )

    found = map_batches(rows, project, pa.schema([("rank", pa.int32()), ("vector", pa.binary())])).toArrow()
    vectors = np.zeros((words, projection.shape[1]), np.float32)
    vectors[found["rank"].to_numpy()] = binary_values(found["vector"], np.float32)[0].reshape(
        len(found), projection.shape[1]
    )
    return vectors


def _rows(rank: Array, matrix: sparse.csr_array) -> pa.Table:
    offsets = matrix.indptr.astype(np.int64)
    columns = binaries_of(matrix.indices.astype(np.int32, copy=False), offsets)
    return pa.table([rank.astype(np.int32), columns, binaries_of(matrix.data, offsets)], schema=_ROWS)


def _matrix(rows: pa.Table | pa.RecordBatch, dtype: type, width: int) -> sparse.csr_array:
    columns, offsets = binary_values(rows["columns"], np.int32)
    return sparse.csr_array(
        (binary_values(rows["values"], dtype)[0], columns, offsets.astype(np.int32)), (len(rows), width)
    )
