"""View arrays of any shape and strides as (outer, position, lane) without copying them."""

import math
from typing import Any


def as_tile(z: Any, axis: int) -> Any:
    """An array of two or three axes, or None, with `axis` one of its last two."""
    if z is None:
        return None
    turned = z.mT if axis == z.ndim - 1 else z
    return turned if z.ndim == 3 else turned[None]


def three_axes(axis: int, *arrays: Any) -> list[list[Any]]:
    """Matching views that together cover arrays whose shapes differ only along `axis`.

    Any array but the first may be None, and so are its views.
    """
    shape = arrays[0].shape
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    try:
        views = [a if a is None else a.reshape((outer, -1, inner), copy=False) for a in arrays]
    except ValueError:
        # The strides do not allow merging, so go through the shortest other axis.
        split = min((k for k in range(len(shape)) if k != axis), key=shape.__getitem__)
        members = (
            [a if a is None else a[(slice(None),) * split + (i,)] for a in arrays]
            for i in range(shape[split])
        )
        return [views for each in members for views in three_axes(axis - (split < axis), *each)]
    # A lone batch axis is the lanes, which kernels can take several at a time.
    return [[v if v is None else v.T for v in views] if inner < min(outer, 2) else views]
