"""The generated C and Python."""

import ctypes
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import peers
from harness import Case

import gramsym as gs

# Both products as a user would compile them. The plain loop indexes the taps modulo n.
SOURCE = """
#include "table.h"
int ours(const double *c, size_t n, double *out) { return NAME_apply_periodic(c, n, 1.0, out); }
int plain(const double *c, size_t n, double *out) {
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (size_t k = 0; k <= 2 * P; k++) sum += NAME_taps[k] * c[(i + n + k - P) % n];
        out[i] = sum;
    }
    return 0;
}
"""


def _compiled(p: int, r: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "table.h").write_text(gs.table(p, r).emit("c"), encoding="utf-8")
        Path(folder, "main.c").write_text(SOURCE.replace("NAME", f"gramsym_p{p}_d{r}"))
        command = ["cc", "-O3", "-shared", "-fPIC", f"-DP={p}", "main.c", "-o", "main.so"]
        subprocess.run(command, cwd=folder, check=True)
        return ctypes.CDLL(str(Path(folder, "main.so")))


def _bound(function: Any, c: Any) -> Any:
    out = np.empty_like(c)
    arguments = (
        ctypes.c_void_p(c.ctypes.data),
        ctypes.c_size_t(len(c)),
        ctypes.c_void_p(out.ctypes.data),
    )
    return lambda: function(*arguments) or out


def generated(rng: np.random.Generator) -> Iterator[Case]:
    """Periodic products in C at -O3; products and energies in the generated Python."""
    for p, r in (1, 1), (3, 2), (7, 3):
        library, module = _compiled(p, r), import_module(f"gramsym_tables.p{p}_d{r}")
        for n in 100, 10**5:
            c, name, target = rng.normal(size=n), f"p={p} r={r} n={n}", 2 if n >= 10**4 else 1
            plain = {"modulo loop": _bound(library.plain, c)}
            yield Case(f"C apply, {name}", _bound(library.ours, c), plain, target)
            found = peers.products(gs.Space.uniform(p, n - p, "clamped"), r, c)
            product, energy = (partial(f, c, "clamped") for f in (module.apply, module.energy))
            yield Case(f"Python apply, {name}", product, peers.bound(found, c), target)
            yield Case(f"Python energy, {name}", energy, peers.energies(found, c), target)
