"""Memory by its address, so that one compiled routine serves arrays of any shape and strides."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from gramsym.kernels.compiling import Pointer, loop

# Bytes in a cache line.
LINE = 64
_BYTES = ir.IntType(8).as_pointer()


class _Buffer(types.Type):  # type: ignore[misc]
    pass


# The type of an argument that is any NumPy array, or None. Only its `address` can be taken.
BUFFER = _Buffer("gramsym_buffer")
register_model(_Buffer)(models.OpaqueModel)


def _unbox(kind: Any, array: Any, c: Any) -> Any:
    """As `PyArray_DATA` in NumPy's C interface: the pointer that follows the object's header."""
    builder, result = c.builder, cgutils.alloca_once_value(c.builder, _BYTES(None))
    with builder.if_then(builder.icmp_unsigned("!=", array, c.pyapi.borrow_none())):
        field = cgutils.pointer_add(builder, array, object.__basicsize__, _BYTES.as_pointer())
        builder.store(builder.load(field), result)
    return NativeValue(builder.load(result))


unbox(_Buffer)(_unbox)


@loop
def aligned(address: int) -> int:
    """The first address from this one on that starts a cache line."""
    return (address + LINE - 1) & -LINE


class Constant:
    """Eight-byte words at an `address` that starts a cache line."""

    def __init__(self, count: int, owner: object = None) -> None:
        self._owner, self._memory = owner, np.empty(count + LINE // 8, np.int64)
        start = self._memory.ctypes.data
        self.address = aligned(start)
        self._words = self._memory[(self.address - start) // 8 :][:count]

    @classmethod
    def of(cls, integers: Any, owner: object = None) -> "Constant":
        """If some of the integers are addresses, `owner` is what keeps them valid."""
        constant = cls(len(integers), owner)
        constant._words[:] = integers
        return constant


def _pointer(kind: Any) -> Any:
    def typed(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(kind))

        return kind(types.int64), emit

    return intrinsic(typed)


def layout(integers: str, floats: str = "", **parts: Any) -> np.dtype[Any]:
    """A record of eight-byte words with these names, and then of other records."""
    words = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype([*words, *parts.items()], align=True)


def reader(record: np.dtype[Any]) -> Callable[[int], Any]:
    """For kernels: the record that lies at an address."""
    return _pointer(from_dtype(record))  # type: ignore[no-any-return]


def _address(typing: Any, memory: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = values[0]
        if isinstance(memory, types.Array):
            start = context.make_array(memory)(context, builder, start).data
        return builder.ptrtoint(start, ir.IntType(64))

    return types.int64(memory), emit


def _call_routine(typing: Any, routine: Any, addresses: Any, scale: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = [*(builder.extract_value(values[1], k) for k in range(6)), values[2]]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.void(types.int64, types.UniTuple(types.int64, 6), types.float64), emit


def _prefetch(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        builder.call(function, [builder.inttoptr(values[0], _BYTES), flag(0), flag(3), flag(1)])

    return types.void(types.int64), emit


integers: Callable[[int], Pointer] = _pointer(types.CPointer(types.int64))
floats: Callable[[int], Pointer] = _pointer(types.CPointer(types.float64))
# Of an array, a pointer or a `BUFFER`.
address: Callable[[Any], int] = intrinsic(_address)
# See `gramsym.kernels.compiling.routine`.
call_routine: Callable[[int, tuple[int, ...], float], None] = intrinsic(_call_routine)
# Ask for a cache line early. Any address will do: one that is not mapped is ignored.
prefetch: Callable[[int], None] = intrinsic(_prefetch)
