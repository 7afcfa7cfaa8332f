"""The decoder's section of a model file, and the records of csrc/src/binding.h, as arrays."""

from dataclasses import dataclass

import numpy as np

from cdmcf._core import native
from cdmcf._core.arrays import Matrix
from cdmcf._core.model_file import Model, Section

SETTINGS = np.dtype(
    {
        "names": [
            "lag",
            "tiles",
            "reads_refined",
            "least_peak",
            "least_contrast",
            "greed",
            "crispness",
            "relative_bar",
            "power",
            "bonus",
        ],
        "formats": ["<f8"] * 10,
    }
)
RULE = np.dtype(
    [
        *((name, "<f8") for name in ("cut", "cut_step", "penalty", "leaving")),
        *((name, "<f8") for name in ("least_score", "least_confidence", "log_length", "spread")),
        ("weights", "<f8", 1 + native.EVENT_FEATURES),  # the bias comes first
    ]
)
EVENT = np.dtype([("first", "i8"), ("last", "i8"), ("column", "i4"), ("confidence", "f4")])
CANDIDATE = np.dtype(
    [
        *(("previous", "i8"), ("confidence", "f8"), ("gain", "f8")),
        *(
            ("first", "i4"),
            ("last", "i4"),
            ("column", "i4"),
            ("votes", "i2"),
            ("firmness", "i1"),
            ("chosen", "i1"),
        ),
    ]
)
NEVER = 2.0  # a cut that no probability reaches


@dataclass(frozen=True)
class Decoder:
    """A section that can be changed in place."""

    numbers: Matrix

    @classmethod
    def blank(cls, width: int) -> Decoder:
        return cls(np.zeros((SETTINGS.itemsize + width * RULE.itemsize) // 8))

    @classmethod
    def of(cls, model: Model) -> Decoder:
        return cls(model.numbers(Section.DECODER).copy())

    @property
    def settings(self) -> Matrix:
        return self.numbers[: SETTINGS.itemsize // 8].view(SETTINGS)[0]

    @property
    def rules(self) -> Matrix:
        return self.numbers[SETTINGS.itemsize // 8 :].view(RULE)

    def cut_plainly(self, which: Matrix, cuts: Matrix) -> None:
        """Make events of some concepts the runs that reach `cuts`, ranked by their mean logit."""
        rules = self.rules
        rules["cut"][which] = cuts[which].clip(0, NEVER)
        for name in ("cut_step", "penalty", "least_confidence", "weights"):
            rules[name][which] = 0
        rules["weights"][which, 1 + native.FEATURE_LOGIT] = 1

    def put_in(self, model: Model) -> Model:
        return model.with_section(Section.DECODER, self.numbers.tobytes())
