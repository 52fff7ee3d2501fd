"""Any batch as a kernel takes it: the lanes of its vectors, one outer loop, and repeated calls."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gramsym.kernels.views import View


class Axis(NamedTuple):
    """A length, and each array's stride."""

    length: int
    strides: tuple[int, ...]

    def adjacent(self, sizes: Sequence[int]) -> bool:
        """Whether its values are neighbours in the first arrays, those of size 0 aside."""
        return all(step == size for step, size in zip(self.strides, sizes, strict=False) if size)


@lru_cache(maxsize=256)
def axes_of(views: tuple[View | None, ...], axis: int) -> tuple[Axis, tuple[Axis, ...]]:
    """`axis`, and the other axes of the first view. Missing views and lengths of 1 broadcast."""
    assert views[0]
    shape = views[0].shape
    strides = [
        [s * (n > 1) for s, n in zip(v.strides, v.shape, strict=True)] if v else [0] * len(shape)
        for v in views
    ]
    axes = list(map(Axis, shape, zip(*strides, strict=True)))
    return axes.pop(axis), tuple(axes)


def _merged(axes: Sequence[Axis]) -> list[Axis]:
    """The batch in the fewest axes, shortest stride first."""
    merged: list[Axis] = []
    for axis in sorted(axes, key=lambda axis: abs(axis.strides[0]) or math.inf):
        if merged and axis.strides == tuple(merged[-1].length * s for s in merged[-1].strides):
            merged[-1] = Axis(merged[-1].length * axis.length, merged[-1].strides)
        elif axis.length > 1:
            merged.append(axis)
    return merged


def arrange(batch: Sequence[Axis], count: int, fewest: int) -> tuple[Axis, Axis, list[list[int]]]:
    """The lanes, the outer axis, and the offsets of each call, for `count` arrays.

    The last array holds the coefficients, which lanes share. There are at least three lanes if an
    axis has them, else at least `fewest`, else one.
    """
    axes, none = _merged(batch), Axis(1, (0,) * count)
    shared = [axis for axis in axes if not axis.strides[-1]]
    lanes = next((axis for least in (3, fewest) for axis in shared if axis.length >= least), none)
    if lanes.length > 1:
        axes.remove(lanes)
    *rest, outer = sorted(axes) or [none]
    starts = [[0] * count]
    for length, strides in rest:
        starts = [
            [offset + i * stride for offset, stride in zip(start, strides, strict=True)]
            for i in range(length)
            for start in starts
        ]
    return lanes, outer, starts
