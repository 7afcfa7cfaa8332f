"""`transform` on the caller's executor."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cdmcf


class Counting(ThreadPoolExecutor):
    tasks = 0

    def submit(self, *arguments):
        self.tasks += 1
        return super().submit(*arguments)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("method", ["Refiner", "MCF", "CDMCF"])
def test_an_executor_changes_no_result(world, processes, method):
    model = getattr(cdmcf, method)().fit(None, world.labels, groups=world.groups)
    scores = np.tile(world.scores, (40, 1))
    groups = np.minimum(np.arange(len(scores)) // 90, 600)  # the last video has chunks
    expected = model.transform(scores, groups=groups)
    with Counting(2) as threads:
        for executor in (threads, processes):
            assert_array_equal(model.transform(scores, groups=groups, executor=executor), expected)
    assert threads.tasks > 1


def test_workers_report_what_did_not_converge(world, processes):
    model = cdmcf.MCF(max_iter=1).fit(None, world.labels, groups=world.groups)
    with pytest.warns(UserWarning, match="30 of 30 videos or stretches did not converge"):
        model.transform(world.scores, groups=world.groups, executor=processes)


def test_what_is_no_executor_is_refused(world):
    with pytest.raises(ValueError, match=r"client.get_executor\(\)"):
        cdmcf.Refiner().fit().transform(world.scores, groups=world.groups, executor=2)
