"""A stream's events, on the times of the rows that it was given."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdmcf._core.model_file import Model
from cdmcf.models import decoder
from cdmcf.models.stream import RawEvent


class StepTime(NamedTuple):
    """A step that was missed has no row, and so these are of two rows: after it, and before."""

    next_start: float
    latest_start: float
    latest_end: float


class EventClock:
    """Times the events of one stream as `find_events` does."""

    def __init__(self, model: Model) -> None:
        self._tiles = decoder.is_tiling(model)
        self._starts: dict[int, float] = {}

    def timed(
        self, changes: list[RawEvent], times: Sequence[StepTime], first_step: int
    ) -> Iterator[tuple[int, float, float | None, float]]:
        """Each event's column, start, end and score. `times` are of the latest steps."""
        for column, first, last, score in changes:
            if last < 0:
                self._starts[column] = times[max(0, first - first_step)].next_start
                yield column, self._starts[column], None, score
                continue
            start, place = self._starts.pop(column), max(1, last - first_step)
            if times[place - 1].latest_start >= start:  # or else it has only missed steps
                is_followed = self._tiles and place < len(times)
                end = times[place].next_start if is_followed else times[place - 1].latest_end
                yield column, start, end, score
