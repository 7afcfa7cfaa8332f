"""Why one score changed."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real

import numpy as np
import pandas as pd

from cdmcf._core import parallel
from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import check_number, find_names, some_of, suggest
from cdmcf._core.model_file import Model, Section
from cdmcf.data import frames
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.tables import Data, Lengths, Matched
from cdmcf.data.timelines import Groups, is_timed
from cdmcf.models.estimator import Estimator
from cdmcf.models.fusion.estimators import kind_share, stored_relations
from cdmcf.models.fusion.pseudo import probabilities
from cdmcf.models.refiner import Refiner, explaining
from cdmcf.models.refiner.explaining import Part


@dataclass(frozen=True)
class Explanation:
    """Why one score changed, as `cdmcf.explain` gives it.

    Attributes
    ----------
    before, after : float
        The score as a probability, and its refined value. `before` is NaN if it was missing.
    parts : pandas.DataFrame
        The columns cue, detail and change, largest first. The changes add up to
        ``after - before``, or to `after` for a missing score.

    Examples
    --------
    >>> import cdmcf
    >>> scores = [[0.1], [0.8], [0.3], [0.9], [0.1]]
    >>> why = cdmcf.explain(cdmcf.Refiner().fit(), scores, 2, 0, groups="single")
    >>> why.before, list(why.parts)
    (0.3, ['cue', 'detail', 'change'])
    """

    before: float
    after: float
    parts: pd.DataFrame


@dataclass(frozen=True)
class _Cell:
    model: Model
    scores: Matched
    row: int  # in time order
    column: int
    names: list[str]

    @property
    def raw(self) -> float:
        score = np.float64(self.scores.values[self.row, self.column])
        return float(probabilities(np.asarray(score), self.model.scale))

    def refined(self, first: int, last: int) -> Matrix:
        part = parallel.span_of(self.scores.timeline.starts, first, last)
        values, refined = self.scores.values, np.empty((last - first, self.model.width))
        apply = partial(self.model.handle.apply, values, part.starts, first, refined, None)
        parallel.run_one(apply, cells=values.size, title="refining")
        return refined


def explain(
    model: Estimator,
    scores: Data,
    at: int | tuple[Hashable, ...],
    concept: str | int,
    *,
    groups: Groups = None,
    lengths: Lengths = None,
) -> Explanation:
    """Say how much each feature, concept or rule moved one score.

    Parameters
    ----------
    model : Refiner, MCF or CDMCF
        A fitted model.
    scores : array, tensor, data frame or list of them
        The scores before refining.
    at : int or tuple
        A row's position, or a video with a step or with a time in seconds.
    concept : str or int
        A name, or a column's position.
    groups, lengths : optional
        As in `Refiner.fit`.

    Returns
    -------
    Explanation
        The score `before` and `after`, and the `parts` of the change, which add up to it.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(20, 50, 4, random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
    >>> model = cdmcf.Refiner().fit(scores, labels, groups=videos)
    >>> why = cdmcf.explain(model, scores, at=120, concept=2, groups=videos)
    >>> bool(abs(why.before + why.parts["change"].sum() - why.after) < 1e-9)
    True
    """
    fitted, matched = model._prepare(scores, groups, lengths)
    row, order = _find_row(matched, at), matched.timeline.order
    row = row if order is None else int(np.flatnonzero(order == row)[0])
    names = names_or_numbers(fitted.names or matched.table.names, fitted.width)
    if not isinstance(concept, str):
        given = matched.table.names or names
        check_number("concept", concept, 0, len(given) - 1, whole=True)
        concept = given[concept]
    cell = _Cell(fitted, matched, row, find_names(concept, names, "concept of the model")[0], names)

    after = float(cell.refined(row, row + 1)[0, cell.column])
    if isinstance(model, Refiner):
        at_cell = matched.values, matched.timeline.starts, row, cell.column, names
        shares = explaining.parts(explaining.Cell(fitted, *at_cell), after)
        rest = "calibration", "the score on its own"
    else:
        shares = list(_of_energy(cell))
        rest = "feedback", "the score is a cue for other concepts and steps"
    if np.isnan(cell.raw):
        rest = "no score", "what stands in for it"
    shares.append((*rest, after - np.nan_to_num(cell.raw) - sum(share[2] for share in shares)))
    parts = pd.DataFrame(
        [share for share in shares if share[2]], columns=["cue", "detail", "change"]
    )
    parts = parts.sort_values("change", key=abs, ascending=False, kind="stable", ignore_index=True)
    return Explanation(cell.raw, after, parts)


def _find_row(scores: Matched, at: int | tuple[Hashable, ...]) -> int:
    table, index = scores.table, scores.table.index
    if isinstance(at, tuple) and len(at) == 2 and index is None and table.lengths is not None:
        check_number("the video", at[0], 0, len(table.lengths) - 1, whole=True)
        number = int(np.array(at[0]))
        check_number("the step", at[1], 0, table.lengths[number] - 1, whole=True)
        return int(table.lengths[:number].sum()) + int(np.array(at[1]))
    if not isinstance(at, tuple) or len(at) < 2 or index is None or "video" not in index.names:
        check_number("at", at, 0, len(table.values) - 1, whole=True)
        assert isinstance(at, Integral)
        return int(at)
    video, moment = at[:2]  # so that a key of the index, which has an end too, will do
    videos = index.get_level_values("video").astype(str)
    in_time = table.timeline.sort(np.arange(len(index)))
    rows = in_time[videos[in_time] == str(video)]
    if not len(rows):
        known = videos.unique().tolist()
        hint = suggest(str(video), known) or f"; there are {some_of(known, shown=2)}"
        raise ValueError(f"no video is named {video!r}{hint}")
    if is_timed(index):
        start, end = (frames.times(index, name)[rows] for name in ("start", "end"))
        seconds = (
            float(moment) if isinstance(moment, Real) else pd.to_numeric(str(moment), "coerce")
        )
        # Where windows overlap, the latest to have started is meant.
        inside = np.flatnonzero((start <= seconds) & (seconds < end))
        found = rows[inside[np.argsort(-start[inside])]]
    elif level := frames.step_level(index):
        found = rows[index[rows].get_level_values(level).astype(str) == str(moment)]
    else:
        found = rows[np.arange(len(rows)).astype(str) == str(moment)]
    if not len(found):
        span = " to ".join(frames.describe_row(index, rows[k]) for k in (0, -1))
        raise ValueError(f"there is no step at {moment!r}; the rows run from {span}")
    return int(found[0])


def _of_energy(cell: _Cell) -> Iterator[Part]:
    """At the minimum, each rule pulls the score toward its own rate, as far as it applies."""
    model, column, forests = cell.model, cell.column, stored_relations(cell.model)
    start, end = parallel.span_of(cell.scores.timeline.starts, cell.row, cell.row + 1).starts
    reach = max((int(abs(forest.nodes["offset"]).max()) for forest in forests), default=0)
    first, last = max(start, cell.row - reach), min(end, cell.row + reach + 1)
    refined = cell.refined(int(first), int(last))
    own = probabilities(cell.scores.values[start:end, column], model.scale)
    edges = (
        own[~np.isnan(own)] if not np.isnan(own).all() else model.numbers(Section.PRIORS)[[column]]
    )
    position = {name: k for k, name in enumerate(cell.names)}

    def chance(name: str, offset: int, present: bool) -> float:
        row = cell.row + offset
        value = refined[row - first, position[name]] if start <= row < end else edges[-(offset > 0)]
        return float(value if present else 1 - value)

    detector, *weights = model.numbers(Section.TERM_WEIGHTS).reshape(-1, model.width)[:, column]
    kinds = [forest.kind for forest in forests]
    n_labelled = len(model.notes.get("label_weights", [])) if model.notes else len(forests)
    for k, (forest, weight) in enumerate(zip(forests, weights, strict=True)):
        apart = model.method == "average"
        rivals = sum(
            w for w, kind in zip(weights, kinds, strict=True) if not apart or kind == forest.kind
        )
        total = rivals + detector * (not np.isnan(cell.raw))
        share = kind_share(model, forest.kind, column) if apart and len(set(kinds)) > 1 else 1
        cue = f"{forest.kind} rule" + (" from pseudo-labels" if k >= n_labelled else "")
        for rule in replace(forest, concepts=cell.names).rules(column) if weight else []:
            applies = np.prod([chance(*condition) for condition in rule.conditions])
            yield (
                cue,
                str(rule),
                share * weight / total * applies * (rule.probability - np.nan_to_num(cell.raw)),
            )
