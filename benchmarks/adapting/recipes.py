"""What the coefficients are made of, and how they are trained."""

from typing import NamedTuple


class Recipe(NamedTuple):
    factors: dict[str, float]  # the terms that have a weight, with its sign and unit
    statistics: tuple[str, ...]  # that set the strength


# How far off the steps are that a term reads, which decides what the tilt does to it.
REACHES = {
    "logit over 1 step": -1,
    "probability over 1 step": -1,
    "probability over 16 steps": 1,
    "probability over the video": 1.3,
}
TILTED_BY = ("spread",)

# The statistics of each veto, with the slopes to start from.
VETOES = (
    {"dip": -2, "correlation": 0},  # scores that are already clean
    {
        "brief_peaks": 3,
        "drift": 2,
        "correlation": -2,
        "overlap": 0,
        "lowest": 0,
    },  # errors that outlast events
    {"noise": -3, "lowest": -1},  # scores that are already smooth
)

WITHOUT_LABELS = Recipe(
    {
        "logit over 1 step": 1,
        "logit over the video": -0.5,
        "probability over 1 step": 1,
        "probability over 4 steps": 1,
        "probability over 16 steps": 1,
        "probability over the video": 1,
        "share of the peak": 3,
        "crowding": -1,
        "score links": 1,
        "score slow links": 1,
        "score trend links": 1,
        "score course": 1,
    },
    ("noise", "lasting", "middle", "overlap", "lowest", "haste"),
)
WITH_LABELS = Recipe(
    WITHOUT_LABELS.factors
    | {
        "logit over a run": 1,
        "probability over a run": 1,
        "markov": 0.5,
        "label slow links": 1,
        "label trend links": 1,
        "label course": 1,
    },
    (*WITHOUT_LABELS.statistics, "run"),
)


class Schedule(NamedTuple):
    steps: int = 400
    batch: int = 192
    directions: int = 3
    noise: float = 0.25  # in the log of each weight
    rate: float = 0.12
    even: float = 3e-5  # holds the terms' weights to each other
    shrink: float = 5e-4  # and the slopes to zero
    veto_shrink: float = 1e-6
    harm: float = 1.2  # a table that loses counts this much more
    varied: float = 0.15  # the weight of such a table, where a real one has 1
    # Made-up detectors teach only the vetoes: the weights of what they gain, and of what they lose.
    simulated: tuple[float, float] = (0.02, 0.8)
    clean: tuple[float, float] = (0.0, 0.5)
