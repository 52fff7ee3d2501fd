"""A list of kernel calls, planned once and then run with one call from Python.

Checking arrays and choosing kernels takes far longer than a short product, and a tensor product
makes hundreds of calls on pieces that fit in cache.
"""

import math
import struct
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import (
    BUFFER,
    LINE,
    Constant,
    address,
    aligned,
    call_routine,
    floats,
    integers,
)
from gramsym.kernels.compiling import kernel
from gramsym.kernels.views import View

# The buffers that a program is run on.
X, Y, OUT, SUMS, SCRATCH = range(5)
# A routine's address, a slot and an offset for each of x, y, out and sums, two addresses of
# constants, and a scale.
_STEP = struct.Struct("=11qd")
_WORDS = _STEP.size // 8

Run = Callable[[Any, Any, Any, Any], None]


class Program:
    """Steps, and the scratch memory between them."""

    def __init__(self) -> None:
        self._steps: list[Any] = []
        self._constants: set[Constant] = set()
        # Bytes of scratch in use. Setting it back frees what was taken since.
        self.top = self._peak = 0

    def scratch(self, shape: Sequence[int]) -> View:
        """Room for float64 values."""
        view = View.packed(SCRATCH, self.top, shape)
        self.top += -(-8 * math.prod(shape) // LINE) * LINE
        self._peak = max(self._peak, self.top)
        return view

    def add_routine(
        self, routine: int, views: Sequence[View | None], constants: tuple[Constant, Constant],
        starts: Sequence[Sequence[int]], scale: float,
    ) -> None:  # fmt: skip
        """Call compiled code on four views, once for each of `starts`.

        Each holds an offset for every view, and one for the first constant.
        """
        self._constants.update(constants)
        table, other = constants[0].address, constants[1].address
        for start in starts:
            places: list[int] = []
            for view, offset in zip(views, start, strict=False):
                places += (view.slot, view.offset + offset) if view else (0, 0)
            self._steps.append(_STEP.pack(routine, *places, table + start[4], other, scale))

    def add_function(self, function: Callable[[NDArray[Any]], Any], x: View, out: View) -> None:
        """Call Python."""

        def step(addresses: Sequence[int]) -> None:
            out.on(addresses)[...] = function(x.on(addresses))

        self._steps.append(step)

    def finished(self, sums: int, factor: float, least: float) -> Run:
        """The function of x, y, out and sums; they must be laid out as planned, or None.

        At the end, the first `sums` values are multiplied by `factor` and raised to `least`.
        """
        interpret, size = _interpreter(), self._peak and self._peak + LINE
        parts: list[Any] = []
        for compiled, steps in groupby(self._steps, lambda step: type(step) is bytes):
            parts += [_listing(list(steps), 0, 1.0, least)] if compiled else steps
        if len(parts) == 1 and not callable(parts[0]):
            parts = [_listing(self._steps, sums, factor, least)]
        else:
            parts.append(_listing([], sums, factor, least))

        def staged(x: Any, y: Any, out: Any, sums: Any) -> None:
            buffers = x, y, out, sums, np.empty(size, np.uint8)
            if len(parts) > 1:
                addresses = [0 if each is None else each.ctypes.data for each in buffers]
                addresses[SCRATCH] = aligned(addresses[SCRATCH])
            for part in parts:
                part(addresses) if callable(part) else interpret(part, buffers[-1], *buffers[:-1])

        run: Any = staged if size or len(parts) > 1 else partial(interpret, parts[0], None)
        # The listings hold nothing but their addresses.
        run.constants = self._constants
        return run  # type: ignore[no-any-return]


def _listing(steps: list[bytes], sums: int, factor: float, least: float) -> NDArray[np.int64]:
    head = struct.pack("=2q2d", len(steps), sums, factor, least)
    return np.frombuffer(b"".join([head, *steps]), np.int64)


@cache
def _interpreter() -> Callable[..., None]:
    def run(steps: Any, scratch: Any, x: Any, y: Any, out: Any, sums: Any) -> None:
        listing, totals = address(steps), floats(address(sums))
        buffers = address(x), address(y), address(out), address(sums), aligned(address(scratch))
        head = integers(listing)
        for k in range(head[0]):
            place = listing + 8 * (4 + k * _WORDS)
            step = integers(place)
            call_routine(
                step[0],
                (
                    buffers[step[1]] + step[2], buffers[step[3]] + step[4],
                    buffers[step[5]] + step[6], buffers[step[7]] + step[8], step[9], step[10],
                ),
                floats(place)[11],
            )  # fmt: skip
        factor, least = floats(listing)[2], floats(listing)[3]
        for k in range(head[1]):
            totals[k] = least if totals[k] < least else factor * totals[k]

    return kernel(run, *[BUFFER] * 6, variant="program")
