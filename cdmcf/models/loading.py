"""Opens saved models."""

import sys
from pathlib import Path

from cdmcf._core.errors import check_number
from cdmcf._core.model_file import DAMAGED, Model
from cdmcf._core.paths import PathLike
from cdmcf.models.fusion.estimators import CDMCF, MCF
from cdmcf.models.refiner import Refiner

ESTIMATORS: dict[str, type[Refiner | MCF]] = {"Refiner": Refiner, "MCF": MCF, "CDMCF": CDMCF}


def load(path: PathLike) -> Refiner | MCF:
    """Open a model that `save` wrote. The file is only data: loading runs no code.

    Parameters
    ----------
    path : str or os.PathLike

    Returns
    -------
    Refiner, MCF or CDMCF
        The fitted estimator, with the options that it was fitted with, except `n_jobs`.

    Examples
    --------
    >>> import cdmcf
    >>> cdmcf.Refiner(scale="logit").fit().save("model.cdmcf")
    >>> cdmcf.load("model.cdmcf")
    Refiner(scale='logit')
    """
    try:
        return _restore(Model(Path(path).read_bytes()))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _restore(model: Model) -> Refiner | MCF:
    """C has checked all that it reads. The notes and the names are for Python to check."""
    # Notes are optional, and a model that a C program built has none.
    refines = model.method in ("stack", "smoother", "refiner")
    implied = {"scale": model.scale} | ({} if refines else {"combine": model.method})
    options = model.notes.get("options", implied)
    try:
        estimator = ESTIMATORS[model.notes.get("estimator", "Refiner" if refines else "MCF")]()
        for name, value in {**options}.items():
            estimator.set_params(**{name: tuple(value) if isinstance(value, list) else value})
        estimator._check_options()
        model.noted("thresholds", model.width)
        if (step_seconds := model.notes.get("step_seconds")) is not None:
            check_number("step_seconds", step_seconds, sys.float_info.min, sys.float_info.max)
    except KeyError, TypeError, ValueError:
        raise ValueError(DAMAGED) from None
    repeats = model.names is not None and len(set(model.names)) < model.width
    mistaken = isinstance(estimator, Refiner) != refines
    if repeats or mistaken or estimator.scale != model.scale or estimator.n_jobs is not None:
        raise ValueError(DAMAGED)
    estimator._fitted = model
    return estimator
