"""How much text some files hold, and so how many buckets it needs."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa

from graphner_spark import formats
from graphner_spark.formats import InputSettings, Source, files

SMALL_BYTES = 64 << 20  # of text: some seconds' work for a few cores
_BUCKET_BYTES = 192 << 20  # a bucket is resolved and tagged in one task's memory
_LEAST_BYTES = 2 << 20  # less is not worth a task


def guessed_bytes(sources: Sequence[Source]) -> float:
    """From their sizes as stored."""
    return sum(source.size * _density(source) for source in sources)


def _density(source: Source) -> float:
    packed = source.path.lower().endswith((".gz", ".tgz", ".parquet"))
    return (3.5 if packed else 1) / (4 if source.format in ("pubmed", "jats") else 1)


def bucket_count(sources: Sequence[Source], cores: int, settings: InputSettings, new: Sequence[Source] = ()) -> int:
    """For all the `sources`. If those that are `new` are large, the guess is corrected from a look at them."""
    total, uncertain = guessed_bytes(sources), [s for s in new or sources if _density(s) != 1 and s.stop is None]
    if guessed_bytes(uncertain) > SMALL_BYTES:
        seen = [
            (_text_bytes(batches), stored * _density(s))
            for s, batches, stored in sampled(uncertain, settings, 1, 12 << 20, 100)
        ]
        total += guessed_bytes(uncertain) * (
            sum(text for text, _ in seen) / max(sum(guess for _, guess in seen), 1) - 1
        )
    return max(1, min(int(total // _LEAST_BYTES), cores * math.ceil(total / _BUCKET_BYTES / cores)))


def sampled(
    sources: Sequence[Source], settings: InputSettings, batches: int, text_bytes: int, count: int
) -> Iterator[tuple[Source, list[pa.RecordBatch], int]]:
    """Up to `count` sources, or `text_bytes` in all: each with its first `batches`, and the stored bytes of those."""
    for source in random.Random(0).sample(sources, min(len(sources), count)):
        with files.watching() as position:
            # These are read out of order, so only their whole size is known; it is bounded.
            is_whole = source.stop is not None or source.format == "parquet"
            first = list(islice(reader := formats.read([source], settings), None if is_whole else batches))
            stored = min(position() or source.size, source.size)
        del reader
        yield source, first, stored
        if (text_bytes := text_bytes - _text_bytes(first)) < 0:
            return


def _text_bytes(batches: Sequence[pa.RecordBatch]) -> int:
    return sum(batch["text"].nbytes for batch in batches)
