"""Matplotlib plots of gains, timelines and relations.

Each draws on `ax` and returns it. In its place, an empty figure, or by default a new one from
pyplot, is sized to fit.
"""

from cdmcf.plot.figures import gains, relations, timelines

__all__ = ["gains", "relations", "timelines"]
