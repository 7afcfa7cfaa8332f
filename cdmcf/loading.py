"""Opens saved models."""

from pathlib import Path
from typing import Any

from cdmcf._estimator import Estimator
from cdmcf._model import DAMAGED, Model
from cdmcf._output import PathLike
from cdmcf.fusion import CDMCF, MCF

ESTIMATORS: dict[str, type[Estimator]] = {"MCF": MCF, "CDMCF": CDMCF}


def load(path: PathLike) -> Any:
    """The fitted estimator that `save` wrote. The file is only data: loading runs no code."""
    try:
        return _restore(Model(Path(path).read_bytes()))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _restore(model: Model) -> Estimator:
    # A model that a C program built has no notes.
    options = (
        {"scale": model.scale} if model.notes else {"scale": model.scale, "combine": model.method}
    )
    try:
        estimator = ESTIMATORS[model.notes.get("estimator", "MCF")]()
        for name, value in (model.notes.get("options", {}) | options).items():
            estimator.set_params(**{name: tuple(value) if isinstance(value, list) else value})
        estimator._check_options()
    except (KeyError, TypeError, ValueError):
        raise ValueError(DAMAGED) from None
    estimator._fitted = model
    return estimator
