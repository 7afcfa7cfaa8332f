"""Folders that appear whole or not at all, and the lock on an output."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cdmcf._core.locking import locked
from cdmcf._core.output import filling

NAMES = [f"{k}.txt" for k in range(6)]
WRITE_AND_WAIT = """
import sys
from cdmcf._core.output import filling
with filling("out") as draft:
    (draft / "half.txt").write_text("new")
    print(flush=True)
    sys.stdin.read()
"""


def write(folder="out"):
    with filling(folder) as draft:
        for name in NAMES:
            (draft / name).write_text("new")


def everything():
    return {p.as_posix(): p.is_file() and p.read_text() for p in Path().rglob("*")}


@pytest.fixture(params=["new", "empty", "used"])
def before(request):
    if request.param != "new":
        os.mkdir("out")
    for name in ["1.txt", "4.txt", "notes"] if request.param == "used" else []:
        Path("out", name).write_text("old")
    return everything()


def whole(before):
    return before | {"out": False} | {f"out/{name}": "new" for name in NAMES}


def at_rename(monkeypatch, count, action):
    calls, rename = iter(range(100)), Path.rename

    def renaming(path, target):
        moved = rename(path, target)
        if next(calls) == count:
            action()
        return moved

    monkeypatch.setattr(Path, "rename", renaming)


def test_nothing_shows_until_all_is_written(before):
    with filling("out") as draft:
        (draft / "0.txt").write_text("new")
        assert {name for name in everything() if ".cdmcf" not in name} == set(before)
    write()
    assert everything() == whole(before)


@pytest.mark.parametrize("count", range(8))
def test_a_failure_at_any_move_leaves_all_or_nothing(before, monkeypatch, count):
    def fail():
        raise PermissionError(13, "Permission denied")

    at_rename(monkeypatch, count, fail)
    try:
        write()
    except PermissionError:
        assert everything() == (before or whole(before))
    else:
        assert everything() == whole(before)


def test_ctrl_c_waits_for_the_last_move(before, monkeypatch, request):
    # A job that a script starts in the background ignores Ctrl-C.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    at_rename(monkeypatch, 0, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write()
    assert everything() == whole(before)


def test_another_process_is_kept_out_until_it_is_killed(before):
    command = [sys.executable, "-P", "-c", WRITE_AND_WAIT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(OSError, match="another run is writing"):
            write()
        other.kill()
    assert not Path("out/half.txt").exists()
    write()
    assert everything() == whole(before)


def test_a_folder_in_the_place_of_a_file_is_kept():
    os.makedirs("out/3.txt/inner")
    before = everything()
    with pytest.raises(ValueError, match=r"3\.txt is not a file"):
        write()
    assert everything() == before


@pytest.mark.skipif(sys.platform == "win32", reason="paths are short there")
def test_long_names_that_begin_alike_have_their_own_locks():
    with locked("x" * 250 + "a"), locked("x" * 250 + "b"):
        assert len(os.listdir()) == 2
    assert not os.listdir()
