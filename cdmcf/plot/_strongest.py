"""The first split of each tree, which is the concept's most telling cue."""

import numpy as np
import pandas as pd

from cdmcf.data.columns import names_or_numbers
from cdmcf.models.fusion.relations import Condition, Relations


def strongest_cues(relations: Relations) -> pd.DataFrame:
    """Each concept's cue, its rate with and without that cue, and their correlation (phi).

    The strongest come first. Two concepts that are each other's cue are listed once.
    """
    nodes, bounds = relations.nodes, relations.bounds
    sizes = np.diff(bounds)
    names = names_or_numbers(relations.concepts, len(sizes))
    targets = np.flatnonzero(sizes > 1)
    roots = bounds[targets]
    root, cued = nodes[roots], nodes[roots + 1]
    steps = root["steps"].astype(np.float64)
    share, rate = cued["steps"] / steps, root["positives"] / steps
    with_cue = cued["positives"] / cued["steps"]
    without = (root["positives"] - cued["positives"]) / (steps - cued["steps"])
    phi = (with_cue - without) * np.sqrt(share * (1 - share) / (rate * (1 - rate)))
    first, second = np.minimum(targets, root["cue"]), np.maximum(targets, root["cue"])
    cues = root[["cue", "offset"]].tolist()
    table = pd.DataFrame(
        {
            "concept": [names[target] for target in targets],
            "cue": [Condition(names[cue], offset, True) for cue, offset in cues],
            "with_cue": with_cue,
            "without": without,
            "phi": phi,
            "steps": cued["steps"],
            "pair": first * len(sizes) + second,
        }
    )
    table = table.sort_values("phi", key=lambda x: -abs(x).round(12), kind="stable")
    return table.drop_duplicates("pair", ignore_index=True).drop(columns="pair")
