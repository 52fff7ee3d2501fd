"""Sphinx settings. Maths becomes MathML at build time, so the pages need no script or network."""

import shutil
from pathlib import Path
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert

import gramsym

project = "gramsym"
release = gramsym.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "explorer", "results/*.md"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 2
default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
html_theme = "furo"
html_title = "gramsym"
html_show_copyright = False
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["manual.css"]


def _inline(writer: Any, node: nodes.Element) -> None:
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def _block(writer: Any, node: nodes.Element) -> None:
    writer.body.append(f'<div class="math">{convert(node.astext(), display="block")}</div>')
    raise nodes.SkipNode


def _add_pages(app: Any, error: Exception | None) -> None:
    """The explorer as it stands, and one derivation as `gramsym explain` writes it."""
    shutil.copytree(Path(app.srcdir, "explorer"), Path(app.outdir, "explorer"), dirs_exist_ok=True)
    page = gramsym.table(3, 2).explain().render("html")
    Path(app.outdir, "cubic-derivation.html").write_text(page, encoding="utf-8")


def setup(app: Any) -> None:
    """Sphinx calls this."""
    app.add_html_math_renderer("mathml", (_inline, None), (_block, None))
    app.connect("build-finished", _add_pages)
