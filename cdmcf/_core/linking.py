"""Where C programs find the library that this package carries (docs/c.md)."""

from pathlib import Path

from cdmcf._core import native


def get_include() -> str:
    """The folder that holds `cdmcf.h`."""
    return str(Path(native.__file__).parents[1] / "include")


def get_library_dir() -> str:
    """The folder that holds the static library: `libcdmcf.a`, or `cdmcf.lib` on Windows."""
    return str(Path(native.__file__).parents[1] / "lib")
