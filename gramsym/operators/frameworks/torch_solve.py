"""Differentiable solves of PyTorch tensors. They run on the host, in float64."""

import secrets
from typing import Any

import torch
from torch import Tensor

from gramsym.errors import InputError
from gramsym.operators.base import BY_HANDLE, Operator
from gramsym.operators.products import solve_real

# A saved program must not take another process's operator of the same handle for its own.
_PROCESS = secrets.randbits(62) + 1


def _on_host(b: Tensor, op: Operator, axis: int, pseudo: bool) -> Tensor:
    return torch.from_numpy(solve_real(op, b.numpy(force=True), axis, pseudo)).to(b.device)


class _Solve(torch.autograd.Function):
    @staticmethod
    def forward(b: Tensor, op: Operator, axis: int, pseudo: bool) -> Tensor:
        if torch._C._len_torch_dispatch_stack():
            # Whatever is recording sees no trip through NumPy, and would keep the result as it is.
            return _recorded(b, op._handle, _PROCESS, False, axis, pseudo)  # type: ignore[no-any-return]
        return _on_host(b, op, axis, pseudo)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.op, ctx.options = inputs[1], inputs[2:]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        return solve(ctx.op.T, grad, *ctx.options), None, None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Any:
        return solve(ctx.op, tangents[0], *ctx.options)

    @staticmethod
    def vmap(info: Any, in_dims: Any, *inputs: Any) -> tuple[Any, int]:
        b, op, axis, pseudo = inputs
        return solve(op, b.movedim(in_dims[0], 0), axis + 1, pseudo), 0


# The compiler cannot take the function above, and this one gives zeros under `jvp`.
@torch.library.custom_op("gramsym::solve", mutates_args=())
def _recorded(
    b: Tensor, handle: str, process: int, transposed: bool, axis: int, pseudo: bool
) -> Tensor:
    if process not in (0, _PROCESS):
        raise InputError(
            "this program solves with an operator of another process. Export it again in this one."
        )
    op = BY_HANDLE[handle]
    return _on_host(b, op.T if transposed else op, axis, pseudo).contiguous()


@_recorded.register_fake
def _shape(
    b: Tensor, handle: str, process: int, transposed: bool, axis: int, pseudo: bool
) -> Tensor:
    op = BY_HANDLE[handle]
    shape = op.row_shape if transposed else op.column_shape
    return b.new_empty((*b.shape[:axis], *shape, *b.shape[axis + len(shape) :]))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.arguments = inputs[1:]


def _backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    handle, process, transposed, axis, pseudo = ctx.arguments
    return _recorded(grad, handle, process, not transposed, axis, pseudo), *[None] * 5


_recorded.register_autograd(_backward, setup_context=_remember)


def solve(op: Operator, b: Tensor, axis: int, pseudo: bool) -> Any:
    """A⁻¹b for a real tensor."""
    if torch.compiler.is_compiling():
        # The compiler's cache on disk serves other processes, which number their operators alike.
        process = _PROCESS if torch.compiler.is_exporting() else 0
        return _recorded(b, op._handle, process, False, axis, pseudo)
    return _Solve.apply(b, op, axis, pseudo)
