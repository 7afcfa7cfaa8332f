"""The Dask cluster that the commands for archives may use."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
lazy from concurrent.futures import Executor

from cdmcf._core.errors import require, warn

CONNECT_SECONDS = 10


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see the same files"
    )


@contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    dask = require("distributed", "dask", "--scheduler")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise OSError(f"no Dask scheduler answers at {address}; check the address") from None
    with client:
        if not client.nthreads():
            warn(f"{address} has no workers yet; waiting for one")
        try:
            yield client.get_executor()
        except dask.KilledWorker:
            raise OSError(
                "several workers died on one task; give them more memory, and run this again"
            ) from None
