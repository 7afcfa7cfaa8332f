"""The C library's binding, the model file, threads, errors and output files."""

from importlib.machinery import PathFinder

# Python started in a clone finds the source folder first. It borrows the installed extension.
if PathFinder.find_spec(f"{__name__}.native", __path__) is None:
    import sys
    from pathlib import Path

    __path__ = [*__path__, *(str(Path(folder, "cdmcf", "_core")) for folder in sys.path)]
