"""`tag --dry-run`: what a run would come to, from a sample that is read and tagged in this process."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.formats import DOCUMENT, RECORDS, InputSettings, Source
from graphner_spark.model.graphs import labelled_graph
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.updates.sizes import sampled

T = TypeVar("T")
_READ_BYTES, _READ_FILES, _BATCHES, _TAGGED_BYTES = 128 << 20, 2000, 8, 8 << 20
# As in docs/sizing.md.
_SPARK_SECONDS_A_BYTE = 25e-9  # of text: the shuffle, the work files and the output
_SECONDS_A_VERTEX, _SHUFFLED_A_VERTEX = 80e-6, 700
_GROWTH = 0.92  # distinct uncertain trigrams grow as this power of the text


def estimate(
    sources: Sequence[Source], settings: InputSettings, models: Sequence[Model], seed: int, *, builds: bool
) -> dict[str, float]:
    """`builds` says whether graphs are still to be built."""
    seconds, (records, share) = _timed(lambda: _sample(sources, settings))
    documents = records.filter(pc.field("kind") == DOCUMENT)
    size = _text_bytes(documents) / share
    tagged = documents.take(np.arange(0, len(documents), 1 + _text_bytes(documents) // _TAGGED_BYTES))
    scale = size / max(_text_bytes(tagged), 1)

    tagger = Tagger(tuple(replace(m, stored=labelled_graph(m, seed)) if m.uses_graph else m for m in models))
    tagger.mentions(tagged[: 1 + len(tagged) // 8])  # compiling and indexing are paid once, not for each token
    tagging, (mentions, _, tokens) = _timed(lambda: tagger.mentions(tagged))
    vertices = sum(_vertices(model, tagged, size) for model in tagger.models if model.stored and builds)
    packed = sum(pa.compress(batch.serialize(), "lz4").size for batch in tagged.to_batches())
    core_seconds = seconds / share + tagging * scale + size * _SPARK_SECONDS_A_BYTE + vertices * _SECONDS_A_VERTEX
    return {
        "documents": round(len(documents) / share),
        "tokens": round(int(tokens.sum()) * scale),
        "mentions": round(len(mentions) * scale),
        "vertices": vertices,
        "shuffle bytes": round(packed * scale) + vertices * _SHUFFLED_A_VERTEX,
        "core-hours, at this machine's speed": core_seconds / 3600,
    }


def _timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.thread_time()
    result = work()
    return time.thread_time() - start, result


def _text_bytes(documents: pa.Table) -> int:
    return pc.sum(pc.binary_length(documents["text"]), min_count=0).as_py()


def _sample(sources: Sequence[Source], settings: InputSettings) -> tuple[pa.Table, float]:
    """The first records of some sources, and their share of all the stored bytes."""
    seen = list(sampled(sources, settings, _BATCHES, _READ_BYTES, _READ_FILES))
    records = pa.Table.from_batches((batch for _, batches, _ in seen for batch in batches), RECORDS)
    return records, max(sum(stored for *_, stored in seen), 1) / max(sum(source.size for source in sources), 1)


def _vertices(model: Model, sample: pa.Table, size: float) -> int:
    assert model.stored
    labelled = model.stored.vertices["vertex"].to_numpy()
    seen = [model.occurrences(tokens)["vertex"].to_numpy() for *_, tokens in Tagger((model,)).batches(sample)]
    distinct = len(np.setdiff1d(np.concatenate([labelled[:0], *seen]), labelled))
    grown = distinct * (min(size, model.graph.sample_bytes) / max(_text_bytes(sample), 1)) ** _GROWTH
    return len(labelled) + round(min(grown, model.graph.max_vertices))
