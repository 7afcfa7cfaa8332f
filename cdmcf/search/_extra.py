"""The libraries of the extra `video`, imported when they are first needed."""

from importlib import import_module
from typing import Any


def require(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"indexing videos needs the extra 'video' ({error}); "
            'in a clone of cdmcf, run pip install ".[video]"'
        ) from error
