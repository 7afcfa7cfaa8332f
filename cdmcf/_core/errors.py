"""What users are told of their input: errors with a cure, and warnings that point at their line."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from numbers import Integral, Real
from typing import Any

_held: ContextVar[list[str]] = ContextVar("held")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_number(
    name: str, value: object, least: float, most: float, *, whole: bool = False
) -> None:
    if not (isinstance(value, Integral if whole else Real) and least <= float(value) <= most):
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} from {least:g} to {most:g}, not {value!r}")


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a library of one of the extras, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs the extra {extra!r} ({error}); "
            f'in a clone of cdmcf, run pip install ".[{extra}]"'
        ) from error


def require_matplotlib() -> None:
    require("matplotlib", "plot", "a plot or a report")


def find_names(wanted: Iterable[object], names: Sequence[str], kind: str) -> list[int]:
    """The place of each of `wanted` among `names`."""
    places = {name: place for place, name in enumerate(names)}
    asked = list(dict.fromkeys(map(str, [wanted] if isinstance(wanted, str) else wanted)))
    for name in asked:
        if name not in places:
            raise ValueError(f"no {kind} is named {name!r}{suggest(name, names)}")
    return [places[name] for name in asked]


def suggest(name: str, known: Iterable[str]) -> str:
    """` (did you mean 'x'?)`, or nothing if no known name is near."""
    by_folded = {other.casefold(): other for other in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" (did you mean {by_folded[near[0]]!r}?)" if near else ""


def some_of(names: Sequence[str], known: Collection[str] = (), shown: int = 5) -> str:
    """The first few names, each with the nearest of `known`."""
    listed = ", ".join(repr(name) + suggest(name, known) for name in names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown} more"


def report_unmatched(labelled: Sequence[str], scored: Sequence[str]) -> None:
    """Warn of concepts that only one side has. To have none in common is the caller's error."""
    shared = set(labelled) & set(scored)
    unscored, unlabelled = ([n for n in names if n not in shared] for names in (labelled, scored))
    problems = [f"no scores for the labelled {some_of(unscored, unlabelled)}"] if unscored else []
    problems += [f"no labels for the scored {some_of(unlabelled)}"] if unlabelled else []
    if shared and problems:
        warn("; ".join(problems))


@contextmanager
def blaming(*inputs: list[str] | None) -> Iterator[None]:
    """Name the files in an error about the tables that were read from them."""
    try:
        yield
    except ValueError as error:
        names = [paths[0] + ", ..." * (len(paths) > 1) for paths in inputs if paths]
        raise ValueError(f"{' and '.join(names)}: {error}" if names else error) from None


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings in place of giving them, so that a worker can return them."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


def warn(message: str) -> None:
    if (held := _held.get(None)) is not None:
        held.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("cdmcf."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
