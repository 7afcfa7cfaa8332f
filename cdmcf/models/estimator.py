"""What every method shares: its inputs, its results and its file."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cdmcf import metrics
from cdmcf._core import parallel
from cdmcf._core.arrays import SCALES, FloatSeries, Matrix, Scale
from cdmcf._core.errors import check_choice, check_number, report_unmatched, warn
from cdmcf._core.model_file import Model
from cdmcf._core.output import replacing
from cdmcf._core.paths import PathLike
from cdmcf.data import tables
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.tables import Container, Data, Lengths, Matched, Table
from cdmcf.data.timelines import MOST_DROPPED, Groups, Timeline, check_step_seconds, is_timed
from cdmcf.models import decoder
from cdmcf.models.scikit import Conventions, not_fitted
lazy from cdmcf.data import frame_libraries


@dataclass(frozen=True)
class Training:
    """What `fit` was given, in time order: scores, labels, or both with the same concepts."""

    scores: Matrix | None
    labels: Matrix | None
    timeline: Timeline
    names: list[str] | None


def _gather(scores: Table | None, labels: Table | None) -> Training | None:
    if labels is not None and not (labels.values >= 0).any():
        raise ValueError("there is no known label to learn from; give labels of 1 and 0")
    if labels is not None and labels.values.min() < 0 and labels.values.all():
        raise ValueError("every known label is 1; label the steps where a concept is absent with 0")
    if scores is None or labels is None:
        if (only := scores or labels) is None:
            return None
        timeline = only.timeline.filled
        values = timeline.sort(only.values)
        return Training(
            values if scores else None, values if labels else None, timeline, only.names
        )
    is_placed = scores.index is not None or (labels.index is None and scores.has_videos)
    timeline = (scores if is_placed else replace(labels, groups=scores.row_groups)).timeline.filled
    tables.find_columns(labels, scores.names, scores.values.shape[1], "the scores")  # or raises
    report_unmatched(labels.names or [], scores.names or [])
    names = list(dict.fromkeys((scores.names or []) + (labels.names or []))) or None
    width = len(names) if names else labels.values.shape[1]
    score_values, label_values = (
        timeline.sort(tables.take_columns(t.values, tables.find_columns(t, names, width, "fit")))
        for t in (scores, labels)
    )
    return Training(score_values, label_values, timeline, names)


def _either[Given](first: Given | None, second: Given | None, names: str) -> Given | None:
    """An argument that goes by scikit-learn's name and by ours."""
    if first is not None and second is not None:
        raise TypeError(f"pass {names}, not both")
    return second if first is None else first


def _required[Given](first: Given | None, second: Given | None, names: str) -> Given:
    if (given := _either(first, second, names)) is None:
        raise TypeError(f"an argument is missing: {names}")
    return given


