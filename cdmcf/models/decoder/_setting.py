"""A decoder from labels alone. C sets the one for scores alone, when it adapts a model.

A `lag` of None lets the decoder see whole videos. With a number it can run live, and settles a step
at most that many refined steps later.
"""

import numpy as np

from cdmcf._core import native
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.model_file import Model, Section
from cdmcf.data.runs import Runs, find_runs
from cdmcf.models.decoder._section import Decoder

PRIOR_EVENTS = 2  # of the typical length, that each concept is credited with
LEAST_VARIANCE = 0.05  # of the log of the length
MOST_CLASSES = 128  # with a table of transitions, whose cost grows with their square


def from_labels(model: Model, labels: Matrix, starts: Indices, lag: int | None = None) -> Model:
    """The model with a decoder that knows how long events last, and which class follows which."""
    events, width = find_runs(labels > 0, starts), model.width
    decoder = Decoder.blank(width)
    log_lengths, spreads = _log_lengths(events, width)
    native.decoder_from_lengths(
        log_lengths, spreads, model.exclusive, -1 if lag is None else lag, decoder.numbers
    )
    if not len(events.column) or events.lengths.max() == 1:
        decoder.cut_plainly(np.ones(width, bool), np.full(width, 0.5))
    if model.exclusive and width <= MOST_CLASSES:
        costs = _transition_costs(events, starts, width)
        model = model.with_section(Section.TRANSITIONS, costs.tobytes())
    return decoder.put_in(model)


def keep_decoder(model: Model, source: Model) -> Model:
    """The model with the decoder of `source`."""
    for tag, content in source.handle.sections(Section.DECODER, Section.TRANSITIONS):
        model = model.with_section(tag, content)
    return model


def _log_lengths(events: Runs, width: int) -> tuple[Matrix, Matrix]:
    """Each concept's mean and spread, drawn towards those of all events."""
    logs = np.log(events.lengths)
    usual, variance = (logs.mean(), logs.var()) if len(logs) else (0.0, 1.0)
    counts = np.bincount(events.column, minlength=width) + PRIOR_EVENTS
    means = (np.bincount(events.column, logs, width) + PRIOR_EVENTS * usual) / counts
    squares = np.bincount(events.column, (logs - means[events.column]) ** 2, width)
    return means, np.sqrt((squares + PRIOR_EVENTS * variance) / counts + LEAST_VARIANCE)


def _transition_costs(segments: Runs, starts: Indices, width: int) -> Matrix:
    """Minus the log of the chance that each class follows each other."""
    segments = segments.take(np.argsort(segments.first, kind="stable"))
    follows = (segments.first[1:] == segments.last[:-1]) & ~np.isin(segments.first[1:], starts)
    counts = np.zeros((width, width))
    np.add.at(counts, (segments.column[:-1][follows], segments.column[1:][follows]), 1)
    counts += (counts.sum(axis=0) + 1) / (counts.sum() + width)  # a change that was never seen
    others = counts.sum(axis=1) - counts.diagonal()
    return np.log(np.maximum(others[:, None] / counts, 1))
