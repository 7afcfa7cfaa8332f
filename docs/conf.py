"""Builds the manual: sphinx-build -W docs build/docs. It needs the extra `docs`, and no network."""

import sys
from pathlib import Path

import cdmcf

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = html_title = "cdmcf"
release = cdmcf.__version__
extensions = ["myst_parser", "sphinx.ext.autosummary", "numpydoc", "reference", "tutorials"]
html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]

myst_heading_anchors = 4
default_role = "py:obj"
autodoc_typehints = "none"  # the docstrings give the types in words
autosummary_generate = False
numpydoc_show_class_members = False
