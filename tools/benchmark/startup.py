"""Deriving tables, and what a fresh process costs."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import sympy
from harness import Case, Elapsed
from sympy.core.cache import clear_cache

from gramsym.derivatives import as_pair
from gramsym.exact.derivation import Derivation


@cache
def _with_piecewise() -> Elapsed:
    """The degree-5 taps by `bspline_basis` and `integrate`. It takes seconds, so it runs once."""
    clear_cache()
    start, x = time.perf_counter(), sympy.Symbol("x")
    bent = [sympy.bspline_basis(5, tuple(range(12)), k, x).diff(x, 2) for k in range(6)]
    taps = [sympy.integrate(sympy.piecewise_fold(bent[0] * b), (x, 0, 6)) for b in bent]
    return Elapsed(time.perf_counter() - start, [*taps[:0:-1], *taps])


def _derive(degree: int, whole: bool) -> Any:
    derivation = Derivation(degree, as_pair(2))
    if whole:
        derivation.boundary_rows("clamped")
        derivation.boundary_rows("extended")
    taps = derivation.taps
    return taps if degree == 5 else None


def _process(*arguments: str, **variables: str) -> None:
    environment = os.environ | variables
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)


def tables(rng: np.random.Generator) -> Iterator[Case]:
    """Fresh derivations, the import, and the command."""
    peer = {"SymPy's Piecewise, degree 5": _with_piecewise}
    yield Case("taps at degree 5", partial(_derive, 5, False), peer, 1000)
    yield Case("taps at degree 100", partial(_derive, 100, False), peer, 2)
    yield Case("whole table at degree 20", partial(_derive, 20, True), peer, 2)
    for command in "table", "explain":
        work = partial(_process, "-m", "gramsym", command, "--degree", "5", "--derivative", "2")
        yield Case(f"gramsym {command} at degree 5, in a new process", work, peer, 2)
    with tempfile.TemporaryDirectory() as folder:
        for words in ["generate", "--degrees", "5", "--force", "--out"], ["check"]:
            work = partial(_process, "-m", "gramsym", *words, folder)
            yield Case(f"gramsym {words[0]}, all 21 files of degree 5", work, peer, 2)
    lookup = partial(_process, "-c", "import gramsym; gramsym.table(3, 2).taps")
    numpy = {"import numpy": partial(_process, "-c", "import numpy")}
    yield Case("import and a shipped table", lookup, numpy, 1 / 1.5)


FIRST = (
    "import gramsym as gs; gs.gram(gs.Space.uniform(3, 1000, 'clamped'), 2).energy([1.0] * 1003)"
)


def _cold() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _process("-c", FIRST, NUMBA_CACHE_DIR=folder)


def first(rng: np.random.Generator) -> Iterator[Case]:
    """From starting Python to the first energy, against a budget."""
    warm = partial(_process, "-c", FIRST)
    yield Case("first energy, kernel cached", warm, {"budget": lambda: Elapsed(1.5)}, 1)
    yield Case("first energy, kernel compiled", _cold, {"budget": lambda: Elapsed(5.0)}, 1)
