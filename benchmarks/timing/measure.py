"""What one job costs, found in a child process."""

import ctypes
import multiprocessing
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

ENOUGH_SECONDS, LONG_SECONDS = 0.15, 1  # all but long jobs are repeated, and the best time counts


class Cost(NamedTuple):
    seconds: float  # of CPU time
    megabytes: float  # at the peak, above the inputs; for a command, the whole process
    deaf: float | None  # the most CPU seconds in which a function could not have answered Ctrl-C


def measure(job):
    """`job` is a function, or a command as a list."""
    if isinstance(job, list):
        return _run(job)
    # Memory that was freed but kept would hide some of the child's.
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(_call(job)))
    child.start()
    sender.close()
    cost = receiver.recv()
    child.join()
    return cost


def _peak_megabytes(process="self"):
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def _call(job):
    ticks, times, before = [time.process_time()], [], _peak_megabytes()
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(time.process_time()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    while sum(times) < (ENOUGH_SECONDS if len(times) > 1 else LONG_SECONDS):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
        if len(times) == 1:
            megabytes = _peak_megabytes() - before
    signal.setitimer(signal.ITIMER_REAL, 0)
    ticks.append(time.process_time())
    return Cost(min(times), megabytes, max(map(float.__sub__, ticks[1:], ticks[:-1], strict=True)))


def _run(command):
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # The peak that wait4 gives would count this process's memory too.
    megabytes = 0
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        megabytes = _peak_megabytes(child.pid) or megabytes
        time.sleep(0.005)
    _, child.returncode, usage = ended
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, megabytes, None)
