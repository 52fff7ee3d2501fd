"""The generated Python and C functions, run against quadrature of SciPy's B-splines."""

import ctypes
import shutil
import subprocess
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from exact.oracle import assert_close, uniform_gram

import gramsym as gs
from gramsym import D
from gramsym.codegen.request import Request

ENDS = "clamped", "extended", "periodic"
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
TABLES = [
    gs.table(0, 0),
    gs.table(1, 1),
    gs.table(3, 2),
    gs.table(4, (0, 1)),
    gs.table(5, (5, 1)),
    gs.table(10, 0),
    gs.table(7, 3),
    gs.table(3, D**2 + 4),
    gs.table(2, (D + 2, D**2 - D / 3)),
    gs.table(1, 2, piecewise=True),
]
CUBIC = TABLES[2]


def prefix(table):
    return f"gramsym_{Request(table.degree, table.pair).name}"


def build(compiler, folder, source, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    includes = "".join(f'#include "{prefix(table)}.h"\n' for table in TABLES * 2)
    (folder / "main.c").write_text(includes + source)
    output = folder / f"{compiler}{len(flags)}.out"
    command = [compiler, *STRICT, *flags, "main.c", "-o", output]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return output


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headers")
    for table in TABLES:
        (folder / f"{prefix(table)}.h").write_text(table.emit("c"))
    return folder


@pytest.fixture(scope="module")
def library(headers):
    source = "".join(
        f"int (*{name}_{job}_{ends}_)(const double *, size_t, double, double *)"
        f" = {name}_{job}_{ends};\n"
        if job != "energy"
        else f"double (*{name}_energy_{ends}_)(const double *, size_t, double)"
        f" = {name}_energy_{ends};\n"
        for name in map(prefix, TABLES)
        for job in ("apply", "gradient", "energy")
        for ends in ENDS
    )
    return ctypes.CDLL(str(build("gcc", headers, source, "-std=c99", "-O2", "-shared", "-fPIC")))


def from_c(library, table):
    """The header's functions, behind the generated Python's signatures."""
    arguments = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_double

    def function(job):
        def call(c, ends, h=1.0):
            c, out = np.array(c, float), np.full(len(c), np.nan)
            address = ctypes.c_void_p.in_dll(library, f"{prefix(table)}_{job}_{ends}_").value
            if job == "energy":
                energy = ctypes.CFUNCTYPE(ctypes.c_double, *arguments)(address)
                out = energy(c.ctypes.data, len(c), h)
                refused = np.isnan(out) and not np.isnan(c).any()
            else:
                product = ctypes.CFUNCTYPE(ctypes.c_int, *arguments, ctypes.c_void_p)(address)
                refused = product(c.ctypes.data, len(c), h, out.ctypes.data) == -1
            if refused:
                raise ValueError
            return out

        return call

    return SimpleNamespace(**{job: function(job) for job in ("apply", "gradient", "energy")})


@pytest.fixture(params=["python", "c"])
def load(request):
    if request.param == "c":
        return lambda table: from_c(request.getfixturevalue("library"), table)

    def from_python(table):
        names = {}
        exec(table.emit("python"), names)
        return SimpleNamespace(**names)

    return from_python


@pytest.mark.parametrize("table", TABLES, ids=prefix)
def test_every_size_and_kind_of_ends(load, table):
    code, p, random = load(table), table.degree, np.random.default_rng(0)
    # The long grids end on each side of a block boundary of the C code.
    for cells in [*range(1, 3 * p + 3), 256 - p, 257 - p, 257, 514]:
        for ends in ENDS:
            matrix = uniform_gram(p, table.pair, cells, ends, h=0.75)
            c = random.standard_normal(len(matrix))
            assert_close(code.apply(c, ends, 0.75), matrix @ c, 1e-11)
            assert_close(code.gradient(c, ends, 0.75), (matrix + matrix.T) @ c, 1e-11)
            scale = np.abs(c) @ np.abs(matrix) @ np.abs(c)
            assert abs(code.energy(c, ends, 0.75) - c @ matrix @ c) <= 1e-13 * max(scale, 1)


@pytest.mark.parametrize("ends", ENDS)
def test_constants_give_exactly_zero(load, ends):
    code = load(CUBIC)
    for size in 4, 7, 300:
        c = np.full(size, 1e6 / 3)
        assert code.energy(c, ends, 0.1) == 0
        assert not code.apply(c, ends, 0.1).any()


def test_an_offset_does_not_cancel_the_energy(load):
    c = 1e6 + np.sin(2 * np.pi * np.arange(64) / 64)
    assert load(CUBIC).energy(c, "periodic") == pytest.approx(0.002963, abs=5e-7)


@pytest.mark.parametrize("h", [1e-30, 1 / 64, 10, 1e30])
def test_a_parabola_has_the_same_curvature_at_any_spacing(load, h):
    c = (np.arange(11) * h) ** 2
    assert load(CUBIC).energy(c, "extended", h) == pytest.approx(4 * 8 * h, rel=1e-12, abs=0)


def test_nan_stays_nan(load):
    assert np.isnan(load(CUBIC).energy([0, 1, np.nan, 2, 5], "clamped"))


@pytest.mark.parametrize(
    ("size", "ends", "h"),
    [(0, "periodic", 1), (3, "clamped", 1), (3, "extended", 1)]
    + [(8, "periodic", h) for h in (0, -1, np.nan, np.inf, 1e-200)],
)
def test_bad_sizes_and_spacings_are_refused(load, size, ends, h):
    code = load(CUBIC)
    for function in code.apply, code.gradient, code.energy:
        with pytest.raises(ValueError):
            function(np.ones(size), ends, h)


def test_no_memory_error_and_literals_are_bit_exact(headers):
    lines = ["#include <stdio.h>", "#include <stdlib.h>", "int main(void) { size_t n; int bad = 0;"]
    lines.append("for (n = 1; n < 530; n += n == 45 ? 205 : n == 270 ? 240 : 1) {")
    lines.append("double *c = calloc(n, sizeof *c), *out = calloc(n, sizeof *c);")
    for table in TABLES:
        for ends in ENDS:
            name, least = prefix(table), 1 if ends == "periodic" else table.degree + 1
            lines.append(f"bad |= {name}_gradient_{ends}(c, n, 1, out) != -(n < {least});")
            lines.append(f"bad |= ({name}_energy_{ends}(c, n, 1) == 0) == (n < {least});")
    lines.append("free(c); free(out); }")
    expected = []
    for table in TABLES:
        places = {f"taps@[{k}]": tap for k, tap in enumerate(table.taps)}
        matrices = {f"{ends}_rows": table.boundary_rows(ends) for ends in ENDS[:2]}
        for part, rows in (matrices | {"cell": table.cell}).items():
            for i, row in enumerate(rows):
                places |= {f"{part}@[{i}][{j}]": value for j, value in enumerate(row)}
        for place, value in places.items():
            a, b, c = (f"{prefix(table)}_{place}".replace("@", s) for s in ("_exact", "", "_f32"))
            lines.append(f'printf("%s %a %a\\n", {a}, {b}, (double){c});')
            expected.append(value)
    source = "\n".join([*lines, "return bad; }\n"])
    flags = "-std=c99", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    printed = subprocess.check_output([build("gcc", headers, source, *flags)], text=True)
    for line, value in zip(printed.splitlines(), expected, strict=True):
        exact, double, single = line.split()
        assert (Fraction(exact), float.fromhex(double)) == (value, float(value))
        rounded = np.float32(float.fromhex(single))
        near = [rounded, *(np.nextafter(rounded, np.float32(way)) for way in (-np.inf, np.inf))]
        assert min(near, key=lambda x, value=value: abs(Fraction(float(x)) - value)) == rounded


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("g++", "-xc++ -std=c++11"), ("clang", "-std=c99"), ("clang", "-xc++ -std=c++17")],
)
def test_headers_compile_together(headers, compiler, flags):
    source = f"int main(void) {{ return {prefix(CUBIC)}_taps[1] != 0.0; }}\n"
    assert subprocess.run([build(compiler, headers, source, *flags.split())]).returncode == 0
