"""A penalty and a grid refinement for whole PyTorch models."""

from typing import Any

import numpy as np

from gramsym.errors import InputError
from gramsym.kan.edges import edge_energy
from gramsym.kan.grids import regrid
from gramsym.kan.layers import PYKAN, spline_layers
from gramsym.kan.rows import degree_and_batch
from gramsym.rationals import whole


def penalty(model: Any, derivative: int = 2) -> Any:
    """``Σ ∫ (s f^(r))² dx`` over all spline edges, where s is an edge's scale times its mask.

    It knows the layers of pykan and efficient-kan, and any given to `register`. The base (SiLU)
    branch is not in the integral. The result is a scalar tensor, with gradients to coefficients,
    scales and learned knots.
    """
    total = None
    for name, layer, layout in spline_layers(model):
        knots = layout.broadcast_knots(layer, getattr(layer, layout.knots))
        try:
            energy = edge_energy(getattr(layer, layout.coef), knots, derivative)
        except InputError as error:
            raise type(error)(f"layer {name!r}: {error}") from None
        scale = None
        for attribute in layout.scales:
            factor = getattr(layer, attribute)
            scale = factor if scale is None else scale * factor
        value = (energy if scale is None else energy * (scale * scale)).sum()
        total = value if total is None else total + value
    return total


def refine(model: Any, factor: int = 2, *, optimizer: Any = None) -> None:
    """Split every cell of every spline layer's domain into `factor` equal cells, in place.

    The outer knots stay, so the model's output is the same for every real input, and so is its
    penalty. Parameters keep their identity and change their shape: make a new optimizer, or pass
    the old one to have its state for them dropped. On an error the model is untouched.
    """
    import torch

    factor, changes = whole(factor, "factor", least=1), []
    layers = spline_layers(model)
    if type(optimizer).__name__ == "LBFGS":
        raise InputError("L-BFGS keeps one history for all parameters. Make a new one afterwards.")
    for name, layer, layout in layers:
        coef, knots = getattr(layer, layout.coef), getattr(layer, layout.knots)
        try:
            old = layout.broadcast_knots(layer, knots.detach())
            p, _ = degree_and_batch(coef.shape, old.shape)
            new = _split(knots.detach(), p, factor, coef.shape[-1])
            moved = regrid(coef.detach().cpu().double(), old, layout.broadcast_knots(layer, new))
        except InputError as error:
            raise type(error)(f"layer {name!r}: {error}") from None
        changes += [(coef, moved.to(coef).contiguous()), (knots, new)]
    for tensor, values in changes:
        # Autograd remembers a leaf's shape while an old graph lives, unless its dtype changes.
        tensor.data = torch.empty(0, dtype=torch.complex64, device=tensor.device)
        tensor.data, tensor.grad = values, None
    for _, layer, layout in layers:
        if layout.cells and hasattr(layer, layout.cells):
            setattr(layer, layout.cells, getattr(layer, layout.cells) * factor)
    # pykan builds the copies behind its checkpoints and its pruning from this number.
    own = {layer for _, layer, layout in layers if layout is PYKAN}
    for module in model.modules():
        children = getattr(module, "act_fun", None)
        if isinstance(children, torch.nn.ModuleList) and own.intersection(children):
            module.grid = (np.array(module.grid) * factor).tolist()
    for tensor, _ in changes if optimizer else ():
        optimizer.state.pop(tensor, None)


def _split(knots: Any, degree: int, factor: int, count: int) -> Any:
    """`knots` with more of them in the domain, in the same dtype."""
    import torch

    inner = knots[..., degree : count + 1].cpu().double()
    steps = torch.arange(factor, dtype=torch.float64) / factor
    added = (inner[..., :-1, None] + inner.diff()[..., None] * steps).flatten(-2).to(knots)
    new = torch.cat([knots[..., :degree], added, knots[..., count:]], dim=-1)
    if (new.diff() <= 0).sum() > (knots.diff() <= 0).sum():
        raise InputError(
            f"a cell is too narrow to split by factor={factor} in {knots.dtype}. "
            "Lower the factor, or use float64."
        )
    return new
