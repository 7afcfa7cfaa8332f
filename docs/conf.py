"""Builds the manual: sphinx-build -W docs build/docs. It needs the extra `docs`, and no network."""

import re
import sys
from pathlib import Path

from sphinx.application import Sphinx

import cdmcf

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = html_title = "cdmcf"
release = cdmcf.__version__
extensions = ["myst_parser", "sphinx.ext.autosummary", "numpydoc", "reference", "tutorials"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 4
default_role = "py:obj"
autodoc_typehints = "none"  # the docstrings give the types in words
autosummary_generate = False
numpydoc_show_class_members = False

# Sphinx keeps the name "search" for its own page, so searching.md stands in for search.md.
exclude_patterns = ["search.md"]


def link_to_stand_in(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = re.sub(r"(?<=[(/])search\.md\b", "searching.md", source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", link_to_stand_in)
