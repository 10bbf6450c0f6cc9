"""Sphinx configuration. Build with ``uv run sphinx-build -W docs docs/_build``."""

from importlib import metadata

from docutils import nodes
from math_core import LatexToMathML

project = "missingkit"
release = metadata.version(project)

extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
exclude_patterns = ["_build"]
default_role = "code"
highlight_language = "text"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "missingkit"
html_show_copyright = False
html_show_sourcelink = False
html_show_search_summary = False  # browsers block its requests on file:// pages
html_math_renderer = "mathml"  # the default, MathJax, loads from the network

# Markdown files outside docs/, and the pages that include them in the site.
INCLUDED_PAGES = {"../CHANGELOG.md": "changelog.md", "../datasets/README.md": "datasets.md"}


def redirect_links(app, page_name, source):
    """Point links to the files in INCLUDED_PAGES at their pages in the site."""
    for path, page in INCLUDED_PAGES.items():
        source[0] = source[0].replace(f"]({path})", f"]({page})")


def render_math(translator, node):
    """Write an inline or block formula as MathML."""
    is_block = isinstance(node, nodes.math_block)
    translator.body.append(
        LatexToMathML().convert_with_local_state(node.astext(), displaystyle=is_block)
    )
    raise nodes.SkipNode


def setup(app):
    app.connect("source-read", redirect_links)
    app.add_html_math_renderer("mathml", (render_math, None), (render_math, None))
