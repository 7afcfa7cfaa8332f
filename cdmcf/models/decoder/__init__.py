"""The decoder, which turns a model's scores into events (docs/decoder.md)."""

from cdmcf.models.decoder._decoding import decode, has_decoder, is_tiling
from cdmcf.models.decoder._profiles import is_own_output
from cdmcf.models.decoder._setting import from_labels, keep_decoder
from cdmcf.models.decoder._truth import Measure
from cdmcf.models.decoder._tuning import Goal, from_both, summary_columns

__all__ = [
    "Goal",
    "Measure",
    "decode",
    "from_both",
    "from_labels",
    "has_decoder",
    "is_own_output",
    "is_tiling",
    "keep_decoder",
    "summary_columns",
]
