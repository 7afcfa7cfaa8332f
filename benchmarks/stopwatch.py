"""How long a job takes. Both functions return the seconds, then the job's result."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def wall_time(job: Callable, repeats: int = 1) -> tuple[float, Any]:
    """The best of the runs, since other processes can only add to it."""
    return _timed(job, repeats, time.perf_counter, min)


def cpu_time(job: Callable, repeats: int = 1) -> tuple[float, Any]:
    """The median of the runs."""
    return _timed(job, repeats, time.process_time, statistics.median)


def _timed(job: Callable, repeats: int, clock: Callable, pick: Callable) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = job()
        seconds.append(clock() - start)
    return pick(seconds), result
