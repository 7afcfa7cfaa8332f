"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import cdmcf
from cdmcf.cli import main

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
FAIL_WHILE_THE_DISK_IS_FULL = """
import os
from cdmcf.archive import _refining

def save(table, path, save=_refining.save_part):
    if os.path.exists({!r}):
        raise OSError("the disk is full")
    save(table, path)

_refining.save_part = save
"""
DIE_IN_THE_THIRD_PART = """
import itertools, os
from cdmcf.archive import _refining
from cdmcf._core.output import replacing

def save(table, path, count=itertools.count(1), save=_refining.save_part):
    if next(count) == 3:
        with replacing(path) as draft:
            draft.write_text("half a part")
            os.kill(os.getpid(), 9)
    save(table, path)

_refining.save_part = save
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and the process of each worker by its name."""
    home = tmp_path_factory.mktemp("cluster")
    contact = home / "scheduler.json"
    with ExitStack() as stack:

        def start(role, *options):
            command = [sys.executable, "-m", "dask", role, *LOOPBACK, "--scheduler-file", contact]
            log = stack.enter_context((home / "log").open("a"))
            process = subprocess.Popen([*command, *options], cwd=home, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        alone = ["--no-nanny", "--nthreads", "1", "--local-directory", home]
        workers = {name: start("worker", *alone, "--name", name) for name in ("a", "b")}
        deadline = time.monotonic() + 60
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        client = distributed.Client(json.loads(contact.read_text())["address"])
        stack.enter_context(client).wait_for_workers(2, timeout=60)
        yield client, workers


@pytest.fixture
def command(cluster, large_world, monkeypatch):
    """Refines 35 batches, from files that cut videos in two, on the cluster or else here."""
    monkeypatch.setattr("cdmcf.archive._job.BATCH_CELLS", 20_000)
    os.mkdir("in")
    scores = large_world.frame(large_world.scores)
    for first in range(0, len(scores), 950):
        cdmcf.write_scores(scores.iloc[first : first + 950], f"in/{first:05}.parquet")

    def run(*options, serial=False):
        with monkeypatch.context() as patch:
            if not serial:  # the workers do all the reading and refining
                patch.setattr("cdmcf.archive._staging.each_part", None)
                patch.setattr("cdmcf.archive._job.load", None)
                options += ("--scheduler", cluster[0].scheduler.address)
            return main(["refine", "in", *options])

    return run


def test_transform_runs_on_the_workers(cluster, large_world):
    scores = large_world.frame(large_world.scores)
    model = cdmcf.MCF(weights="equal").fit(None, large_world.frame(large_world.labels))
    found = model.transform(scores, executor=cluster[0].get_executor())
    assert_frame_equal(found, model.transform(scores), check_exact=True)


@pytest.mark.parametrize("output", ["o.csv", "o.parquet/"])
def test_the_output_is_the_serial_run_s(command, output):
    assert command("-o", output) == command("-o", "serial.parquet", serial=True) == 0
    found, expected = cdmcf.read_scores(output), cdmcf.read_scores("serial.parquet")
    assert_frame_equal(found, expected, check_exact=True)


def test_a_worker_s_error_is_one_line(command, capsys):
    Path("in/z.csv").write_text("video,step,car\nz,0,0.5\nz,1,0.5,0.5\n")
    assert command("-o", "o.csv") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "z.csv, line 3" in line


def test_a_resumed_run_does_not_get_the_failure_from_dask_s_cache(cluster, command):
    client = cluster[0]
    client.run(exec, FAIL_WHILE_THE_DISK_IS_FULL.format(os.path.abspath("full")), {})
    Path("full").touch()
    with pytest.warns(UserWarning, match="resume"), pytest.raises(OSError, match="full") as failure:
        cdmcf.refine_archive("in", "o.csv", executor=client.get_executor())
    os.remove("full")
    cdmcf.refine_archive("in", "o.csv", executor=client.get_executor())
    del failure  # it kept the failed futures, as a notebook's last traceback does
    assert command("-o", "serial.csv", serial=True) == 0
    assert Path("o.csv").read_bytes() == Path("serial.csv").read_bytes()


def test_workers_need_a_named_output(command, capsys):
    assert command() == 1
    assert "-o OUT" in capsys.readouterr().err


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("cdmcf.cli.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert main(["refine", "in", "-o", str(tmp_path / "o.csv"), "--scheduler", address]) == 1
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err


def test_a_worker_that_is_killed_halfway_changes_nothing(cluster, command):
    """This comes last, as it leaves one worker."""
    client, workers = cluster
    client.run(exec, DIE_IN_THE_THIRD_PART, {}, workers=[next(iter(client.nthreads()))])
    assert command("-o", "o.csv") == command("-o", "serial.csv", serial=True) == 0
    assert sum(process.poll() is not None for process in workers.values()) == 1
    assert Path("o.csv").read_bytes() == Path("serial.csv").read_bytes()
    assert sorted(os.listdir()) == ["in", "o.csv", "serial.csv"]
