"""Each public name has a numpydoc docstring, whose example runs and prints what it shows."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property
from typing import Any

import pytest

import cdmcf

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("cdmcf")


def members(owner):
    names = (
        owner.__all__ if inspect.ismodule(owner) else dir(owner) if inspect.isclass(owner) else []
    )
    return [(name, getattr(owner, name)) for name in names if not name.startswith("_")]


def public_names(owner=cdmcf, prefix="cdmcf"):
    """Each module, function, class, method and property, with the name that users write."""
    for name, value in members(owner):
        is_code = callable(value) and is_ours(value)
        if is_code or inspect.ismodule(value) or isinstance(value, property | cached_property):
            yield f"{prefix}.{name}", value
            yield from public_names(value, f"{prefix}.{name}")


# A method that several classes inherit is listed once.
PUBLIC = {name: value for value, name in {v: n for n, v in public_names()}.items()}


@pytest.mark.parametrize(
    "name", [n for n, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")]
)
def test_the_example_runs(name):
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    report = []
    failed = doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(test, out=report.append)[0]
    assert not failed, "".join(report)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    value = PUBLIC[name]
    text = inspect.getdoc(value)
    assert text
    if not callable(value):  # a module or a property needs only its summary
        return
    assert "\nExamples\n--------\n" in text
    assert ">>> import" in text
    if inspect.isclass(value) and issubclass(value, Exception):
        return
    signature = inspect.signature(value)
    described = re.findall(r"^[*\w, ]+(?= :|$)", text.partition("\nExamples\n")[0], re.M)
    words = {"self", *re.findall(r"\w+", " ".join(described))}
    # Users get these from a method, and never call their constructors.
    if not (dataclasses.is_dataclass(value) or value is cdmcf.Stream):
        assert not set(signature.parameters) - words, "these parameters are not described"
    if not inspect.isclass(value):
        assert signature.return_annotation not in (signature.empty, Any, "Any")
