"""What each part of Refiner is worth, and how its tuned constants carry over to a new set.

python ablation.py FOLDER [--leave-one-out]
"""

import argparse
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from protocol import OURS, GainTable

from cdmcf.models.refiner import _adapting, _context, _evidence, _parts, _stacking, _validation

Change = AbstractContextManager[Any]

# Each is halved and doubled.
CONSTANTS = {
    "both": {
        _stacking: [
            "PENALTY",
            "PENALTY_A_RUN",
            "BALANCE",
            "ZERO_SHARE",
            "OWN_STIFFNESS",
            "STIFFNESS",
            "SOFTENING",
            "PIVOT",
        ],
        _context: ["SCORE_RIDGE", "ERROR_RIDGE", "DOUBT", "LINK_FLOOR"],
        _validation: ["LEAST_EVIDENCE"],
    },
    "nothing": {
        _adapting: [
            "BACKGROUND",
            "BANDWIDTH",
            "SMOOTHING",
            "CROWDING",
            "SCORE_CONTEXT",
            "DAMPING",
            "NARROWING",
            "POOLING",
        ],
        _evidence: ["FAINT", "LEAST_LASTING"],
    },
    "labels": {_adapting: ["BACKGROUND", "SMOOTHING", "CROWDING", "LABEL_CONTEXT", "DAMPING"]},
}


def without_cues(*words: str) -> Change:
    weigh = _stacking._weigh

    def blanked(cues: np.ndarray, *rest: Any) -> Any:
        cues[[any(word in name for word in words) for name in _stacking.CUES]] = 0
        return weigh(cues, *rest)

    return patch.object(_stacking, "_weigh", blanked)


def ablations() -> Iterator[tuple[str, str, Change]]:
    yield (
        "both",
        "means over 1, 4 and 16 steps",
        without_cues(
            *(
                f"{form} over {span}"
                for form in ("logit", "root", "probability")
                for span in _parts.SPANS[:3]
            )
        ),
    )
    yield "both", "means over the video", without_cues("over the video")
    yield "both", "share of the peak", without_cues("peak")
    yield "both", "links", without_cues("links")
    yield "both", "examples", without_cues("examples")
    yield (
        "both",
        "each concept's corrections",
        patch.multiple(_stacking, OWN_STIFFNESS=1e12, STIFFNESS=1e12),
    )
    yield "both", "softening", patch.object(_stacking, "SOFTENING", 1.0)
    yield "both", "the prior weights", patch.object(_stacking, "PRIOR", {"logit": 1})
    yield "both", "the balance of concepts", patch.object(_stacking, "BALANCE", 0.0)
    yield "both", "the held-out check", patch.object(_stacking, "supported_share", lambda *_: 1.0)
    yield "nothing", "lowering the background", patch.object(_adapting, "BACKGROUND", 14.0)
    yield "nothing", "neighbours", patch.object(_adapting, "SMOOTHING", 0.0)
    yield "nothing", "likeness of steps", patch.object(_adapting, "BANDWIDTH", 1e9)
    yield "nothing", "narrowing the likeness", patch.object(_adapting, "NARROWING", 1.0)
    yield "nothing", "crowding", patch.object(_adapting, "CROWDING", 0.0)
    yield "nothing", "links", patch.object(_adapting, "SCORE_CONTEXT", 0.0)
    yield "nothing", "backing off", patch.object(_adapting, "weigh_evidence", lambda *_: (1, 1, 1))


def leave_one_out(table: GainTable, given: str) -> None:
    """For each real set, take the one change of a constant that suits the others best."""
    trials = [table.add(OURS[given], given, "defaults")]
    for module, names in CONSTANTS[given].items():
        for name, factor in ((name, factor) for name in names for factor in (0.5, 2)):
            with patch.object(module, name, factor * getattr(module, name)):
                trials.append(table.add(OURS[given], given, f"{name} x {factor}"))
    gains = np.array(trials)[:, table.real]
    chosen = (gains.sum(axis=1, keepdims=True) - gains).argmax(axis=0)
    print(f"Given {given}, tuned without each set: {np.diag(gains[chosen]).mean():+.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--leave-one-out", action="store_true")
    args = parser.parse_args()
    table = GainTable(args.folder, "Given", "Change" if args.leave_one_out else "Without")
    if args.leave_one_out:
        for given in CONSTANTS:
            leave_one_out(table, given)
        return
    for given, part, change in ablations():
        with change:
            table.add(OURS[given], given, part)


if __name__ == "__main__":
    main()
