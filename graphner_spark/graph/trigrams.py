"""Trigram vertices: their ids, and their occurrences in unlabelled text."""

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array, kernel, list_values, lists_of, offsets_of, one_array, string_buffers
from graphner_spark.crf.features import REACH
from graphner_spark.hashing import hash_ranges, number, pair
from graphner_spark.text import Tokens
from graphner_spark.text.words import BOUNDARY

ONE = 1 << 24  # beliefs are summed in fixed point, so that the order of a sum does not matter
MAX_CONTEXTS = 16  # a vertex's vector comes from at most this many distinct contexts: those of least hash

# One row a distinct context of a vertex. A vertex's beliefs are the sum over its rows.
OCCURRENCES = pa.schema(
    [
        ("vertex", pa.int64()),
        ("context", pa.string()),  # the token and up to REACH tokens on either side
        ("centre", pa.int8()),  # which of those it is
        ("belief", pa.list_(pa.int64())),
    ]
)


@kernel
def vertex_ids(word: Array, lower: Array, sentences: Array, sentence: Array, token: Array) -> Array:
    """sentence, token [n] -> [n] hashes of the lower-cased trigrams around the tokens"""
    out = np.empty(len(token), np.uint64)
    for i in range(len(token)):
        at = token[i]
        before = word[at - 1] if at > sentences[sentence[i]] else np.uint32(BOUNDARY)
        after = word[at + 1] if at + 1 < sentences[sentence[i] + 1] else np.uint32(BOUNDARY)
        out[i] = pair(pair(lower[before], lower[word[at]]), lower[after])
    return out.view(np.int64)


def vertices_at(tokens: Tokens, token: Array) -> Array:
    return vertex_ids(tokens.word, tokens.words.lower, tokens.sentences, tokens.sentence_of(token), token)


def contexts(tokens: Tokens, token: Array) -> tuple[pa.Array, Array]:
    """[n] the `context` and `centre` of OCCURRENCES"""
    sentence = tokens.sentence_of(token)
    first = np.maximum(token - REACH, tokens.sentences[sentence])
    stop = np.minimum(token + REACH + 1, tokens.sentences[sentence + 1])
    return tokens.text(first, stop), (token - first).astype(np.int8)


def occurrences(tokens: Tokens, token: Array, posteriors: Array) -> pa.Table:
    """token [n], posteriors [n, labels] -> OCCURRENCES"""
    beliefs = matrix_column(np.rint(posteriors * ONE).astype(np.int64))
    return pa.table([vertices_at(tokens, token), *contexts(tokens, token), beliefs], schema=OCCURRENCES)


def combine(rows: pa.Table) -> pa.Table:
    """The same OCCURRENCES in bounded form, by vertex. Combining parts first changes nothing."""
    if not len(rows):
        return rows
    vertex = one_array(rows["vertex"]).to_numpy()
    context = hash_ranges(*string_buffers(one_array(rows["context"]))) + rows["centre"].to_numpy().astype(np.uint64)
    kept, heads = least_contexts(vertex, context)
    group, _ = number(np.append(vertex[kept[heads[:-1]]], vertex))
    beliefs = column_matrix(rows["belief"])
    sums = np.zeros((len(kept), beliefs.shape[1]), np.int64)
    add_rows(sums, heads[group[len(heads) - 1 :]], beliefs)
    return rows.take(kept).set_column(3, OCCURRENCES.field("belief"), matrix_column(sums))


def least_contexts(vertex: Array, context: Array) -> tuple[Array, Array]:
    """Choose each vertex's distinct contexts of least hash: their rows, by vertex, and offsets [vertices + 1]."""
    order = np.argsort(context)
    order = order[np.argsort(vertex[order], kind="stable")]
    vertex, context = vertex[order], context[order]
    head = np.append(True, vertex[1:] != vertex[:-1])[: len(order)]
    fresh = head | np.append(True, context[1:] != context[:-1])[: len(order)]
    order, head = order[fresh], head[fresh]
    counts = np.diff(np.flatnonzero(head), append=len(order))
    rank = np.arange(len(order)) - np.repeat(np.flatnonzero(head), counts)
    return order[rank < MAX_CONTEXTS], offsets_of(np.minimum(counts, MAX_CONTEXTS))


@kernel
def add_rows(sums: Array, rows: Array, values: Array) -> None:
    """sums[rows[i]] += values[i]"""
    for i in range(len(rows)):
        for k in range(values.shape[1]):
            sums[rows[i], k] += values[i, k]


def matrix_column(matrix: Array) -> pa.Array:
    return lists_of(matrix.ravel(), np.arange(len(matrix) + 1) * matrix.shape[1])


def column_matrix(column: pa.Array | pa.ChunkedArray, width: int = -1) -> Array:
    values, _ = list_values(column)
    return values.to_numpy(zero_copy_only=False, writable=True).reshape(len(column), width)
