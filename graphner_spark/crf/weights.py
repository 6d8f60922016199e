"""A linear scorer over hashed features, factored by word: each word is scored once, as a [window, labels] table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphner_spark.compiled import I64, U64, Array, kernel, leaf, prefetch
from graphner_spark.crf.features import REACH, WINDOW, Features
from graphner_spark.hashing import Index, number
from graphner_spark.quads import add, load, store
from graphner_spark.text.words import BOUNDARY

Found = dict[tuple[Index, int], tuple[Array, Array]]


class Tables(NamedTuple):
    """Weights, or their gradient. Row 0 of `window` and `local` belongs to unknown features, and stays zero."""

    window: Array  # [window features + 1, WINDOW * labels]
    local: Array  # [other features + 1, labels]
    dense: Array  # [dimensions, WINDOW * labels]
    transitions: Array  # [lattice.size]


class Rows(NamedTuple):
    """`Features`, looked up."""

    window: Array  # [templates, words]
    own: list[tuple[Array, Array]]
    token: Array  # [templates, tokens]
    dense: Array  # [words, dimensions]


@dataclass(frozen=True)
class Vocabulary:
    """The features that have weights."""

    window: Array  # hashes, in the order of their rows
    local: Array

    @classmethod
    def of(cls, features: Features, min_count: int = 1) -> "Vocabulary":
        """All word features, and the token features seen at least `min_count` times."""
        own = _distinct([values for values, _ in features.own], 1)
        return cls(_distinct(features.window, 1), np.concatenate([own, _distinct(features.token, min_count)]))

    @cached_property
    def indexes(self) -> tuple[Index, Index]:
        return Index(self.window), Index(self.local)

    def look_up(self, features: Features, words: int, tokens: int, found: Found | None = None) -> Rows:
        """Columns of hashes that are in `found` are not looked up again, and the others are added to it."""
        (window, local), known = self.indexes, {} if found is None else found

        def rows(index: Index, columns: list[Array], length: int) -> Array:
            out = np.empty((len(columns), length), np.uint32)
            for hashes, row in zip(columns, out, strict=True):
                if (key := (index, id(hashes))) in known:
                    row[:] = known[key][1]
                else:
                    known[key] = hashes, index.rows(hashes, row)  # kept, so that no other array can get its id
            return out

        dense = features.dense[0] if len(features.dense) == 1 else np.hstack([np.empty((words, 0)), *features.dense])
        return Rows(
            rows(window, features.window, words),
            [(rows(local, [values], len(values))[0], offsets) for values, offsets in features.own],
            rows(local, features.token, tokens),
            np.ascontiguousarray(dense, np.float32),
        )

    def moved(self, tables: Tables, other: "Vocabulary") -> Tables:
        """Weights by another vocabulary's rows; those of features that this one lacks are zero."""
        window, local = (
            np.append(0, index.rows(keys))
            for index, keys in zip(self.indexes, (other.window, other.local), strict=True)
        )
        return tables._replace(window=tables.window.take(window, axis=0), local=tables.local.take(local, axis=0))

    @classmethod
    def union(cls, parts: Sequence["Vocabulary"]) -> "Vocabulary":
        return cls(_distinct([part.window for part in parts], 1), _distinct([part.local for part in parts], 1))


def _distinct(columns: list[Array], min_count: int) -> Array:
    """In order of appearance. A column at a time, since all together may be many times the size of the text."""
    keys, counts = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for column in columns:
        numbers, first = number(column)
        keys.append(column[first])
        counts.append(np.bincount(numbers))
    hashes = np.concatenate(keys)
    numbers, first = number(hashes)
    return hashes[first][(np.bincount(numbers, np.concatenate(counts)) >= min_count) & (hashes[first] != 0)]


def table_shapes(vocabulary: Vocabulary, rows: Rows, labels: int, transitions: int) -> list[tuple[int, ...]]:
    wide = WINDOW * labels
    return [
        (len(vocabulary.window) + 1, wide),
        (len(vocabulary.local) + 1, labels),
        (rows.dense.shape[1], wide),
        (transitions,),
    ]


def totals(vocabulary: Vocabulary, rows: Rows, word: Array, sentences: Array, values: Array) -> Tables:
    """For each feature, the sum of values [tokens, width] over the tokens that have it."""
    width = values.shape[1]
    out = Tables(*(np.zeros(shape, np.float32) for shape in table_shapes(vocabulary, rows, width, 0)))
    by_word = np.zeros((len(rows.dense), WINDOW * width), np.float32)
    spread_from_tokens(values, word, rows.token, sentences, by_word, out.local)
    spread_to_weights(by_word, rows, out)
    return out


def score_words(tables: Tables, rows: Rows) -> Array:
    """[words, WINDOW * labels] what each word adds to the tokens around it"""
    out = np.zeros((len(rows.dense), tables.window.shape[1]), np.float32)
    used = tables.dense != 0  # in a shrunk model, each dimension adds to one score
    spans = np.column_stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)]).astype(np.uint64)
    _add_window(tables.window, rows.window, tables.dense, spans, rows.dense, out)
    for values, offsets in rows.own:
        _add_own(tables.local, values, offsets, out)
    return out


