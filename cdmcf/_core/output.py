"""Files and folders that are written whole or not at all."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cdmcf._core.locking import companion, locked
from cdmcf._core.paths import PathLike

DRAFT = ".cdmcf-draft"


def check_parent(target: Path) -> None:
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {target}: make the folder {target.parent} first")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{target} is a folder; name a file to write")
    if target.exists() and not target.is_file():
        yield target  # a pipe or a device must stay what it is
        return
    check_parent(target)
    target = target.resolve()
    draft = target.with_name(f".cdmcf-{secrets.token_hex(6)}.tmp")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        _sync(draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def filling(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder, all of whose files move to the folder `path` if the block succeeds.

    A new folder appears in one step. In one that exists, other files stay.
    """
    check_parent(Path(path))
    target = Path(path).resolve()
    with locked(path):
        draft = companion(target, DRAFT)
        new, old = draft / "new", draft / "old"
        try:
            with suppress(FileNotFoundError):
                shutil.rmtree(draft)  # of a run that was killed
            new.mkdir(parents=True)
            yield new
            for file in new.iterdir():
                _sync(file)
            with uninterrupted():
                if target.exists():
                    _merge(new, target, old)
                else:
                    new.rename(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
        finally:
            with uninterrupted():
                shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Make Ctrl-C, and a request to terminate, wait for the end of a short block."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) is not None]
    caught: list[int] = []
    handlers = {n: signal.signal(n, lambda n, _: caught.append(n)) for n in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _merge(new: Path, folder: Path, old: Path) -> None:
    """Move the `new` files into `folder`. Those that they replace wait in `old`, to be put back."""
    names = sorted(os.listdir(new))
    for target in (folder / name for name in names):
        if target.is_symlink() or (target.exists() and not target.is_file()):
            kind = "a link" if target.is_symlink() else "not a file"
            raise ValueError(f"{target} is {kind}; remove it or write to another folder")
    old.mkdir()
    try:
        for name in names:
            if (folder / name).exists():
                shutil.copymode(folder / name, new / name)
                (folder / name).rename(old / name)
            (new / name).rename(folder / name)
    except BaseException:
        for name in names:
            if (old / name).exists():
                (old / name).replace(folder / name)
            elif not (new / name).exists():
                (folder / name).unlink()
        raise


def _sync(file: Path) -> None:
    with file.open("rb+") as written:
        os.fsync(written.fileno())
