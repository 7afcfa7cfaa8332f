"""The events before and after refining, and which of them are true, false or missed."""

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import held_warnings
from cdmcf.data.intervals import Intervals
from cdmcf.data.tables import Table
from cdmcf.events import find_events
from cdmcf.metrics.judging import Reference

OVERLAP = 0.5
MOST_BARS = 1000  # about one a pixel


def is_probability(table: Table) -> bool:
    least, most = (end.reduce(table.values, axis=None, initial=0) for end in (np.fmin, np.fmax))
    return bool(least >= 0 and most <= 1)


def _cut(table: Table) -> float:
    return 0.5 if is_probability(table) else 0


class Outcomes:
    def __init__(
        self, raw: Table, refined: Table, labels: Matrix | None, events: pd.DataFrame | None
    ) -> None:
        after = "decoded" if events is not None else f"the refined scores cut at {_cut(refined)}"
        self.origin = (
            f"Those before are the raw scores cut at {_cut(raw)}; those after are {after}."
        )
        listed = {
            "before": find_events(raw, _cut(raw)),
            "after": find_events(refined, _cut(refined)) if events is None else events,
        }
        values = np.zeros(refined.values.shape, np.int8) if labels is None else labels
        reference = Reference.of(refined.with_values(values))
        self.concepts = reference.concepts
        self.kinds: dict[str, dict[str, Intervals]] = {}
        for when, table in listed.items():
            with held_warnings():  # of what the two tables of scores do not share
                found = reference.judged(table)
            if labels is None:
                self.kinds[when] = {"event": found}
                continue
            partners = reference.matched(found, "overlap", OVERLAP)
            missed = ~np.isin(np.arange(len(reference.events.video)), partners)
            self.kinds[when] = {
                "true event": found.take(partners >= 0),
                "false event": found.take(partners < 0),
                "missed event": reference.events.take(missed),
            }

    def counts(self, when: str) -> pd.DataFrame:
        true, false, missed = (
            np.bincount(events.concept, minlength=len(self.concepts))
            for events in self.kinds[when].values()
        )
        f1 = 2 * true / np.where(true + missed > 0, 2 * true + false + missed, np.nan)
        return pd.DataFrame(
            {"True": true, "False": false, "Missed": missed, "F1": f1}, self.concepts
        )

    def of_track(self, video: int, concept: int) -> dict[str, dict[str, Matrix]]:
        """The start and length of each event. Where there are very many, near ones are joined."""

        def bars(events: Intervals) -> Matrix:
            events = events.take((events.video == video) & (events.concept == concept))
            if len(events.start) > MOST_BARS:
                events = events.merged((events.end[-1] - events.start[0]) / MOST_BARS)
            return np.column_stack((events.start, events.lengths))

        return {
            when: {kind: bars(events) for kind, events in kinds.items()}
            for when, kinds in self.kinds.items()
        }