def score_tokens(tables: Tables, word_scores: Array, word: Array, token_rows: Array, sentences: Array) -> Array:
    """[tokens, labels] for a run of sentences; `sentences` are offsets into `word` and `token_rows`"""
    out = np.empty((sentences[-1] - sentences[0], tables.local.shape[1]), np.float32)
    _score_tokens(
        word_scores.ravel(), tables.local.ravel(), word, token_rows, sentences, U64(out.shape[1]), out.ravel()
    )
    return out


def spread_to_weights(word_gradient: Array, rows: Rows, gradient: Tables) -> None:
    """The transpose of `score_words`, added to `gradient`."""
    _spread_window(word_gradient, rows.window, gradient.window)
    np.add(gradient.dense, rows.dense.T @ word_gradient, out=gradient.dense)
    for values, offsets in rows.own:
        _spread_own(word_gradient, values, offsets, gradient.local)


@kernel
def _add_window(window: Array, rows: Array, dense: Array, spans: Array, values: Array, out: Array) -> None:
    # Not BLAS: its rounding depends on the size of the batch, and a mention must not.
    for word in range(len(out)):
        for column in range(len(rows)):
            row = rows[column, word]
            if row:
                for k in range(out.shape[1]):
                    out[word, k] += window[row, k]
        for dimension in range(len(dense)):
            value = values[word, dimension]
            for k in range(spans[dimension, 0], spans[dimension, 1]):
                out[word, k] += value * dense[dimension, k]


@kernel
def _spread_window(word_gradient: Array, rows: Array, window: Array) -> None:
    for word in range(len(word_gradient)):
        for column in range(len(rows)):
            row = rows[column, word]
            if row:
                for k in range(window.shape[1]):
                    window[row, k] += word_gradient[word, k]


@kernel
def _add_own(local: Array, rows: Array, offsets: Array, out: Array) -> None:
    width = local.shape[1]
    for word in range(len(out)):
        for label in range(width):
            total = np.float32(0)
            for i in range(U64(offsets[word]), U64(offsets[word + 1])):
                total += local[rows[i], label]
            out[word, REACH * width + label] += total


@kernel
def _spread_own(word_gradient: Array, rows: Array, offsets: Array, local: Array) -> None:
    width = local.shape[1]
    for word in range(len(word_gradient)):
        for label in range(width):
            value = word_gradient[word, REACH * width + label]
            for i in range(U64(offsets[word]), U64(offsets[word + 1])):
                local[rows[i], label] += value


@leaf
def _table_start(word: Array, token: int, stop: int, width: U64) -> U64:
    return U64(word[U64(token)] if token < stop else BOUNDARY) * U64(WINDOW) * width


@leaf
def _score_tokens(
    word_scores: Array, local: Array, word: Array, rows: Array, sentences: Array, width: U64, out: Array
) -> None:
    """out[i] = sum over offsets d of word_scores[word[i + d], d] + sum of local[rows[:, i]]"""
    at, last, columns = U64(0), U64(rows.shape[1] - 1), len(rows)
    for sentence in range(len(sentences) - 1):
        first, stop = sentences[sentence], sentences[sentence + 1]
        a = b = c = _table_start(word, stop, stop, width)
        d, e = _table_start(word, first, stop, width), _table_start(word, first + 1, stop, width)
        for token in range(first, stop):
            a, b, c, d, e = b, c, d, e, _table_start(word, token + REACH, stop, width)
            p, q, r, s, t = a, b + width, c + U64(2) * width, d + U64(3) * width, e + U64(4) * width
            here, soon = U64(token), min(U64(token + 16), last)
            ahead = I64(word[soon]) * WINDOW * I64(width)
            prefetch(word_scores, ahead)
            prefetch(word_scores, ahead + 16)
            for column in range(min(columns, 2)):  # word bigrams; the others are few enough to stay in cache
                prefetch(local, I64(rows[column, soon]) * I64(width))
            odd = width & U64(3)
            for k in range(odd):
                one = word_scores[p + k] + word_scores[q + k] + word_scores[r + k] + word_scores[s + k]
                one += word_scores[t + k]
                for column in range(columns):
                    one += local[U64(rows[column, here]) * width + k]
                out[at + k] = one
            for quad in range(width >> U64(2)):
                k = odd + U64(4) * quad
                four = add(add(load(word_scores, p + k), load(word_scores, q + k)), load(word_scores, r + k))
                four = add(add(four, load(word_scores, s + k)), load(word_scores, t + k))
                for column in range(columns):
                    four = add(four, load(local, U64(rows[column, here]) * width + k))
                store(out, at + k, four)
            at += width


@kernel
def spread_from_tokens(
    residual: Array, word: Array, rows: Array, sentences: Array, word_gradient: Array, local: Array
) -> None:
    """The transpose of `score_tokens`: residual [tokens, labels] is added to word_gradient and local."""
    width = residual.shape[1]
    for sentence in range(len(sentences) - 1):
        first, stop = sentences[sentence], sentences[sentence + 1]
        for token in range(first, stop):
            at = U64(token - sentences[0])
            for place in range(WINDOW):
                other = token + place - REACH
                row = word[U64(other)] if first <= other < stop else np.uint32(BOUNDARY)
                for k in range(width):
                    word_gradient[row, U64(place * width + k)] += residual[at, k]
            for column in range(len(rows)):
                row = rows[column, U64(token)]
                if row:
                    for k in range(width):
                        local[row, k] += residual[at, k]
