"""Shuffles of Arrow tables. Rows bound for one block travel as a few binary values, which the JVM only copies."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from graphner_spark.compiled import Array, list_values, lists_of, offsets_of, owners
from graphner_spark.spark.frames import map_batches

PARCELS = pa.schema([("key", pa.int32()), ("block", pa.int32()), ("kind", pa.string()), ("data", pa.binary())])
_PARCEL_BYTES = 4 << 20
_GATHERED_BYTES = 64 << 20


class Block(dict[str, pa.Table]):
    """All the rows that were sent to one block, by kind."""

    number: int


@cache
def partition_keys(blocks: int) -> Array:
    """[blocks] for each block, an integer that Spark's hash partitioning sends to the partition of that number.

    Block numbers themselves would collide, leaving some tasks with two blocks and some with none.
    """

    def rotated(x: Array, by: int) -> Array:
        return x << np.uint32(by) | x >> np.uint32(32 - by)

    x = np.arange(64 * blocks, dtype=np.uint32)  # Murmur3 with seed 42, as in Spark's `hash`
    x = rotated(rotated(x * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593) ^ np.uint32(42), 13)
    x = (x * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        x = (x ^ x >> np.uint32(shift)) * np.uint32(factor)
    return np.unique(x.view(np.int32) % blocks, return_index=True)[1].astype(np.int32)


def block_of(hashes: Array, blocks: int) -> Array:
    return (hashes.view(np.uint64) % np.uint64(blocks)).astype(np.int32)


def send(kind: str, rows: pa.Table, block: Array, blocks: int) -> Iterator[pa.RecordBatch]:
    """PARCELS that take each row to its block."""
    order, bounds = _by_block(block, blocks)
    rows = rows.combine_chunks()
    for number in np.flatnonzero(np.diff(bounds)).tolist():
        yield from _parcels(kind, rows.take(order[bounds[number] : bounds[number + 1]]), number, blocks)


def send_home(kind: str, rows: pa.Table, blocks: int) -> Iterator[pa.RecordBatch]:
    """PARCELS that take each row to the block of its `vertex`."""
    return send(kind, rows, block_of(rows["vertex"].to_numpy(), blocks), blocks)


def send_copies(kind: str, rows: pa.Table, lists: list[str], block: Array, blocks: int) -> Iterator[pa.RecordBatch]:
    """PARCELS with one copy of a row for each block that the items of its `lists` go to, and there only those items."""
    values = {name: list_values(rows[name])[0] for name in lists}
    owner, others = owners(list_values(rows[lists[0]])[1]), rows.drop_columns(lists).combine_chunks()
    order, bounds = _by_block(block, blocks)
    for number in np.flatnonzero(np.diff(bounds)).tolist():
        items = order[bounds[number] : bounds[number + 1]]
        heads = np.flatnonzero(np.diff(owner[items], prepend=-1))
        copies = others.take(owner[items[heads]])
        for name in lists:
            copies = copies.append_column(name, lists_of(values[name].take(items), np.append(heads, len(items))))
        yield from _parcels(kind, copies, number, blocks)


def _by_block(block: Array, blocks: int) -> tuple[Array, Array]:
    narrow = block.astype(np.uint16) if blocks <= 1 << 16 else block  # NumPy sorts 16 bits by radix
    return np.argsort(narrow, kind="stable"), offsets_of(np.bincount(block, minlength=blocks))


def _parcels(kind: str, rows: pa.Table, block: int, blocks: int) -> Iterator[pa.RecordBatch]:
    cuts = np.unique(np.linspace(0, len(rows), 2 + rows.nbytes // _PARCEL_BYTES).astype(int))
    for first, stop in pairwise(cuts):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows[first:stop])
        data = sink.getvalue()
        value = pa.Array.from_buffers(pa.binary(), 1, [None, pa.py_buffer(np.array([0, data.size], np.int32)), data])
        yield pa.record_batch([[partition_keys(blocks)[block]], [block], [kind], value], schema=PARCELS)


def gathered(batches: Iterable[pa.RecordBatch], least: int = _GATHERED_BYTES) -> Iterator[pa.Table]:
    """Spark's small batches as larger tables: each `send` makes a parcel for every block, however few its rows."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= least:
            yield pa.Table.from_batches(held).combine_chunks()
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def receive(
    parcels: DataFrame,
    blocks: int,
    function: Callable[[Block], Iterable[pa.Table | pa.RecordBatch]],
    schema: pa.Schema = PARCELS,
) -> DataFrame:
    """Call `function` once for each block that was sent anything."""

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table | pa.RecordBatch]:
        arrived: dict[int, dict[str, list[pa.Table]]] = {}
        for batch in batches:
            for block, kind, data in zip(
                batch["block"].to_pylist(), batch["kind"].to_pylist(), batch["data"], strict=True
            ):
                # Copied to an aligned place: a parcel starts wherever the one before it ended.
                aligned = pa.py_buffer(np.frombuffer(data.as_buffer(), np.uint8).copy())
                arrived.setdefault(block, {}).setdefault(kind, []).append(pa.ipc.open_stream(aligned).read_all())
        while arrived:
            number, kinds = arrived.popitem()
            rows = Block({kind: pa.concat_tables(kinds.pop(kind)).combine_chunks() for kind in list(kinds)})
            rows.number = number
            yield from function(rows)

    return map_batches(parcels.repartition(blocks, "key"), run, schema)
