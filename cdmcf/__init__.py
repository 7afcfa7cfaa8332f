"""More accurate scores from a video or audio tagger, with no retraining."""

from importlib import import_module
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cdmcf import metrics as metrics
    from cdmcf import plot as plot
    from cdmcf import retrieval as retrieval
    from cdmcf import search as search
    from cdmcf import simulate as simulate
    from cdmcf import study as study
    from cdmcf._estimator import NotFittedError as NotFittedError
    from cdmcf._parallel import instruction_set as instruction_set
    from cdmcf.archive import refine_archive as refine_archive
    from cdmcf.events import find_events as find_events
    from cdmcf.explanation import explain as explain
    from cdmcf.files import read_labels as read_labels
    from cdmcf.files import read_pair as read_pair
    from cdmcf.files import read_qrels as read_qrels
    from cdmcf.files import read_run as read_run
    from cdmcf.files import read_scores as read_scores
    from cdmcf.files import write_events as write_events
    from cdmcf.files import write_scores as write_scores
    from cdmcf.files import write_table as write_table
    from cdmcf.fusion import CDMCF as CDMCF
    from cdmcf.fusion import MCF as MCF
    from cdmcf.linking import get_include as get_include
    from cdmcf.linking import get_library_dir as get_library_dir
    from cdmcf.loading import load as load
    from cdmcf.pseudo import pseudo_labels as pseudo_labels
    from cdmcf.refiner import Refiner as Refiner
    from cdmcf.refiner import refine as refine
    from cdmcf.relations import Relations as Relations
    from cdmcf.relations import mine_context as mine_context
    from cdmcf.relations import mine_temporal as mine_temporal
    from cdmcf.report import write_report as write_report
    from cdmcf.search import Index as Index

# Python started in a clone finds this source folder first. It borrows the installed extension.
if PathFinder.find_spec("cdmcf._core", __path__) is None:
    __path__ = import_module("pkgutil").extend_path(__path__, __name__)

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
    "CDMCF": "fusion",
    "Index": "search",
    "MCF": "fusion",
    "NotFittedError": "_estimator",
    "Refiner": "refiner",
    "Relations": "relations",
    "explain": "explanation",
    "find_events": "events",
    "get_include": "linking",
    "get_library_dir": "linking",
    "instruction_set": "_parallel",
    "load": "loading",
    "mine_context": "relations",
    "mine_temporal": "relations",
    "pseudo_labels": "pseudo",
    "refine": "refiner",
    "refine_archive": "archive",
    "read_labels": "files",
    "read_pair": "files",
    "read_qrels": "files",
    "read_run": "files",
    "read_scores": "files",
    "write_events": "files",
    "write_report": "report",
    "write_scores": "files",
    "write_table": "files",
}
__all__ = [*_MODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"cdmcf.{name}")
    if name == "__version__":
        return import_module("cdmcf._core").version()
    if name not in _HOMES:
        raise AttributeError(f"module 'cdmcf' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"cdmcf.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
