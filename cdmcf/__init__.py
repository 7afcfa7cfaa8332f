"""More accurate scores from a video or audio tagger, with no retraining."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cdmcf import metrics as metrics
    from cdmcf import plot as plot
    from cdmcf import retrieval as retrieval
    from cdmcf import search as search
    from cdmcf import simulate as simulate
    from cdmcf import study as study
    from cdmcf._core.linking import get_include as get_include
    from cdmcf._core.linking import get_library_dir as get_library_dir
    from cdmcf._core.parallel import instruction_set as instruction_set
    from cdmcf.archive import decode_archive as decode_archive
    from cdmcf.archive import refine_archive as refine_archive
    from cdmcf.events.finding import find_events as find_events
    from cdmcf.io import read_events as read_events
    from cdmcf.io import read_labels as read_labels
    from cdmcf.io import read_pair as read_pair
    from cdmcf.io import read_qrels as read_qrels
    from cdmcf.io import read_run as read_run
    from cdmcf.io import read_scores as read_scores
    from cdmcf.io import write_events as write_events
    from cdmcf.io import write_scores as write_scores
    from cdmcf.io import write_table as write_table
    from cdmcf.models.explanation import explain as explain
    from cdmcf.models.fusion.estimators import CDMCF as CDMCF
    from cdmcf.models.fusion.estimators import MCF as MCF
    from cdmcf.models.fusion.pseudo import pseudo_labels as pseudo_labels
    from cdmcf.models.fusion.relations import Relations as Relations
    from cdmcf.models.fusion.relations import mine_context as mine_context
    from cdmcf.models.fusion.relations import mine_temporal as mine_temporal
    from cdmcf.models.loading import load as load
    from cdmcf.models.refiner import Refiner as Refiner
    from cdmcf.models.refiner import refine as refine
    from cdmcf.models.scikit import NotFittedError as NotFittedError
    from cdmcf.models.stream import Stream as Stream
    from cdmcf.plot.report import write_report as write_report
    from cdmcf.search import Index as Index

# Saved pickles name a model's classes by the modules that held them in format 1.
for _module in ("_model", "fusion", "refiner", "relations"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]

# Each name is imported on first use, so that the command line starts quickly.
_MODULES = [
    "metrics",
    "retrieval",
    "plot",
    "search",
    "simulate",
    "study",
]
_HOMES = {
    "CDMCF": "models.fusion.estimators",
    "Index": "search",
    "MCF": "models.fusion.estimators",
    "NotFittedError": "models.scikit",
    "Refiner": "models.refiner",
    "Relations": "models.fusion.relations",
    "Stream": "models.stream",
    "explain": "models.explanation",
    "find_events": "events.finding",
    "get_include": "_core.linking",
    "get_library_dir": "_core.linking",
    "instruction_set": "_core.parallel",
    "load": "models.loading",
    "mine_context": "models.fusion.relations",
    "mine_temporal": "models.fusion.relations",
    "pseudo_labels": "models.fusion.pseudo",
    "refine": "models.refiner",
    "decode_archive": "archive",
    "refine_archive": "archive",
    "read_events": "io",
    "read_labels": "io",
    "read_pair": "io",
    "read_qrels": "io",
    "read_run": "io",
    "read_scores": "io",
    "write_events": "io",
    "write_report": "plot.report",
    "write_scores": "io",
    "write_table": "io",
}
__all__ = [*_MODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"cdmcf.{name}")
    if name == "__version__":
        return import_module("cdmcf._core.native").version()
    if name == "Model":  # for those pickles
        return import_module("cdmcf._core.model_file").Model
    if name not in _HOMES:
        raise AttributeError(f"module 'cdmcf' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"cdmcf.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
