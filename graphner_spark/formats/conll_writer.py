"""Writing CoNLL: our tokens and sentences, with IOB2 tags."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.formats import files, lines
from graphner_spark.formats.offsets import end_to_end, slices
from graphner_spark.formats.records import DOCUMENT

OVERLAPPING = "mention that overlaps an earlier or longer one not written"


def write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    with files.create(f"{stem}.conll") as out:
        for batch in batches:
            documents = batch.filter(pc.equal(batch["kind"], DOCUMENT))
            for id, body in zip(documents["id"].to_pylist(), _bodies(documents, counts), strict=True):
                out.write(f"-DOCSTART-\tid={lines.escape_id(id, counts)}\tO\n\n".encode())
                out.write(body.as_buffer())


def _bodies(documents: pa.RecordBatch, counts: Counter[str]) -> pa.Array:
    """Each document's lines. Offsets here run through the whole batch."""
    from graphner_spark.text import tokenise  # loads numba, which no other format needs

    texts, mentions = documents["text"], documents["mentions"]
    tokens, bounds = tokenise(texts), end_to_end(texts)
    shift = np.repeat(bounds[:-1], np.diff(tokens.documents))
    starts, ends = tokens.start + shift, tokens.end + shift
    sentence_starts = starts[tokens.sentences[:-1]]

    shift = np.repeat(bounds[:-1], mentions.value_lengths().fill_null(0).to_numpy())
    own_starts, own_ends, types, _ = mentions.flatten().flatten()
    begins, finishes = own_starts.to_numpy() + shift, own_ends.to_numpy() + shift

    # A token is cut where a mention starts or ends inside it, so that the span stays exact.
    edges = np.unique(np.r_[begins, finishes])
    cuts = edges[np.searchsorted(starts, edges, "left") > np.searchsorted(ends, edges, "right")]
    starts, ends = (np.insert(side, np.searchsorted(side, cuts), cuts) for side in (starts, ends))
    first, stop = np.searchsorted(starts, begins), np.searchsorted(ends, finishes, "right")
    kept = _without_overlaps(first, stop, counts)
    first, lengths, types = first[kept], (stop - first)[kept], types.take(kept).dictionary_encode()

    names = [lines.one_word(name, counts) for name in types.dictionary.to_pylist()]
    tags = ["O", *(f"{prefix}-{name}" for name in names for prefix in "BI")]
    codes = np.zeros(len(starts), np.int64)
    inside = np.arange(lengths.sum()) + np.repeat(first - (np.cumsum(lengths) - lengths), lengths)
    codes[inside] = np.repeat(2 * types.indices.to_numpy() + 2, lengths)
    codes[first] -= 1

    opens = np.zeros(len(starts) + 1, bool)
    opens[np.r_[np.searchsorted(starts, sentence_starts), len(starts)]] = True
    opens[:-1] &= (codes == 0) | (codes % 2 == 1)  # no sentence ends within a mention
    endings = pa.array([f"\t{tag}{ending}" for tag in tags for ending in ("\n", "\n\n")]).take(2 * codes + opens[1:])
    rows = pc.binary_join_element_wise(slices(texts, starts, ends), endings, "")
    return pc.binary_join(pa.ListArray.from_arrays(np.searchsorted(starts, bounds).astype(np.int32), rows), "")


def _without_overlaps(first: np.ndarray, stop: np.ndarray, counts: Counter[str]) -> np.ndarray:
    """The mentions that tags can hold: of those that overlap, the first, and then the longest."""
    order = np.lexsort((-stop, first))
    kept, reached = [], 0
    for index, start, end in zip(order.tolist(), first[order].tolist(), stop[order].tolist(), strict=True):
        if start >= end:
            counts[lines.BLANK_MENTION] += 1
        elif start < reached:
            counts[OVERLAPPING] += 1
        else:
            kept.append(index)
            reached = end
    return np.array(kept, np.int64)
