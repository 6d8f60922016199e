"""Stable 64-bit hashes and the two tables built on them. Stored models and graphs depend on these constants."""

import numpy as np

from graphner_spark.compiled import I64, U64, Array, kernel, leaf, prefetch

SEED = U64(0xCBF29CE484222325)
_LOW = U64(0xFFFFFFFF)


@kernel
def step(state: U64, value: int) -> U64:
    """One step of FNV-1a: quick, but to be finished by `mix`."""
    return (U64(state) ^ U64(value)) * U64(0x100000001B3)


@kernel
def mix(state: U64) -> U64:
    """SplitMix64's finaliser."""
    x = U64(state) + U64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> U64(30))) * U64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> U64(27))) * U64(0x94D049BB133111EB)
    return x ^ (x >> U64(31))


@kernel
def pair(first: U64, second: U64) -> U64:
    """A hash of two hashes or small numbers, in order."""
    return mix(U64(first) * U64(0xD6E8FEB86659FD93) + U64(second))


@kernel
def hash_ranges(values: Array, offsets: Array) -> Array:
    """values [n], offsets [rows + 1] -> hashes [rows]"""
    out = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(out)):
        state = SEED
        for i in range(offsets[row], offsets[row + 1]):
            state = step(state, values[i])
        out[row] = mix(state)
    return out


def number(hashes: Array) -> tuple[Array, Array]:
    """Number distinct hashes in order of appearance: each one's number [n], and where each number first stands."""
    numbers, first = np.empty(len(hashes), np.uint32), np.empty(len(hashes), np.int64)
    distinct = _number(np.ascontiguousarray(hashes).view(np.uint64), numbers, first)
    return numbers, first[:distinct]


@kernel
def _number(hashes: Array, numbers: Array, first: Array) -> int:
    keys, slots, distinct = np.zeros(1024, np.uint64), np.zeros(1024, np.uint32), 0
    done = 0
    while True:
        mask = U64(len(keys) - 1)
        while done < len(hashes) and 2 * distinct < len(keys):
            key = hashes[done]
            at = key & mask
            while slots[at] and keys[at] != key:
                at = (at + U64(1)) & mask
            if not slots[at]:
                first[distinct] = done
                distinct += 1
                keys[at], slots[at] = key, distinct
            numbers[done] = slots[at] - 1
            done += 1
        if done == len(hashes):
            return distinct
        keys, slots = np.zeros(4 * len(keys), np.uint64), np.zeros(4 * len(keys), np.uint32)
        mask = U64(len(keys) - 1)
        for known in range(distinct):
            key = hashes[first[known]]
            at = key & mask
            while slots[at]:
                at = (at + U64(1)) & mask
            keys[at], slots[at] = key, known + 1


class Index:
    """Finds distinct hashes among `keys`. Rows count from 1; row 0 stands for "not there", and for the hash 0."""

    def __init__(self, keys: Array) -> None:
        # A slot holds a key's high half and its row, so a look-up touches one cache line.
        self.slots = np.zeros(1 << int(4 * len(keys) + 1).bit_length(), np.uint64)
        _insert(np.ascontiguousarray(keys).view(np.uint64), self.slots)

    def rows(self, hashes: Array, out: Array | None = None) -> Array:
        out = np.empty(len(hashes), np.uint32) if out is None else out
        _find(np.ascontiguousarray(hashes).view(np.uint64), self.slots, out)
        return out


@kernel
def _insert(keys: Array, slots: Array) -> None:
    mask = U64(len(slots) - 1)
    for row in range(len(keys)):
        if keys[row]:
            at = keys[row] & mask
            while slots[at]:
                at = (at + U64(1)) & mask
            slots[at] = (keys[row] & ~_LOW) | U64(row + 1)


@leaf
def find(slots: Array, key: U64) -> U64:
    mask = U64(len(slots) - 1)
    at = key & mask
    while slots[at] and (slots[at] ^ key) > _LOW:
        at = (at + U64(1)) & mask
    return slots[at] & _LOW


@leaf
def _find(hashes: Array, slots: Array, out: Array) -> None:
    mask = U64(len(slots) - 1)
    for i in range(len(hashes)):
        key = hashes[i]
        prefetch(slots, I64(hashes[U64(min(i + 24, len(hashes) - 1))] & mask))
        # Two probes with no branch settle nearly every key; whether one is enough is too hard to predict.
        first, second = slots[key & mask], slots[(key + U64(1)) & mask]
        slot = second if (first != 0) & ((first ^ key) > _LOW) else first
        if (slot != 0) & ((slot ^ key) > _LOW):
            slot = find(slots, key)
        out[i] = slot & _LOW
