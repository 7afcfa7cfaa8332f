"""Where C programs find the library that this package carries (docs/c.md)."""

from pathlib import Path

from cdmcf._core import native


def get_include() -> str:
    """Find the C header that this package carries.

    Returns
    -------
    str
        The folder that holds ``cdmcf.h``, for a compiler's ``-I``.

    Examples
    --------
    >>> import cdmcf, os
    >>> os.listdir(cdmcf.get_include())
    ['cdmcf.h']
    """
    return str(Path(native.__file__).parents[1] / "include")


def get_library_dir() -> str:
    """Find the static C library that this package carries.

    Returns
    -------
    str
        The folder that holds ``libcdmcf.a``, or ``cdmcf.lib`` on Windows, for a linker's ``-L``.

    Examples
    --------
    >>> import cdmcf, os
    >>> os.path.isdir(cdmcf.get_library_dir())
    True
    """
    return str(Path(native.__file__).parents[1] / "lib")
