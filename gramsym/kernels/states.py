"""The step from one state of a chain to the next.

At position j the state s holds p + 1 numbers; the last is free and the others come from position
j − 1, by ``s'[k] = s[k] + spans[k] s[k + 1]`` for k below `levels` and ``s'[k] = s[k + 1]`` for the
rest. With no levels the state is a sliding window, and this is banded Cholesky. With levels it is a
value and its differences, so a huge cost on the highest difference is never added to a small cost
on the value, and nothing is lost however far apart they are.
"""

from typing import Any

from gramsym.kernels.compiling import Pointer, Ruler, loop


@loop
def pull_back(
    v: Pointer, stride: int, span: Pointer, zero: Any, levels: Ruler, state: Ruler
) -> None:
    """The transposed step, in place: p numbers or vectors in, p + 1 out."""
    p, r = len(state) - 1, len(levels) - 1
    for i in range(p + 1):
        k = p - i
        if k > r:
            v[k * stride] = v[(k - 1) * stride]
        elif k == r:
            v[k * stride] = span[k - 1] * v[(k - 1) * stride] if k else zero
        elif k:
            v[k * stride] = v[k * stride] + span[k - 1] * v[(k - 1) * stride]


@loop
def advance(v: Pointer, stride: int, span: Pointer, levels: Ruler, state: Ruler) -> None:
    """The step, in place: p + 1 numbers in, p out."""
    for k in range(len(state) - 1):
        if k < len(levels) - 1:
            v[k * stride] = v[k * stride] + span[k] * v[(k + 1) * stride]
        else:
            v[k * stride] = v[(k + 1) * stride]
