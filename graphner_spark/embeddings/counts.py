"""Counts of words and of their contexts, as partial sums that add up to the same whatever the partitioning."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphner_spark.compiled import U64, Array, kernel, offsets_of
from graphner_spark.embeddings.keys import KEYS, keys_of
from graphner_spark.hashing import Index
from graphner_spark.text import Tokens

WORD_COUNTS = pa.schema([*((f"key{i}", pa.int64()) for i in range(KEYS)), ("count", pa.int64())])
PLACES = 5  # contexts at -2, -1, +1 and +2, then content words anywhere in the wide window
_WIDE = 6
_FUNCTION_WORDS = 60  # the commonest words say nothing of a word's topic
_HELD_TOKENS = 12_000_000  # counted at once; more at once means fewer repeated pairs to shuffle


def count_words(tokens: Tokens) -> pa.RecordBatch:
    counts = np.bincount(tokens.word, minlength=len(tokens.words))
    return pa.record_batch([*keys_of(tokens.words).view(np.int64)[:, 1:], counts[1:]], WORD_COUNTS)


def count_contexts(batches: Iterable[Tokens], vocabulary: Array, contexts: int) -> Iterator[sparse.csr_array]:
    """Partial counts [words, PLACES * contexts]. `vocabulary` holds keys, commonest first."""
    index, held = Index(vocabulary), []
    for tokens in batches:
        held.append(_spaced_out(index.rows(keys_of(tokens.words)[0])[tokens.word], tokens.sentences))
        if sum(map(len, held)) >= _HELD_TOKENS:
            yield _count(np.concatenate(held), len(vocabulary), contexts)
            held = []
    if held:
        yield _count(np.concatenate(held), len(vocabulary), contexts)


def _spaced_out(ranks: Array, sentences: Array) -> Array:
    """Ranks from 1, with enough zeros around each sentence that no window reaches the next."""
    return np.insert(ranks, np.repeat(sentences, _WIDE), 0)


def _count(ranks: Array, words: int, contexts: int) -> sparse.csr_array:
    starts = offsets_of(np.bincount(ranks, minlength=words + 1))
    bound = int(np.minimum(np.diff(starts)[1:] * (4 + 2 * _WIDE), PLACES * contexts).sum())
    offsets, columns, counts = np.zeros(words + 1, np.int32), np.empty(bound + 1, np.int32), np.empty(bound, np.int32)
    _count_rows(ranks, starts, np.empty(len(ranks), np.uint32), U64(contexts), offsets, columns, counts)
    return sparse.csr_array((counts[: offsets[-1]], columns[: offsets[-1]], offsets), (words, PLACES * contexts))


@kernel
def _count_rows(
    ranks: Array, starts: Array, places: Array, contexts: U64, offsets: Array, columns: Array, counts: Array
) -> None:
    """Visit each word's occurrences together, so that its counters stay in cache. offsets [words + 1]"""
    cursor = starts[:-1].copy()
    for i in range(len(ranks)):
        places[cursor[ranks[i]]] = i
        cursor[ranks[i]] += 1
    spill, size = U64(PLACES) * contexts, 0
    counters = np.zeros(spill + U64(1), np.int32)
    for word in range(1, len(starts) - 1):
        counters[spill] = 1
        for at in places[starts[word] : starts[word + 1]]:
            for offset in range(-_WIDE, _WIDE + 1):
                if offset == 0:
                    continue
                rank = U64(ranks[U64(at + offset)]) - U64(1)  # padding wraps around to a huge number
                if abs(offset) <= 2:
                    column = U64(offset + 2 - (offset > 0)) * contexts + rank if rank < contexts else spill
                    columns[size] = column
                    size += counters[column] == 0
                    counters[column] += 1
                column = U64(4) * contexts + rank if (rank < contexts) & (rank >= U64(_FUNCTION_WORDS)) else spill
                columns[size] = column
                size += counters[column] == 0
                counters[column] += 1
        for i in range(offsets[word - 1], size):
            counts[i] = counters[columns[i]]
            counters[columns[i]] = 0
        offsets[word] = size


def context_shares(word_counts: Array, contexts: int) -> Array:
    """[PLACES * contexts] the share of each context among a word's, were words independent; smoothed as in word2vec"""
    smoothed = np.zeros(contexts)
    smoothed[: len(word_counts)] = (word_counts**0.75 / (word_counts**0.75).sum())[:contexts]
    return np.concatenate([np.tile(smoothed, 4), 2 * _WIDE * smoothed]).astype(np.float32)
