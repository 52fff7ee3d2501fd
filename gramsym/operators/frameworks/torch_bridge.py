"""PyTorch tensors: the fused kernels for plain CPU tensors, the array form for all others."""

import sys
import weakref
from typing import Any
from typing import cast as assume

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from gramsym.kernels.portable import Backend
from gramsym.operators.base import Operator
from gramsym.operators.frameworks import torch_solve
from gramsym.operators.products import blank, energy_and_slope, real_energy

xp = torch
is_complex = torch.is_complex
# Their aliases under NumPy's names lack batching rules.
moveaxis, concatenate = torch.movedim, torch.cat

_SELF = assume(Backend, sys.modules[__name__])
_OWN = Tensor, torch.nn.Parameter
_CONSTANTS: dict[tuple[int, torch.device, torch.dtype], Tensor] = {}


def working(x: Tensor) -> tuple[Tensor, torch.dtype]:
    """`x` in at least single precision, and the dtype of results."""
    if (dtype := x.dtype) in (torch.float32, torch.float64):
        return x, dtype
    dtype = x.dtype if x.is_floating_point() or x.is_complex() else torch.get_default_dtype()
    return convert(x, dtype if dtype.itemsize >= 4 else torch.float32), dtype


def convert(x: Tensor, dtype: torch.dtype) -> Tensor:
    """`x` in another dtype."""
    return x if x.dtype == dtype else x.to(dtype)


def cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """See `gramsym.operators.arrays.cast`."""
    return x if dtype.is_complex else convert(x, dtype)


def at_least_zero(x: Tensor) -> Tensor:
    """`x` with negative values raised to 0, and its derivatives as they were."""
    return x - x.detach().clamp(max=0)


def _transformed() -> bool:
    return torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()


def readable(x: Tensor) -> bool:
    """Whether `x` has values that can be looked at now."""
    return (
        not _transformed()
        and type(x) in _OWN
        and not (x.is_meta or torch._C._functorch.is_legacy_batchedtensor(x))
        and not torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    )


def _plain(x: Tensor) -> bool:
    return readable(x) and x.is_cpu and unpack_dual(x).tangent is None


def fixed(x: Any) -> bool:
    """Whether `x` is on the host, and no derivative with respect to it is wanted."""
    if not isinstance(x, Tensor):
        return not torch.compiler.is_compiling()
    return _plain(x) and not _tracked(x)


def host(x: Tensor) -> NDArray[Any]:
    """The values of a readable tensor."""
    return x.numpy(force=True)


def shares_memory(x: Tensor) -> bool:
    """Whether NumPy can stand in for the framework on `x`; `beside` then takes results back."""
    return fixed(x)


def constant(values: Any, like: Tensor) -> Tensor:
    """See `Backend`."""
    if isinstance(values, Tensor):
        return values.to(like.device, like.dtype)
    if _transformed():
        tensor = torch.as_tensor(values, device=like.device)
        return tensor.to(like.dtype) if tensor.is_floating_point() else tensor
    key = id(values), like.device, like.dtype
    if key not in _CONSTANTS:
        dtype = like.dtype if values.dtype.kind == "f" else None
        # A tensor made in inference mode could not be saved for a later backward pass.
        with torch.inference_mode(False):
            _CONSTANTS[key] = torch.tensor(values, dtype=dtype, device=like.device)
        weakref.finalize(values, _CONSTANTS.pop, key, None)
    return _CONSTANTS[key]


def beside(values: Any, like: Tensor) -> Tensor:
    """An array on the device of `like`, in its own dtype."""
    return torch.as_tensor(values, device=like.device)


def pad(x: Tensor, before: int, after: int, axis: int = -1) -> Tensor:
    """See `Backend`."""
    return torch.nn.functional.pad(x, (0, 0) * (x.ndim - 1 - axis % x.ndim) + (before, after))


def add_at(x: Tensor, index: Tensor, size: int) -> Tensor:
    """See `Backend`."""
    return x.new_zeros((*x.shape[:-1], size)).index_add(-1, index, x)


def _product(x: Tensor, op: Operator, axis: int) -> Tensor:
    values = host(x)
    out = blank(op, values, axis)
    op._run(values, axis, out)
    return torch.from_numpy(out)


def _inner(y: Tensor, x: Tensor, op: Operator, axis: int) -> Tensor:
    values = host(x)
    return _tensor(op._run(values, axis, None, host(y)), values)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, op: Operator, axis: int) -> Tensor:
        ctx.call = op, axis
        return _product(x, op, axis)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        op, axis = ctx.call
        return product(op.T, grad, axis), None, None


def _tensor(total: Any, like: NDArray[Any]) -> Tensor:
    return torch.from_numpy(np.asarray(total, like.dtype))


def _spread(grad: Tensor, op: Operator, axis: int) -> Tensor:
    """One value for each spline, shaped to broadcast over its coefficients."""
    return grad.reshape(*grad.shape[:axis], *[1] * len(op.row_shape), *grad.shape[axis:])


class _Energy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, op: Operator, axis: int) -> Tensor:
        values = host(x)
        slope = np.empty_like(values)
        total = energy_and_slope(op, values, axis, slope)
        ctx.call, ctx.slope = (op, axis), slope
        ctx.save_for_backward(x)
        return _tensor(total, values)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (op, axis), (x,), slope = ctx.call, ctx.saved_tensors, ctx.slope
        if slope is None or torch.is_grad_enabled() or not _plain(grad):
            return op.gradient(x, axis) * _spread(grad, op, axis), None, None
        # The first plain backward pass takes over the gradient that the forward pass left.
        ctx.slope, result = None, torch.from_numpy(slope)
        if any(grad.stride()) or not grad.numel():
            result *= _spread(grad, op, axis)
        elif (factor := host(grad).flat[0]) != 1:
            slope *= factor
        return result, None, None


class _Inner(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, y: Tensor, x: Tensor, op: Operator, axis: int) -> Tensor:
        ctx.call = op, axis
        ctx.save_for_backward(y, x)
        return _inner(y, x, op, axis)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (op, axis), (y, x) = ctx.call, ctx.saved_tensors
        grad, (for_y, for_x, _, _) = _spread(grad, op, axis), ctx.needs_input_grad
        left = grad * product(op, x, axis) if for_y else None
        return left, grad * product(op.T, y, axis) if for_x else None, None, None


def _tracked(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def product(op: Operator, x: Tensor, axis: int) -> Any:
    """Ax for a real tensor."""
    if not _plain(x):
        return op._trace(_SELF, x, axis)
    return _Product.apply(x, op, axis) if _tracked(x) else _product(x, op, axis)


def form(op: Operator, y: Tensor, x: Tensor, axis: int) -> Any:
    """yᵀAx for real tensors."""
    if not (_plain(x) and _plain(y)):
        return op._trace_form(_SELF, y, x, axis)
    return (_Inner.apply if _tracked(x) or _tracked(y) else _inner)(y, x, op, axis)


def solve(op: Operator, b: Tensor, axis: int, pseudo: bool) -> Any:
    """A⁻¹b for a real tensor."""
    if fixed(b):
        return torch_solve.on_host(b, op, axis, pseudo)
    return torch_solve.solve(op, b, axis, pseudo)


def energy(op: Operator, x: Tensor, axis: int) -> Any:
    """xᵀAx for a real tensor, not negative if A is semidefinite."""
    if not _plain(x):
        total = op._trace_form(_SELF, x, x, axis)
        return at_least_zero(total) if op.semidefinite else total
    if _tracked(x):
        return _Energy.apply(x, op, axis)
    values = host(x)
    return _tensor(real_energy(op, values, axis), values)
