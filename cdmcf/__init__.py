"""More accurate scores from a video or audio tagger, with no retraining."""

import sys

lazy from cdmcf import metrics, plot, retrieval, search, simulate, study
lazy from cdmcf._core import native
lazy from cdmcf._core.linking import get_include, get_library_dir
lazy from cdmcf._core.model_file import Model as Model
lazy from cdmcf._core.parallel import instruction_set
lazy from cdmcf.archive import decode_archive, refine_archive
lazy from cdmcf.events.finding import find_events
lazy from cdmcf.io import (
    read_events,
    read_labels,
    read_pair,
    read_qrels,
    read_run,
    read_scores,
    write_events,
    write_scores,
    write_table,
)
lazy from cdmcf.models.explanation import explain
lazy from cdmcf.models.fusion.estimators import CDMCF, MCF
lazy from cdmcf.models.fusion.pseudo import pseudo_labels
lazy from cdmcf.models.fusion.relations import Relations, mine_context, mine_temporal
lazy from cdmcf.models.loading import load
lazy from cdmcf.models.refiner import Refiner, refine
lazy from cdmcf.models.scikit import NotFittedError
lazy from cdmcf.models.stream import Stream
lazy from cdmcf.plot.report import write_report
lazy from cdmcf.search import Index

__all__ = [
    "CDMCF",
    "MCF",
    "Index",
    "NotFittedError",
    "Refiner",
    "Relations",
    "Stream",
    "decode_archive",
    "explain",
    "find_events",
    "get_include",
    "get_library_dir",
    "instruction_set",
    "load",
    "metrics",
    "mine_context",
    "mine_temporal",
    "plot",
    "pseudo_labels",
    "read_events",
    "read_labels",
    "read_pair",
    "read_qrels",
    "read_run",
    "read_scores",
    "refine",
    "refine_archive",
    "retrieval",
    "search",
    "simulate",
    "study",
    "write_events",
    "write_report",
    "write_scores",
    "write_table",
]

# Saved pickles name `Model` and the estimators by the modules that held them in format 1.
for _module in ("_model", "fusion", "refiner", "relations"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return native.version()
    raise AttributeError(f"module 'cdmcf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
