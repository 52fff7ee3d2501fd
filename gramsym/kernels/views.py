"""Arrays without memory, on which a program is planned once for all arrays of the same layout."""

from collections.abc import Sequence
from typing import NamedTuple


class View(NamedTuple):
    """A part of a program's buffer number `slot`. The offset and strides are in bytes."""

    slot: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @classmethod
    def packed(cls, slot: int, offset: int, shape: Sequence[int], itemsize: int = 8) -> "View":
        """A view in C order."""
        strides = [itemsize]
        for length in shape[:0:-1]:
            strides.append(strides[-1] * length)
        return cls(slot, offset, tuple(shape), tuple(strides[::-1]), itemsize)

    def resized(self, axis: int, length: int) -> tuple[int, ...]:
        """The shape with another length along one axis."""
        return (*self.shape[:axis], length, *self.shape[axis + 1 :])

    def cut(self, axis: int, start: int, count: int) -> "View":
        """At most `count` positions from `start` on. An axis of length 1 broadcasts, and stays."""
        slot, offset, shape, strides, itemsize = self
        if shape[axis] == 1:
            return self
        shape = self.resized(axis, min(count, shape[axis] - start))
        return View(slot, offset + start * strides[axis], shape, strides, itemsize)


class Operands(NamedTuple):
    """Write or add ``scale · Ax`` to `out`, and add ``scale · yᵀAx`` to `sums`, along `axis`.

    `out`, or `y` and `sums`, may be None. `sums` is float64, with length 1 on each summed axis, and
    the others are float32 or float64. `out` shares no memory with them.
    """

    x: View
    axis: int
    out: View | None = None
    y: View | None = None
    sums: View | None = None
    scale: float = 1.0
    add: bool = False

    def cut(self, axis: int, start: int, count: int) -> "Operands":
        """A part of the batch."""
        x, out, y, sums = (
            view and view.cut(axis, start, count) for view in (self.x, self.out, self.y, self.sums)
        )
        return Operands(x or self.x, self.axis, out, y, sums, self.scale, self.add)
