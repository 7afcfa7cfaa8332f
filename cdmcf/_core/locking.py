"""Keeps two runs from writing one output. The system frees the lock of a run that is killed."""

import errno
import os
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cdmcf._core.errors import warn
from cdmcf._core.paths import PathLike

LOCK = ".cdmcf-lock"
_TAKEN = (errno.EAGAIN, errno.EACCES)

_held: dict[tuple[int, Path], int] = {}  # descriptors, by thread and output


def companion(output: Path, ending: str) -> Path:
    """A hidden path that goes with an output: inside it if it is a folder, or else beside it."""
    if output.is_dir():
        return output / ending
    # Within any system's limit on a name, and still different for long names that begin alike.
    name = os.fsencode(output.name)
    stem = output.name if len(name) <= 200 else f"{output.name[:40]}-{zlib.crc32(name):08x}"
    return output.with_name(f".{stem}{ending}")


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Be the only writer of a file or folder, or else raise OSError. A thread may nest this."""
    output = Path(path).resolve()
    key, file = (threading.get_ident(), output), companion(output, LOCK)
    if key in _held:
        yield
        return
    try:
        _held[key] = _acquire(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    try:
        yield
    finally:
        _release(file, _held.pop(key))


def _acquire(file: Path) -> int:
    while True:
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
        try:
            _lock(descriptor)
        except OSError as error:
            if error.errno in _TAKEN:
                os.close(descriptor)
                cure = "another run is writing this; wait for it to end, or write somewhere else"
                raise OSError(errno.EBUSY, cure) from None
            warn(f"{file.parent} has no locks ({error.strerror}); start only one run to an output")
        # The run before may have removed the file since it was opened.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), file.stat()):
                return descriptor
        os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(file: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):  # the next run has it open
            file.unlink()

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(file: Path, descriptor: int) -> None:
        with suppress(OSError):  # another user's killed run may have left it
            file.unlink()
        os.close(descriptor)

    def _let_go() -> None:
        """A forked worker that outlives a killed run must not keep its lock."""
        while _held:
            os.close(_held.popitem()[1])

    os.register_at_fork(after_in_child=_let_go)
