"""Names and figures as people read them, in a terminal, a plot or a page."""

import math
import re

# Line breaks, terminal controls, overrides of direction, and what XML forbids.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(name: object) -> str:
    """`name` on one line, with each control character spelled out as Python would."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(name))


def figure(value: float, spec: str = ".4f") -> str:
    """A number, or a dash if it is undefined."""
    return "-" if math.isnan(value) else format(value, spec)


def signed(value: float) -> str:
    return figure(value, "+z.4f")


def interval(low: float, high: float) -> str:
    return "-" if math.isnan(low) else f"{signed(low)} to {signed(high)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
