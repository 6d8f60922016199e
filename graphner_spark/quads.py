"""Four float32 in one register, for kernels. numba vectorises only long loops, and a row of label scores is short."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, register_model

_VECTOR = ir.VectorType(ir.FloatType(), 4)


class _Quad(numba.types.Type):
    def __init__(self) -> None:
        super().__init__("quad")


register_model(_Quad)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_QUAD = _Quad()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _load(typing_context: Any, array: Any, index: Any) -> Any:
    """array[index : index + 4] of a flat float32 array"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return (_QUAD(array, numba.uintp), emit) if array.dtype == numba.float32 else None


def _store(typing_context: Any, array: Any, index: Any, quad: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (numba.void(array, numba.uintp, _QUAD), emit) if array.dtype == numba.float32 else None


def _add(typing_context: Any, first: Any, second: Any) -> Any:
    return _QUAD(_QUAD, _QUAD), lambda context, builder, signature, arguments: builder.fadd(*arguments)


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
add: Any = intrinsic(_add)
