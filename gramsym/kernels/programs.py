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
    layout,
    reader,
)
from gramsym.kernels.compiling import kernel
from gramsym.kernels.views import View

# The buffers that a program is run on.
X, Y, OUT, SUMS, SCRATCH = range(5)
# A listing is a head and then its steps. A place is a buffer and an offset in it.
_HEAD, _PLACE = layout("steps sums", "factor least"), layout("slot offset")
_STEP = layout("routine table route", "scale", x=_PLACE, y=_PLACE, out=_PLACE, sums=_PLACE)
_head, _step, _HEAD_BYTES, _STEP_BYTES = (
    reader(_HEAD),
    reader(_STEP),
    _HEAD.itemsize,
    _STEP.itemsize,
)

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
            self._steps.append(
                struct.pack("=3qd8q", routine, table + start[4], other, scale, *places)
            )

    def add_function(self, function: Callable[[NDArray[np.float64]], Any], z: View) -> None:
        """Replace a whole result of `scratch` with a Python function of it."""

        def step(scratch: NDArray[np.uint8], start: int) -> None:
            values = np.ndarray(z.shape, np.float64, scratch, start + z.offset)
            values[...] = function(values)

        self._steps.append(step)

    def finished(self, sums: int, factor: float, least: float) -> Run:
        """The function of x, y, out and sums; they must be laid out as planned, or None.

        At the end, the first `sums` values are multiplied by `factor` and raised to `least`.
        """
        interpret, size = _interpreter(), self._peak and self._peak + LINE
        groups = [list(steps) for _, steps in groupby(self._steps, callable)] or [[]]
        parts: list[Any] = []
        for steps in groups[:-1]:
            parts += steps if callable(steps[0]) else [_listing(steps, 0, 1.0, least)]
        # A function works on scratch, so compiled steps always follow it.
        parts.append(_listing(groups[-1], sums, factor, least))

        def staged(x: Any, y: Any, out: Any, sums: Any) -> None:
            scratch = np.empty(size, np.uint8)
            for part in parts:
                if callable(part):
                    part(scratch, -scratch.ctypes.data % LINE)
                else:
                    interpret(part, scratch, x, y, out, sums)

        run: Any = staged if size else partial(interpret, parts[0], None)
        # The listings hold nothing but their addresses.
        run.constants = self._constants
        return run  # type: ignore[no-any-return]


def _listing(steps: list[bytes], sums: int, factor: float, least: float) -> NDArray[np.int64]:
    head = struct.pack("=2q2d", len(steps), sums, factor, least)
    return np.frombuffer(b"".join([head, *steps]), np.int64)


@cache
def _interpreter() -> Callable[..., None]:
    def run(steps: Any, scratch: Any, x: Any, y: Any, out: Any, sums: Any) -> None:
        head, totals = _head(address(steps)), floats(address(sums))
        buffers = address(x), address(y), address(out), address(sums), aligned(address(scratch))
        for k in range(head.steps):
            step = _step(address(steps) + _HEAD_BYTES + k * _STEP_BYTES)
            places = (
                buffers[step.x.slot] + step.x.offset,
                buffers[step.y.slot] + step.y.offset,
                buffers[step.out.slot] + step.out.offset,
                buffers[step.sums.slot] + step.sums.offset,
            )
            call_routine(step.routine, (*places, step.table, step.route), step.scale)
        for k in range(head.sums):
            totals[k] = head.least if totals[k] < head.least else head.factor * totals[k]

    return kernel(run, *[BUFFER] * 6, variant="program")
