"""What a fitted Refiner did, in words and in a table."""

from typing import Any

import numpy as np

from cdmcf._core.arrays import Matrix
from cdmcf._core.model_file import DAMAGED, Model
from cdmcf.models.refiner import format1
from cdmcf.models.refiner._fitting import TERMS
from cdmcf.models.refiner.weights import FEATURES, SPANS, Weights

VALIDATED = "validated on held-out videos"
NOT_VALIDATED = "not validated, which takes scores with labels"
UNFIT = "too little data to validate, or labels that do not fit the scores"
OUTCOMES = {
    "validated": VALIDATED,
    "calibrated": "no sure gain on held-out videos: only calibrated",
    "unchanged": "no sure gain on held-out videos: the classes keep their scores",
    "smoothed": "no sure gain from fitted weights on held-out videos: smoothed and calibrated",
    "unfit": f"{UNFIT}: weights not fitted",
    "only calibrated": f"{UNFIT}: only calibrated",  # format 1
    "selective": "only high scores have labels: those set the thresholds, but not the weights",
}
LEAST_SHARE = 0.1  # below it, the neighbours do little more than break ties


def status(model: Model) -> str:
    if model.adapts:
        return f"adapts to the scores that it is given; {NOT_VALIDATED}"
    if model.method != "refiner":
        return OUTCOMES[format1.outcome(model)] if model.method == "stack" else NOT_VALIDATED
    outcome = model.notes.get("outcome")
    if outcome is not None and (not isinstance(outcome, str) or outcome not in OUTCOMES):
        raise ValueError(DAMAGED)
    if outcome in ("validated", "calibrated", "unchanged", "smoothed"):
        return OUTCOMES[outcome]
    return (
        f"{OUTCOMES[outcome]}; {effect(model)}" if outcome else f"{effect(model)}; {NOT_VALIDATED}"
    )


def effect(model: Model) -> str:
    """What a model that was set without labelled scores does."""
    shares = _neighbours(Weights.of(model))
    share = float(np.median(shares[shares > 0])) if shares.any() else 0.0
    if share < LEAST_SHARE:
        return "changed almost nothing but ties, as the scores are brief or clean"
    return f"smoothed, with {share:.0%} of the weight on neighbouring steps"


def _neighbours(weights: Weights) -> Matrix:
    """Each concept's share of the weight on logits that lies on other steps."""
    rows = weights.concepts
    by_name = dict(zip(FEATURES, rows["weights"].clip(0), strict=True))
    means = np.array([by_name[f"logit over {s}"] + by_name[f"probability over {s}"] for s in SPANS])
    elsewhere = (means * 2 * rows["decays"] / (1 + rows["decays"])).sum(axis=0)
    elsewhere += by_name["markov"] * (1 - rows["onset"] - rows["offset"]).clip(0)
    return elsewhere / (by_name["logit"] + means.sum(axis=0) + by_name["markov"]).clip(1e-9)


def columns(model: Model) -> dict[str, Any]:
    """The columns of `summary()` that concern the scores."""
    found: dict[str, Any] = {}
    for name in ("ap_before", "ap_after"):
        noted = model.noted(name, model.width)
        found[name] = np.full(model.width, np.nan) if noted is None else noted
    words = status(model)
    unjudged = np.isnan(found["ap_after"]) & (not np.isnan(found["ap_after"]).all())
    found["status"] = np.where(unjudged, "too little data to validate: no positive label", words)
    if model.adapts:
        return found
    if model.method != "refiner":
        return found | format1.columns(model)
    if (noted := model.noted("weights", len(TERMS), model.width)) is not None:
        return found | dict(zip(TERMS, noted, strict=True))
    weights = Weights.of(model)
    return found | {
        "neighbours": _neighbours(weights),
        "crowding": -weights.concepts["weights"][FEATURES.index("crowding")],
        "other concepts": abs(weights.links).sum(axis=(0, 1)),
    }
