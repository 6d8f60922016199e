"""How every hot loop is compiled, and zero-copy passage between Arrow and NumPy."""

from typing import Any

import numba
import numpy as np
import numpy.typing as npt
import pyarrow as pa
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from graphner_spark.kernel_cache import cached

Array = npt.NDArray[Any]
I64: Any = np.int64  # casts in kernels, where numba and not Python gives a number its type
U64: Any = np.uint64


def _compile(**options: Any) -> Any:
    # No fast-math: a result must not depend on whether its row fell in a vectorised loop or in the remainder.
    return lambda function: cached(numba.njit(nogil=True, error_model="numpy", **options)(function))


kernel = _compile()
# For a kernel that allocates nothing and is called from a hot loop: passing it an array then counts no references.
leaf = _compile(_nrt=False)


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, start loading array[index] into the cache. An index out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, as data
        return context.get_dummy_value()

    return numba.void(array, numba.intp), emit


prefetch: Any = intrinsic(_prefetch)


def string_buffers(strings: pa.Array) -> tuple[Array, Array]:
    """Bytes [n] and int64 offsets [rows + 1] of a string or binary array. A null is empty."""
    strings = strings.cast(pa.large_binary())
    if strings.null_count:
        strings = strings.fill_null(b"")
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, strings.offset * 8).copy()
    view = np.frombuffer(data or b"", np.uint8)
    view.flags.writeable = False  # else numba would compile each kernel twice, for both kinds of buffer
    return view, bounds


def offsets_of(lengths: Array) -> Array:
    """Offsets [n + 1] of consecutive runs with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def owners(offsets: Array) -> Array:
    """For each element of consecutive runs, the number of its run."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Array, ends: Array) -> Array:
    """All of range(start, end), one after another."""
    lengths = ends - starts
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def substrings(data: Array, starts: Array, ends: Array) -> pa.Array:
    """The strings data[start:end] of a UTF-8 buffer."""
    offsets = offsets_of(ends - starts)
    out = np.empty(offsets[-1], np.uint8)
    _copy_ranges(data, starts.astype(np.int64), offsets, out)
    return pa.LargeStringArray.from_buffers(len(starts), pa.py_buffer(offsets), pa.py_buffer(out)).cast(pa.string())


@kernel
def _copy_ranges(data: Array, starts: Array, offsets: Array, out: Array) -> None:
    for row in range(len(starts)):
        for i in range(offsets[row + 1] - offsets[row]):
            out[offsets[row] + i] = data[starts[row] + i]


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def list_values(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """Values and offsets [rows + 1] of a list column. A null is empty."""
    lists = one_array(column)
    return lists.flatten(), offsets_of(lists.value_lengths().fill_null(0).to_numpy())


def binaries_of(values: Array, offsets: Array) -> pa.Array:
    """Runs of numbers as one binary value each, which Spark copies whole where it would convert a list's items."""
    buffers = [None, pa.py_buffer(offsets * values.itemsize), pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers).cast(pa.binary())


def binary_values(column: pa.Array | pa.ChunkedArray, dtype: type) -> tuple[Array, Array]:
    """The inverse of `binaries_of`."""
    data, bounds = string_buffers(one_array(column))
    return data[bounds[0] : bounds[-1]].view(dtype), (bounds - bounds[0]) // np.dtype(dtype).itemsize


def lists_of(values: pa.Array | Array, offsets: Array) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def grouped(rows: pa.Table, owner: Array, size: int) -> pa.Array:
    """[size] lists of structs, from rows in order of their owner [rows]"""
    values = pa.StructArray.from_arrays([one_array(column) for column in rows.columns], rows.column_names)
    return lists_of(values, offsets_of(np.bincount(owner, minlength=size)))
