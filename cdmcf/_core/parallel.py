"""Runs calls into C on threads, with a progress bar and a quick answer to Ctrl-C."""

import os
import sys
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, ThreadPoolExecutor, wait
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from tqdm import tqdm

from cdmcf._core import native
from cdmcf._core.chunks import chunk_starts

# In the order of their numbers in cdmcf.h.
INSTRUCTION_SETS = ("best", "portable", "avx2", "avx512", "neon")

SMALL_JOB_CELLS = 1 << 15  # takes less time than Ctrl-C may, and too little to share
SPAN_CELLS = 1 << 17
LARGE_SPAN_CELLS = 1 << 23
SPANS_PER_THREAD = 15
MOST_SPANS = 512
POLL_SECONDS = 0.1
POLLS_BEFORE_PROGRESS = 10


def chosen_isa() -> int:
    name = os.environ.get("CDMCF_ISA") or "best"
    isa = native.resolve_isa(INSTRUCTION_SETS.index(name)) if name in INSTRUCTION_SETS else -1
    if isa < 0:
        usable = [s for k, s in enumerate(INSTRUCTION_SETS) if native.resolve_isa(k) >= 0]
        raise ValueError(f"CDMCF_ISA is {name!r}, but this CPU has only {', '.join(usable)}")
    return isa


def instruction_set() -> str:
    """Name the instruction set that the kernels use.

    It is the CPU's widest, unless the environment variable ``CDMCF_ISA`` names another.

    Returns
    -------
    {"portable", "avx2", "avx512", "neon"}
        The instruction set.

    Examples
    --------
    >>> import cdmcf
    >>> cdmcf.instruction_set() in ("portable", "avx2", "avx512", "neon")
    True
    """
    return INSTRUCTION_SETS[chosen_isa()]


def count_threads(n_jobs: int | None) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of threads, or None for all, not {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, usable + 1 + (n_jobs or -1))


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Ranges of `size` items that cover `count`."""
    return [(first, min(first + size, count)) for first in range(0, count, size)]


class Span(NamedTuple):
    """Some rows of a table, and the videos that they lie in."""

    rows: slice
    videos: slice
    starts: NDArray[np.int64]


def span_of(starts: NDArray[np.int64], first: int, last: int) -> Span:
    low, high = int(starts.searchsorted(first, "right")) - 1, int(starts.searchsorted(last))
    return Span(slice(first, last), slice(low, high), starts[low : high + 1])


def count_large_spans(cells: int, n_jobs: int | None) -> int:
    """For work that needs fresh memory for each span: enough to share out and to show progress."""
    others = count_threads(n_jobs) - 1
    return min(MOST_SPANS, 1 + SPANS_PER_THREAD * others + cells // LARGE_SPAN_CELLS)


def table_spans(
    starts: NDArray[np.int64], width: int, *, chunks: bool = True, most: int = MOST_SPANS
) -> list[Span]:
    """Spans with about as many steps each, made of whole chunks or else of whole videos."""
    n_steps = int(starts[-1])
    n_spans = min(most, n_steps * width // SPAN_CELLS)
    if n_spans <= 1:
        return [Span(slice(0, n_steps), slice(0, len(starts) - 1), starts)]
    allowed = chunk_starts(starts) if chunks else starts
    cuts = np.unique(allowed[allowed.searchsorted(np.linspace(0, n_steps, n_spans + 1))])
    return [span_of(starts, first, last) for first, last in pairwise(cuts.tolist())]


def run_parts[Piece, Result](
    job: Callable[[Piece, native.Run], Result],
    parts: Sequence[Piece],
    *,
    cells: int,
    n_jobs: int | None,
    title: str,
) -> list[Result]:
    """`job` on each part, in order. `cells` is the size of the whole job."""
    run, n_threads = native.Run(chosen_isa()), count_threads(n_jobs)
    if cells < SMALL_JOB_CELLS:
        return [job(part, run) for part in parts]
    # A pool that outlived the call would be dead in a forked child. Even one thread gets a pool,
    # because only a main thread that is not inside C can answer Ctrl-C.
    pool = ThreadPoolExecutor(n_threads)
    try:
        futures = [pool.submit(job, part, run) for part in parts]
        _watch(futures, title)
        return [future.result() for future in futures]
    finally:
        run.cancel()
        pool.shutdown(cancel_futures=True)


def run_one[Result](job: Callable[[native.Run], Result], *, cells: int, title: str) -> Result:
    """One call into C that cannot be shared out, but that Ctrl-C can stop."""
    return run_parts(lambda _, run: job(run), [None], cells=cells, n_jobs=1, title=title)[0]


def run_tasks[Result](
    job: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    executor: Executor | None,
    title: str,
) -> Iterator[Result]:
    """`job` on the arguments of each task, in order: on the caller's executor, or else here."""
    if executor is not None and not isinstance(executor, Executor):
        raise ValueError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "for Dask, pass client.get_executor()"
        )
    futures: deque[Future[Result]] = deque()
    try:
        if executor is not None:
            call = uuid.uuid4().hex
            futures.extend(executor.submit(_afresh, call, job, *task) for task in tasks)
        for task in counted_off(tasks, title):
            yield job(*task) if executor is None else futures[0].result()
            if futures:
                futures.popleft()
    finally:
        for future in futures:
            future.cancel()


def _afresh[Result](call: str, job: Callable[..., Result], *arguments: Any) -> Result:
    """Dask answers a task that it has seen from its cache, failures too. `call` makes each new."""
    return job(*arguments)


def counted_off[Piece](items: Sequence[Piece], title: str) -> Iterator[Piece]:
    """The items, with a progress bar on a terminal if they take long."""
    if len(items) < 2 or not (sys.stderr and sys.stderr.isatty()):
        return iter(items)
    return iter(tqdm(items, title, leave=False, delay=POLL_SECONDS * POLLS_BEFORE_PROGRESS))


def _watch(futures: list[Future[Any]], title: str) -> None:
    bar, polls, pending = None, 0, set(futures)
    try:
        while pending:
            done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            polls += 1
            finished = len(futures) - len(pending)
            if bar is not None:
                bar.update(finished - bar.n)
            elif polls == POLLS_BEFORE_PROGRESS and sys.stderr and sys.stderr.isatty():
                bar = tqdm(
                    desc=title, total=len(futures), initial=finished, leave=False, miniters=0
                )
    finally:
        if bar is not None:
            bar.close()
