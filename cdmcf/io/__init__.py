"""Read the files that detectors and annotators make, and write scores and events."""

from cdmcf.io._read import read_events, read_labels, read_pair, read_scores
from cdmcf.io._trec import read_qrels, read_run
from cdmcf.io._write import write_scores, write_table
from cdmcf.io._write_events import write_events

__all__ = [
    "read_events",
    "read_labels",
    "read_pair",
    "read_qrels",
    "read_run",
    "read_scores",
    "write_events",
    "write_scores",
    "write_table",
]
