"""Where each kind of PyTorch spline layer keeps its coefficients, knots and scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gramsym.errors import InputError
from gramsym.rationals import whole


@dataclass(frozen=True)
class Layout:
    """The names of a layer's attributes; see `register`."""

    coef: str
    knots: str
    input_axis: int
    scales: tuple[str, ...]
    cells: str | None

    def broadcast_knots(self, layer: Any, knots: Any) -> Any:
        """Knots with one row an input, shaped to broadcast against the layer's coefficients."""
        if knots.ndim != 2:
            return knots
        later = getattr(layer, self.coef).ndim - 2 - self.input_axis
        return knots.reshape(len(knots), *[1] * later, knots.shape[-1])


# Known by their attributes, so that neither library need be installed and copies of them work too.
PYKAN = Layout("coef", "grid", 0, ("scale_sp", "mask"), "num")
EFFICIENT_KAN = Layout("spline_weight", "grid", 1, ("spline_scaler",), "grid_size")
_UNSCALED = replace(EFFICIENT_KAN, scales=())
_REGISTERED: list[tuple[type, Layout]] = []


def register(
    layer_type: type,
    *,
    coef: str,
    knots: str,
    input_axis: int = 0,
    scales: str | Sequence[str] = (),
    cells: str | None = None,
) -> None:
    """Teach `penalty` and `refine` a layer type, and its subclasses, by its attributes' names.

    Parameters
    ----------
    layer_type : type
        A `torch.nn.Module` subclass.
    coef : str
        The coefficients, along the last axis.
    knots : str
        Full knot vectors: one for all edges, one row for each input, or one for each edge.
    input_axis : int
        The axis of `coef` that rows of `knots` go with.
    scales : str or sequence of str
        Factors that multiply each edge's spline, and broadcast against ``coef[..., 0]``.
    cells : str, optional
        An int that holds the number of cells, for `refine` to keep up to date.
    """
    if not isinstance(layer_type, type):
        raise TypeError(f"got a {type(layer_type).__name__} instance. Pass the class itself.")
    names = (scales,) if isinstance(scales, str) else tuple(scales)
    layout = Layout(coef, knots, whole(input_axis, "input_axis"), names, cells)
    _REGISTERED.insert(0, (layer_type, layout))


def _layout(module: Any) -> Layout | None:
    for kind, layout in _REGISTERED:
        if isinstance(module, kind):
            return layout
    if hasattr(module, "coef"):
        if all(hasattr(module, name) for name in ("grid", "scale_sp", "mask")):
            return PYKAN
    elif hasattr(module, "spline_weight") and hasattr(module, "grid"):
        scaled = getattr(module, "spline_scaler", None) is not None
        return EFFICIENT_KAN if scaled else _UNSCALED
    return None


def spline_layers(model: Any) -> list[tuple[str, Any, Layout]]:
    """The name, module and layout of every spline layer in a model; there must be one."""
    if not hasattr(model, "named_modules"):
        raise TypeError(
            f"model is a {type(model).__name__}. Pass a torch.nn.Module, or call edge_energy on "
            "its arrays."
        )
    found = [(name, module, _layout(module)) for name, module in model.named_modules()]
    layers = [(name, module, layout) for name, module, layout in found if layout]
    if not layers:
        raise InputError(
            f"{type(model).__name__} has no spline layer that gramsym knows. "
            "Describe yours with gramsym.kan.register."
        )
    return layers
