"""Tells lists of events from tables of steps, by the first rows of the first file."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from cdmcf._core.errors import held_warnings
from cdmcf._core.paths import Paths
from cdmcf.data.intervals import EVENT_COLUMNS
from cdmcf.data.joining import SAME_TIME
from cdmcf.data.timelines import STEADY_SHARE, STEP_TOLERANCE
from cdmcf.io.files import as_list, find_sources
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import Part
from cdmcf.io.sources import each_part

_CELLS_READ = 1 << 14


def lists_events(paths: Paths, content: Content, options: Options) -> bool:
    """Say whether files that were given as scores, or as labels, are for `read_events`.

    A pipe cannot be read twice, so it never is.
    """
    options = replace(options, job="events", durations=None)
    sources = find_sources(as_list(paths, content), options)
    if not all(source.path.is_file() for source in sources):
        return False
    found = False
    # What is wrong with a file is for the reader that is then chosen to say.
    with suppress(ValueError), held_warnings():
        for part in each_part(sources, "label", options, {}, _CELLS_READ):
            if part.kind != "durations":
                found = part.kind == "intervals" and (content == "label" or _are_no_steps(part))
                if len(part.rows):
                    break
    return found


def _are_no_steps(part: Part) -> bool:
    """Steps have scores, and are of one length or follow each other; a concept's events do not."""
    if part.window:
        return False
    if part.scores is None or not len(part.rows):
        return True
    rows, concepts, _ = part.cells()
    spans = part.rows.iloc[rows].assign(concept=concepts).sort_values("start")
    gaps = spans["start"] - spans.groupby(["video", "concept"], observed=True)["end"].shift()
    lengths = (spans["end"] - spans["start"]).to_numpy()
    are_alike = np.isclose(lengths, np.median(lengths), STEP_TOLERANCE).mean() > STEADY_SHARE
    is_ours = part.headings == EVENT_COLUMNS or "Annotation" in part.headings
    return not (gaps <= SAME_TIME).any() and (is_ours or not are_alike)
