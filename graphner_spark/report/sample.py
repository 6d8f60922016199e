"""A bounded sample of an output. Buckets go by a hash of the id, so the first few are a fair one."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark import formats, tables
from graphner_spark.compiled import one_array
from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings
from graphner_spark.updates import store

_DOCUMENTS, _FILES, _TEXT_BYTES = 200_000, 1000, 48 << 20


@dataclass(frozen=True)
class Sample:
    documents: int
    mentions: pa.Table
    texts: pa.Table  # `id` and `text` of those documents whose text was found
    seen: Sequence[pa.Array]  # all the text that was read on the way


def sample_of(folder: str, run: dict[str, Any], gold: pa.Table | None) -> Sample:
    """Texts come from the gold, the output, or the input files if those are as they were."""
    documents, mentions = list[pa.Table](), list[pa.Table]()
    columns = ["id", "source", "text_hash", *["text"] * run["with_text"]]
    for path in tables.parts(f"{folder}/{store.DOCUMENTS}"):
        if sum(map(len, documents)) < _DOCUMENTS:
            documents.append(tables.read(path, columns))
            mentions.append(tables.read(f"{folder}/{store.MENTIONS}/{path.rpartition('/')[2]}"))
    listed = pa.concat_tables(documents)
    if run["with_text"]:
        inputs: Iterator[pa.Array] = (batch["text"] for batch in listed.to_batches(4096))
    else:
        inputs = texts_in(listed["source"].unique().to_pylist(), run)
    seen = list(_bounded(chain([] if gold is None else [one_array(gold["text"])], inputs)))
    texts = pa.chunked_array(seen, pa.string())
    row = pc.index_in(listed["text_hash"], formats.text_hash(texts))
    known = pa.table({"id": listed["id"], "text": texts.take(row)}).drop_null()
    return Sample(len(listed), pa.concat_tables(mentions), known, seen)


def texts_in(paths: Sequence[str], run: dict[str, Any]) -> Iterator[pa.Array]:
    """The texts of those files that can still be read."""
    settings = InputSettings(**run["settings"]["input"])
    for chosen in (settings, settings.in_any_format())[: 1 + bool(settings.format)]:
        for path in random.Random(0).sample(sorted(paths), min(len(paths), _FILES)):
            with suppress(InputError):
                yield from (batch["text"] for batch in formats.read(formats.discover([path], chosen).sources, chosen))


def _bounded(texts: Iterator[pa.Array]) -> Iterator[pa.Array]:
    size = 0
    for batch in texts:
        yield batch
        if (size := size + batch.nbytes) > _TEXT_BYTES:
            return
