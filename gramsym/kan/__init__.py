"""Exact smoothness penalties and sample-free grid changes for spline networks.

Here coefficients and knots run along the last axis, and the other axes broadcast.
"""

from gramsym.kan.edges import edge_energy
from gramsym.kan.grids import regrid
from gramsym.kan.layers import register
from gramsym.kan.models import penalty, refine

__all__ = ["edge_energy", "penalty", "refine", "register", "regrid"]
