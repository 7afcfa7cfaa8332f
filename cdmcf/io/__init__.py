"""Read the files that detectors and annotators make, and write scores and events.

`_sheets` opens a file as a `Sheet`, one of `formats` gives its columns their roles, and `_parsing`
makes it a `Part`. Parts are joined, or laid on a grid, as one table. Those who read in pieces do
the same through `files`, `sources`, `parts` and `grids`.
"""

from cdmcf.io._peek import lists_events
from cdmcf.io._read import read_events, read_labels, read_pair, read_scores
from cdmcf.io._sheets.sheet import CLOCK, clock_seconds
from cdmcf.io._trec import read_qrels, read_run
from cdmcf.io._writing.events import event_format, write_events
from cdmcf.io._writing.scores import STREAMED, score_format, write_pieces, write_scores, write_table
from cdmcf.io._writing.sinks import is_folder, opened

__all__ = [
    "CLOCK",
    "STREAMED",
    "clock_seconds",
    "event_format",
    "is_folder",
    "lists_events",
    "opened",
    "read_events",
    "read_labels",
    "read_pair",
    "read_qrels",
    "read_run",
    "read_scores",
    "score_format",
    "write_events",
    "write_pieces",
    "write_scores",
    "write_table",
]
