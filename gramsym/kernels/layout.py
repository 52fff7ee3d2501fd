"""View arrays of any shape and strides as (outer, position, lane) without copying them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def three_axes(axis: int, *arrays: NDArray[Any]) -> Iterator[list[NDArray[Any]]]:
    """Matching views that together cover arrays whose shapes differ only along `axis`."""
    shape = arrays[0].shape
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    try:
        views = [a.reshape((outer, a.shape[axis], inner), copy=False) for a in arrays]
    except ValueError:
        # The strides do not allow merging, so go through the shortest other axis.
        others = (k for k in range(len(shape)) if k != axis)
        split = min(others, key=shape.__getitem__)
        for members in zip(*(np.moveaxis(a, split, 0) for a in arrays), strict=True):
            yield from three_axes(axis - (split < axis), *members)
    else:
        # The kernels work on several lanes at once, so give them the longer batch axis.
        yield [view.T for view in views] if inner < min(outer, 2) else views
