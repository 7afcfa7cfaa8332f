"""Threads beside forks, signals and terminals."""

import io
import signal
import subprocess
import sys
import time

import pytest
from conftest import posix_only

import cdmcf
from cdmcf._core import parallel

SET_UP = """
import os, numpy as np, cdmcf
labels, groups = cdmcf.simulate.concept_labels(40, 200, 40, random_state=0)
scores = np.random.default_rng(0).random(labels.shape)
model = cdmcf.MCF(weights="equal", n_jobs=2).fit(None, labels, groups=groups)
"""


@posix_only
def test_a_forked_child_refines_too():
    program = f"""{SET_UP}
expected = model.transform(scores, groups=groups)
if os.fork() == 0:
    os._exit(int((model.transform(scores, groups=groups) != expected).any()))
raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-P", "-c", program], timeout=120).returncode == 0


@posix_only
def test_ctrl_c_cancels_the_call_into_c():
    # The job repeats its call for ever, so only an error from the C code can end it.
    program = f"""{SET_UP}
import signal
from cdmcf._core import parallel
signal.signal(signal.SIGINT, signal.default_int_handler)
def job(starts, run):
    for turn in range(10**9):
        model._model.handle.apply(scores, starts, 0, np.empty(scores.shape), None, run)
        if turn == 0:
            print("started", flush=True)
try:
    parallel.run_parts(job, [np.array([0, len(scores)])], cells=scores.size, n_jobs=1, title="")
except KeyboardInterrupt:
    raise SystemExit(42)
"""
    with subprocess.Popen([sys.executable, "-P", "-c", program], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"started\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=120) == 42
        finally:
            child.kill()


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_shows_progress_only_in_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(parallel, "POLLS_BEFORE_PROGRESS", 1)
    parallel.run_parts(lambda *_: time.sleep(0.01), [1, 2], cells=10**9, n_jobs=1, title="mining")
    assert ("mining" in screen.getvalue()) == terminal


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("CDMCF_ISA", "mmx")
    with pytest.raises(ValueError, match="this CPU has only best, portable"):
        cdmcf.mine_context([[1]])
