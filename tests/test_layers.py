"""Imports point down the list of layers, and heavy libraries stay where they belong."""

import ast
from pathlib import Path

import pytest

import gramsym

ROOT = Path(gramsym.__file__).parent
LAYERS = [
    ["__init__", "__main__", "cli"],
    ["kan"],
    ["between", "smoothing"],
    ["operators"],
    ["kernels"],
    ["spaces"],
    ["tables"],
    ["codegen"],
    ["exact"],
    ["derivatives"],
    ["rationals", "records"],
    ["errors"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
HOMES = {
    "numba": {"kernels"},
    "llvmlite": {"kernels"},
    "jinja2": {"codegen"},
    "gramsym_tables": {"tables"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", DEPTH)
def test_imports_point_down(layer):
    for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
        for package, *rest in imports(path):
            assert layer in HOMES.get(package, {layer}), f"{path.name} imports {package}"
            if package == "gramsym" and rest and rest[0] not in (layer, "__version__"):
                assert DEPTH[rest[0]] >= DEPTH[layer], f"{path.name} imports {rest[0]}"


def test_every_module_has_a_layer():
    modules = {path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")}
    assert modules == set(DEPTH)


def test_every_public_name_resolves():
    assert all(getattr(gramsym, name) is not None for name in dir(gramsym))
    with pytest.raises(AttributeError, match="gramm"):
        _ = gramsym.gramm