class Estimator(Conventions, ABC):
    """A way to refine scores. All that `fit` learns is held in one model."""

    scale: Scale
    precision: float | None
    n_jobs: int | None
    _learns_without_labels = True  # from the scores that `fit` is given
    _fitted: Model | None = None
    _columns_in: tuple[int, list[str] | None] | None = None  # how many `fit` saw, and their names

    @abstractmethod
    def _learn(self, training: Training | None) -> Model:
        """The model of some scores, labels or both, or of nothing."""

    def _adapted(self, model: Model, scores: Matched) -> Model:
        """The model that is applied to `scores` in place of one that adapts."""
        raise ValueError(f"{type(self).__name__} does not adapt; fit it again")

    def _apply(self, model: Model, scores: Matched, executor: Executor | None = None) -> Matrix:
        return model.apply(scores.values, scores.timeline.starts, self.n_jobs, executor=executor)

    def _check_options(self) -> None:
        check_choice("scale", self.scale, SCALES)
        if self.precision is not None:
            check_number("precision", self.precision, 0, 1)
        parallel.count_threads(self.n_jobs)

    def fit(
        self,
        X: Data | None = None,
        y: Data | None = None,
        *,
        groups: Groups = None,
        lengths: Lengths = None,
        scores: Data | None = None,
        labels: Data | None = None,
    ) -> Self:
        """Learn from scores, from labels, or from both.

        Parameters
        ----------
        X : array, tensor, data frame or list of them, optional
            The scores, as steps x concepts or as videos x steps x concepts. NaN was not observed.
            A `Refiner` that is given none adapts to those that it transforms.
        y : array, tensor, data frame or list of them, optional
            The labels: 1, 0, or -1 or NaN for unknown in each cell, or one class a step, as its
            column's position or name.
        groups : array-like, "single" or "independent", optional
            Each row's video, one video, or rows with no time axis. A batch, a list of videos or a
            frame with a `video` column needs none.
        lengths : array-like of int, optional
            Each video's number of steps, in a padded batch or in rows that lie end to end.
        scores, labels : optional
            Other names for `X` and `y`.

        Returns
        -------
        self

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
        >>> cdmcf.Refiner().fit(scores, labels, groups=videos).n_features_in_
        4
        """
        self._check_options()
        X, y = _either(X, scores, "X or scores"), _either(y, labels, "y or labels")
        found = truth = None
        if X is not None:
            found = tables.as_scores(X, self.scale, groups=groups, lengths=lengths, check_ids=True)
        if y is not None and found is not None:
            truth = tables.labels_for(found, y)
        elif y is not None:
            truth = tables.as_labels(y, groups=groups, lengths=lengths)
        training = _gather(found, truth) if truth or self._learns_without_labels else None
        options = {name: value for name, value in self.get_params().items() if name != "n_jobs"}
        self._fitted = self._learn(training).with_notes(
            estimator=type(self).__name__,
            options=options,
            step_seconds=training.timeline.step_seconds if training else None,
        )
        self._columns_in = None if found is None else (found.values.shape[1], found.names)
        return self

    def transform[SameContainer: Container](
        self,
        X: SameContainer | None = None,
        *,
        groups: Groups = None,
        lengths: Lengths = None,
        executor: Executor | None = None,
        scores: SameContainer | None = None,
    ) -> SameContainer:
        """Refine scores.

        Parameters
        ----------
        X : array, tensor, data frame or list of them
            The scores. Columns are matched to the model's by name if both have names.
        groups, lengths : optional
            As in `fit`.
        executor : concurrent.futures.Executor, optional
            Refines shares of whole videos, each on one thread unless `n_jobs` is set. Dask's
            `client.get_executor()` is one. It never changes a result.
        scores : optional
            Another name for `X`.

        Returns
        -------
        same type as X
            Probabilities in the order and shape of `X`, and 0 in its padding. They are float64,
            or float32 for a tensor that is not.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
        >>> model = cdmcf.Refiner().fit(scores, labels, groups=videos)
        >>> [video.shape for video in model.transform([scores[:50], scores[50:80]])]
        [(50, 4), (30, 4)]
        """
        given = _required(X, scores, "X or scores")
        return self._returned(self._refined(given, groups, lengths, executor))

    def fit_transform[SameContainer: Container](
        self,
        X: SameContainer | None = None,
        y: Data | None = None,
        *,
        groups: Groups = None,
        lengths: Lengths = None,
        scores: SameContainer | None = None,
        labels: Data | None = None,
    ) -> SameContainer:
        """`fit`, then `transform` the same scores.

        Parameters
        ----------
        X, y, groups, lengths, scores, labels
            As in `fit`, but the scores are required.

        Returns
        -------
        same type as X
            As from `transform`.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
        >>> cdmcf.Refiner().fit_transform(scores.reshape(6, 50, 4)).shape
        (6, 50, 4)
        """
        given = _required(X, scores, "X or scores")
        return self._returned(
            self._fit_refined(given, _either(y, labels, "y or labels"), groups, lengths)
        )

    def predict[SameContainer: Container](
        self,
        X: SameContainer | None = None,
        *,
        groups: Groups = None,
        lengths: Lengths = None,
        scores: SameContainer | None = None,
    ) -> SameContainer:
        """Decide what is present at each step, as `cdmcf.find_events` does.

        Parameters
        ----------
        X, groups, lengths, scores
            As in `transform`.

        Returns
        -------
        same type as X
            1 or 0 in each cell. With one class a step, that class: its name if the concepts have
            names, or else its column. Where `precision` allows none, it is None or -1.

        Examples
        --------
        >>> import cdmcf
        >>> scores = [[0.9, 0.1]] * 9 + [[0.4, 0.6]] + [[0.9, 0.1]] * 9 + [[0.1, 0.9]] * 19
        >>> model = cdmcf.Refiner().fit(scores, groups="single")
        >>> model.predict(scores, groups="single")[[8, 9, 10, 30]]
        array([0, 0, 0, 1])
        """
        model, matched = self._prepare(_required(X, scores, "X or scores"), groups, lengths)
        if decoder.has_decoder(model):
            runs = decoder.decode(model, matched.values, matched.timeline.starts, self.n_jobs)[0]
            cells = runs.as_cells(*matched.values.shape)
        else:
            cuts = model.noted("thresholds", model.width)
            cuts = np.asarray(0.5) if cuts is None else np.where(np.isnan(cuts), 0.5, cuts)
            cells = (self._apply(model, matched) >= cuts).view(np.int8)
        if not model.exclusive:
            return matched.table.like((matched.unsorted(cells) >= 0.5).view(np.int8))
        classes = matched.timeline.unsort(np.where(cells.any(axis=1), cells.argmax(axis=1), -1))
        names = model.names or matched.table.names
        return matched.table.like(classes if names is None else np.array([*names, None])[classes])

    def score(
        self,
        X: Data | None = None,
        y: Data | None = None,
        *,
        groups: Groups = None,
        lengths: Lengths = None,
        scores: Data | None = None,
        labels: Data | None = None,
    ) -> float:
        """Measure how well the refined scores rank the labels.

        Parameters
        ----------
        X, y, groups, lengths, scores, labels
            As in `fit`, but the scores and the labels are required.

        Returns
        -------
        float
            The mean average precision of the concepts that have a positive label.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
        >>> model = cdmcf.Refiner().fit(scores, labels, groups=videos)
        >>> model.score(scores, labels, groups=videos) > 0.6
        True
        """
        truth = _required(y, labels, "y or labels")
        refined = self._refined(_required(X, scores, "X or scores"), groups, lengths)
        named = replace(refined, names=refined.names or self.concepts_)
        return metrics.mean_average_precision(truth, named, n_jobs=self.n_jobs)

    def save(self, path: PathLike) -> None:
        """Write the model for `cdmcf.load` or the C library, whole or not at all.

        Parameters
        ----------
        path : str or os.PathLike

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(6, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.6, random_state=0)
        >>> cdmcf.Refiner().fit(scores, groups=videos).save("model.cdmcf")
        """
        content = self._model.handle.to_bytes()
        with replacing(path) as draft:
            draft.write_bytes(content)

    @property
    def concepts_(self) -> list[str] | None:
        """The model's concepts in order, if it was given their names."""
        return self._model.names

    @property
    def step_seconds_(self) -> float | None:
        """The time from one step to the next that the model was made for, if it was told."""
        return self._model.notes.get("step_seconds")

    @property
    def thresholds_(self) -> FloatSeries | Matrix | None:
        """Each concept's threshold for events; None unless `fit` had scores with labels."""
        found = self._model.noted("thresholds", self._model.width)
        return None if found is None else tables.by_name(found, self.concepts_)

    @property
    def n_features_in_(self) -> int:
        """How many concepts `fit` saw. A model that takes any has no such attribute."""
        if not (count := self._features_in[0]):
            raise AttributeError("this model takes any concepts, so it has no n_features_in_")
        return count

    @property
    def feature_names_in_(self) -> Matrix:
        """The names of the concepts that `fit` saw. Absent if they had none."""
        if (names := self._features_in[1]) is None:
            raise AttributeError("the concepts had no names, so there is no feature_names_in_")
        return np.array(names, object)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Matrix:
        """The names of the concepts, which `transform` leaves as they are.

        Parameters
        ----------
        input_features : sequence of str, optional
            The names of the scores' columns, if not those that `fit` saw.

        Returns
        -------
        numpy.ndarray of str

        Examples
        --------
        >>> import cdmcf
        >>> cdmcf.Refiner().fit(None, ["owl", "wren"], groups="single").get_feature_names_out()
        array(['owl', 'wren'], dtype=object)
        """
        count, names = self._features_in
        if input_features is None and not count:
            raise ValueError("this model takes any concepts; pass their names")
        known = names_or_numbers(names or self.concepts_, count)
        return np.array(known if input_features is None else input_features, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    @property
    def _features_in(self) -> tuple[int, list[str] | None]:
        return self._columns_in or (self._model.width, self._model.names)

    @property
    def _model(self) -> Model:
        if self._fitted is None:
            raise not_fitted(f"this {type(self).__name__} is not fitted; call fit first")
        return self._fitted

    def _checked(self, scores: Data, groups: Groups | Timeline, lengths: Lengths) -> Table:
        scale = self._model.scale
        return tables.as_scores(scores, scale, groups=groups, lengths=lengths, check_ids=True)

    def _refined(
        self,
        scores: Data,
        groups: Groups | Timeline = None,
        lengths: Lengths = None,
        executor: Executor | None = None,
    ) -> Table:
        """`transform` for callers in this package, whom no choice of output concerns."""
        return self._refine_matched(*self._prepare(scores, groups, lengths), executor)

    def _refine_matched(
        self, model: Model, matched: Matched, executor: Executor | None = None
    ) -> Table:
        refined = matched.unsorted(self._apply(model, matched, executor))
        # Concepts that pass through may be on any scale.
        scale = "probability" if matched.columns is None else "logit"
        return matched.table.with_values(refined, scale=scale, sparse=False)

    def _fit_refined(
        self, scores: Data, labels: Data | None, groups: Groups, lengths: Lengths
    ) -> Table:
        self._check_options()
        table = tables.as_scores(scores, self.scale, groups=groups, lengths=lengths, check_ids=True)
        return self.fit(table, labels)._refined(table)

    def _returned(self, refined: Table) -> Any:
        result = refined.like(refined.values)
        if (library := self._output) != "default":
            names = names_or_numbers(self.concepts_, refined.values.shape[1])
            result = frame_libraries.in_library(result, library, names)
        return result

    def _match(self, scores: Data, groups: Groups | Timeline, lengths: Lengths = None) -> Matched:
        model, table = self._model, self._checked(scores, groups, lengths)
        matched = tables.match(table, model.names, model.width or table.values.shape[1])
        if table.index is not None and matched.timeline.is_shredded:
            warn(
                "gaps cut the videos into stretches of a few steps, and nothing is smoothed across "
                f"more than {MOST_DROPPED} missing steps; add rows of NaN for them, or number the "
                "steps 0, 1, 2, ..."
            )
        fitted, given = self.step_seconds_, matched.timeline.step_seconds
        check_step_seconds(fitted, given)
        if fitted and is_timed(table.index) and not given and (table.timeline.lengths > 1).any():
            warn(f"the model is for steps of {fitted:g} s, but these are unevenly spaced")
        return matched

    def _prepare(
        self, scores: Data, groups: Groups | Timeline, lengths: Lengths = None
    ) -> tuple[Model, Matched]:
        model, matched = self._model, self._match(scores, groups, lengths)
        return self._adapt_to(matched) if model.adapts else model, matched

    def _adapt_to(self, scores: Matched) -> Model:
        # Options that were set since `fit` wait for the next one.
        as_fitted = type(self)().set_params(**self._model.notes.get("options", {}))
        return as_fitted.set_params(n_jobs=self.n_jobs)._adapted(self._model, scores)

    def _freeze(self, scores: Data, groups: Groups, lengths: Lengths = None) -> Self:
        matched = self._match(scores, groups, lengths)
        step_seconds = self.step_seconds_ or matched.timeline.step_seconds
        self._fitted = self._adapt_to(matched).with_notes(step_seconds=step_seconds)
        return self
