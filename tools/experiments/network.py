"""A small spline network, and the three penalties that the experiments compare."""

from itertools import pairwise

import torch
from torch import Tensor

from gramsym import kan

DEGREE = 3


def basis(x: Tensor, knots: Tensor, derivative: int = 0) -> Tensor:
    """Every cubic B-spline or its derivative at x (points, inputs), as (points, inputs, n)."""
    x = x[..., None]
    values = ((x >= knots[:, :-1]) & (x < knots[:, 1:])).to(x.dtype)
    for k in range(1, DEGREE + 1):
        share = values / (knots[:, k:] - knots[:, :-k])
        if k > DEGREE - derivative:
            values = k * (share[..., :-1] - share[..., 1:])
        else:
            values = (x - knots[:, : -k - 1]) * share[..., :-1] + (knots[:, k + 1 :] - x) * share[
                ..., 1:
            ]
    return values


class Layer(torch.nn.Module):
    """A spline on every edge, plus a linear map."""

    def __init__(self, inputs: int, outputs: int, cells: int, reach: float) -> None:
        super().__init__()
        knots = reach * (2 * torch.arange(-DEGREE, cells + DEGREE + 1) / cells - 1)
        self.knots = torch.nn.Buffer(knots.repeat(inputs, 1))
        self.coef = torch.nn.Parameter(0.1 * torch.randn(inputs, outputs, cells + DEGREE))
        self.linear = torch.nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return basis(x, self.knots).flatten(1) @ self.coef.transpose(1, 2).flatten(
            0, 1
        ) + self.linear(x)


kan.register(Layer, coef="coef", knots="knots")


def network(widths: list[int], cells: int) -> torch.nn.Sequential:
    """Inputs lie in [−1, 1]; hidden values get twice that room."""
    pairs = enumerate(pairwise(widths))
    return torch.nn.Sequential(*(Layer(*pair, cells, 2.0 if k else 1.0) for k, pair in pairs))


def differences(model: torch.nn.Sequential) -> Tensor:
    """Squared second differences of the coefficients, as in P-splines."""
    return sum(layer.coef.diff(2).square().sum() for layer in model)


def midpoint_bases(model: torch.nn.Sequential, samples: int) -> list[Tensor]:
    """Second derivatives at equally spaced midpoints, times the roots of their weights."""
    bases = []
    for layer in model:
        low, high = layer.knots[:, DEGREE], layer.knots[:, -1 - DEGREE]
        x = low + (high - low) * (torch.arange(samples)[:, None] + 0.5) / samples
        roots = ((high - low) / samples).sqrt()[:, None]
        bases.append((basis(x, layer.knots, 2) * roots).permute(1, 2, 0).contiguous())
    return bases


def sampled(model: torch.nn.Sequential, bases: list[Tensor]) -> Tensor:
    """The curvature penalty by the midpoint rule."""
    return sum(
        torch.bmm(layer.coef, each).square().sum() for layer, each in zip(model, bases, strict=True)
    )
