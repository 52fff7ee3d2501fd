"""Four float64 values as one Numba scalar.

LLVM vectorises one simple loop at a time, so a chain of differences would take a pass over memory
for each link. With this type a kernel keeps the whole chain in registers. It names no processor:
LLVM maps it to whatever vector units there are.

Memory is read and written at any alignment. Float32 is widened as it is read, and rounded as it is
written.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any

SIZE = 4
_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)
_LLVM = ir.VectorType(_DOUBLE, SIZE)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("gramsym_vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM))


def _arithmetic(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(function, _VECTOR, _VECTOR)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")


def _places(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Any, list[Any]]:
    """The stored vector's type, and a pointer to all of it or one to each of its values."""
    item = context.get_value_type(kinds[0])
    stored = ir.VectorType(item, SIZE)
    start = builder.inttoptr(values[1], ir.IntType(8).as_pointer())
    if kinds[2] == types.none:
        return stored, [builder.bitcast(start, stored.as_pointer())]
    others = [builder.gep(start, [offset]) for offset in cgutils.unpack_tuple(builder, values[2])]
    return stored, [builder.bitcast(place, item.as_pointer()) for place in (start, *others)]


def _load(typing: Any, kind: Any, address: Any, spread: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored, places = _places(context, builder, signature.args, values)
        vector = stored(None)
        for k, place in enumerate(places):
            value = builder.load(place, align=1)
            vector = builder.insert_element(vector, value, _INDEX(k)) if places[1:] else value
        return builder.fpext(vector, _LLVM)

    return _VECTOR(kind, types.intp, spread), emit


def _store(typing: Any, kind: Any, address: Any, spread: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored, places = _places(context, builder, signature.args, values)
        vector = builder.fptrunc(values[3], stored)
        for k, place in enumerate(places):
            value = builder.extract_element(vector, _INDEX(k)) if places[1:] else vector
            builder.store(value, place, align=1)

    return types.void(kind, types.intp, spread, _VECTOR), emit


def _pairs(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Any, list[Any]]:
    """The stored vector's type, and a pointer to two neighbouring values in each lane."""
    stored, places = _places(context, builder, kinds, values)
    pair = ir.VectorType(stored.element, 2).as_pointer()
    return stored, [builder.bitcast(place, pair) for place in places]


def _shuffled(builder: Any, first: Any, second: Any, *order: int) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(list(order)))


def _load_two(typing: Any, kind: Any, address: Any, spread: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, places = _pairs(context, builder, signature.args, values)
        pairs = [builder.load(place, align=1) for place in places]
        halves = [_shuffled(builder, pairs[k], pairs[k + 2], 0, 1, 2, 3) for k in (0, 1)]
        first, second = (builder.fpext(half, _LLVM) for half in halves)
        both = [_shuffled(builder, first, second, k, k + 4, k + 2, k + 6) for k in (0, 1)]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(_VECTOR, 2)(kind, types.intp, spread), emit


def _store_two(typing: Any, kind: Any, address: Any, spread: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored, places = _pairs(context, builder, signature.args, values)
        for k in 0, 1:
            half = _shuffled(builder, values[3], values[4], k, k + 4, k + 2, k + 6)
            half = builder.fptrunc(half, stored)
            builder.store(_shuffled(builder, half, half, 0, 1), places[k], align=1)
            builder.store(_shuffled(builder, half, half, 2, 3), places[k + 2], align=1)

    return types.void(kind, types.intp, spread, _VECTOR, _VECTOR), emit


def _splat(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_LLVM(None), values[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, SIZE)(None))

    return _VECTOR(types.float64), emit


def _lane(typing: Any, vector: Any, index: Any) -> Any:
    return types.float64(_VECTOR, types.intp), lambda _, builder, __, v: builder.extract_element(*v)


def _with_lane(typing: Any, vector: Any, value: Any, index: Any) -> Any:
    signature = _VECTOR(_VECTOR, types.float64, types.intp)
    return signature, lambda _, builder, __, values: builder.insert_element(*values)


def _registers(typing: Any, count: Any) -> Any:
    signature = types.CPointer(_VECTOR)(types.intp)
    return signature, lambda _, builder, __, values: builder.alloca(_LLVM, values[0])


# The kind is any number of the stored type. The first value is at the address; the spread holds the
# bytes from it to each of the other three, or is None if they are neighbours.
load: Callable[[Any, int, Any], Vector] = intrinsic(_load)
store: Callable[[Any, int, Any, Vector], None] = intrinsic(_store)
# The same for two positions that are neighbours in memory, in half the loads or stores.
load_two: Callable[[Any, int, Any], tuple[Vector, Vector]] = intrinsic(_load_two)
store_two: Callable[[Any, int, Any, Vector, Vector], None] = intrinsic(_store_two)
splat: Callable[[float], Vector] = intrinsic(_splat)
lane: Callable[[Vector, int], float] = intrinsic(_lane)
with_lane: Callable[[Vector, float, int], Vector] = intrinsic(_with_lane)
# Unset vectors on the stack. Call it before any loop; with a constant count they become registers.
registers: Callable[[int], Any] = intrinsic(_registers)
