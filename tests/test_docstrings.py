"""The examples in the docstrings of the public names run, and print what they show."""

import doctest
import inspect
from functools import cached_property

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
