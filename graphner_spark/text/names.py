"""Where a run of tokens recurs in its own document."""

import numpy as np

from graphner_spark.compiled import U64, Array, kernel
from graphner_spark.hashing import Index, find, pair
from graphner_spark.text.tokens import Tokens

_LONGEST = 63  # tokens; a longer name is not looked for


def name_keys(tokens: Tokens, first: Array, stop: Array) -> Array:
    """[runs] equal for the same words in the same document"""
    return _keys(tokens.word, tokens.words.identity, tokens.document_of(first), first, stop)


def recurrences(tokens: Tokens, first: Array, stop: Array, keys: Array) -> tuple[Array, Array, Array]:
    """The leftmost longest occurrences of distinct names, given in document order: first, stop and name of each."""
    out = np.empty((3, len(tokens)), np.int64)
    bounds = np.searchsorted(first, tokens.documents)
    words = tokens.words
    count = _search(
        tokens.word,
        words.identity,
        tokens.sentences,
        tokens.document_sentences,
        first,
        stop,
        bounds,
        Index(keys).slots,
        out,
    )
    return out[0, :count], out[1, :count], out[2, :count]


@kernel
def _keys(word: Array, identity: Array, document: Array, first: Array, stop: Array) -> Array:
    out = np.empty(len(first), np.uint64)
    for run in range(len(first)):
        state = U64(document[run])
        for token in range(first[run], stop[run]):
            state = pair(state, identity[word[token]])
        out[run] = state
    return out


@kernel
def _search(
    word: Array,
    identity: Array,
    sentences: Array,
    documents: Array,
    first: Array,
    stop: Array,
    bounds: Array,
    slots: Array,
    out: Array,
) -> int:
    mask, count = U64(4095), 0
    lengths = np.zeros(4096, np.uint64)  # by a first word's hash, a bit for each length of name that starts with it
    for document in range(len(documents) - 1):
        if bounds[document] == bounds[document + 1]:
            continue
        for name in range(bounds[document], bounds[document + 1]):
            if stop[name] - first[name] <= _LONGEST:
                lengths[identity[word[first[name]]] & mask] |= U64(1) << U64(stop[name] - first[name] - 1)
        for sentence in range(documents[document], documents[document + 1]):
            token, end = sentences[sentence], sentences[sentence + 1]
            while token < end:
                wanted, state, at, longest = lengths[identity[word[U64(token)]] & mask], U64(document), token, token
                while wanted and at < end:
                    state = pair(state, identity[word[at]])
                    at += 1
                    row = find(slots, state) if wanted & U64(1) else U64(0)
                    if row:
                        out[0, count], out[1, count], out[2, count], longest = token, at, row - 1, at
                    wanted >>= U64(1)
                count += longest > token
                token = max(longest, token + 1)
        for name in range(bounds[document], bounds[document + 1]):
            lengths[identity[word[first[name]]] & mask] = 0
    return count
