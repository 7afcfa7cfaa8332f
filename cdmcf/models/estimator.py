"""What every method shares: its inputs, its file, and scikit-learn's conventions."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from cdmcf import metrics
from cdmcf._core import parallel
from cdmcf._core.arrays import SCALES, Matrix, Scale
from cdmcf._core.errors import check_choice, check_number, report_unmatched, warn
from cdmcf._core.model_file import Model
from cdmcf._core.output import replacing
from cdmcf._core.paths import PathLike
from cdmcf.data import tables
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.tables import Data, Matched
from cdmcf.data.timelines import STEP_TOLERANCE, Groups, Timeline, is_timed


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


@dataclass(frozen=True)
class Training:
    """What `fit` was given, in time order, with the same concepts in both tables."""

    scores: Matrix | None
    labels: Matrix
    timeline: Timeline
    names: list[str] | None


def _gather(scores: Data | None, labels: Data, groups: Groups, scale: str) -> Training:
    found = None if scores is None else tables.as_scores(scores, scale, check_ids=True)
    truth = tables.as_labels(labels) if found is None else tables.labels_for(found, labels)
    if not (truth.values >= 0).any():
        raise ValueError("there is no known label to learn from; give labels of 1 and 0")
    if truth.values.min() < 0 and truth.values.all():
        raise ValueError("every known label is 1; label the steps where a concept is absent with 0")
    timeline = (found if found is not None and found.index is not None else truth).timeline(groups)
    if found is None:
        return Training(None, timeline.sort(truth.values), timeline, truth.names)
    tables.find_columns(truth, found.names, found.values.shape[1], "the scores")  # or raises
    report_unmatched(truth.names or [], found.names or [])
    names = list(dict.fromkeys((found.names or []) + (truth.names or []))) or None
    width = len(names) if names else truth.values.shape[1]
    score_values, label_values = (
        timeline.sort(tables.take_columns(t.values, tables.find_columns(t, names, width, "fit")))
        for t in (found, truth)
    )
    return Training(score_values, label_values, timeline, names)


@cache
def _defaults(estimator: type) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(estimator).parameters.items()}


class Estimator(ABC):
    """A way to refine scores. All that `fit` learns is held in one model."""

    scale: Scale
    precision: float | None
    n_jobs: int | None
    _fitted: Model | None = None
    _sklearn_output_config: Mapping[str, str] = {}  # `clone` copies it by this name

    @abstractmethod
    def _learn(self, training: Training | None) -> Model:
        """The model of some labelled steps, or of none."""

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
        self, scores: Data | None = None, labels: Data | None = None, *, groups: Groups = None
    ) -> Self:
        """Learn from labelled steps, and from their scores if there are any.

        `groups` is each row's video, "single", or "independent" for rows with no time axis. A
        DataFrame's `video` index level or column supplies it.
        """
        self._check_options()
        training = None if labels is None else _gather(scores, labels, groups, self.scale)
        options = {name: value for name, value in self.get_params().items() if name != "n_jobs"}
        self._fitted = self._learn(training).with_notes(
            estimator=type(self).__name__,
            options=options,
            step_seconds=training.timeline.step_seconds if training else None,
        )
        return self

    def transform(
        self, scores: Data, *, groups: Groups | Timeline = None, executor: Executor | None = None
    ) -> Any:
        """The refined scores, as float64 in the form and order of `scores`.

        An `executor`, such as Dask's `client.get_executor()`, refines shares of whole videos, each
        on one thread unless `n_jobs` is set. It never changes a result.
        """
        model, matched = self._prepare(scores, groups)
        refined = matched.restore(self._apply(model, matched, executor))
        if (
            matched.table.source is None
            and self._sklearn_output_config.get("transform") == "pandas"
        ):
            import pandas as pd

            return pd.DataFrame(refined, columns=names_or_numbers(model.names, model.width))
        return refined

    def fit_transform(
        self, scores: Data, labels: Data | None = None, *, groups: Groups = None
    ) -> Any:
        """`fit`, then `transform` the same scores."""
        return self.fit(scores, labels, groups=groups).transform(scores, groups=groups)

    def score(self, scores: Data, labels: Data, *, groups: Groups = None) -> float:
        """The mean AP of the refined scores."""
        refined = self.transform(scores, groups=groups)
        return metrics.mean_average_precision(labels, refined, n_jobs=self.n_jobs)

    def save(self, path: PathLike) -> None:
        """Write the model for `cdmcf.load` or the C library."""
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
    def thresholds_(self) -> Any:
        """Each concept's threshold for events; None unless `fit` had scores with labels."""
        found = self._model.noted("thresholds", self._model.width)
        return None if found is None else tables.by_name(found, self.concepts_)

    @property
    def _model(self) -> Model:
        if self._fitted is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        return self._fitted

    def _match(self, scores: Data, groups: Groups | Timeline) -> Matched:
        model = self._model
        is_batch = isinstance(groups, Timeline)  # of an archive, whose sample was checked
        table = tables.as_scores(scores, model.scale, check_ids=not is_batch)
        matched = tables.match(table, groups, model.names, model.width or table.values.shape[1])
        if table.index is not None and matched.timeline.is_shredded:
            warn(
                "gaps cut the videos into stretches of a few steps, and nothing is smoothed across "
                "a gap; add rows of NaN for missing steps, or number the steps 0, 1, 2, ..."
            )
        fitted, given = self.step_seconds_, matched.timeline.step_seconds
        if fitted and given and abs(given - fitted) > STEP_TOLERANCE * fitted:
            raise ValueError(
                f"the model is for steps of {fitted:g} s, but these are {given:g} s apart; "
                "fit a model on steps of this length"
            )
        if fitted and is_timed(table.index) and not given and (matched.timeline.lengths > 1).any():
            warn(f"the model is for steps of {fitted:g} s, but these are unevenly spaced")
        return matched

    def _prepare(self, scores: Data, groups: Groups | Timeline) -> tuple[Model, Matched]:
        model, matched = self._model, self._match(scores, groups)
        return self._adapt_to(matched) if model.adapts else model, matched

    def _adapt_to(self, scores: Matched) -> Model:
        # Options that were set since `fit` wait for the next one.
        as_fitted = type(self)().set_params(**self._model.notes.get("options", {}))
        return as_fitted.set_params(n_jobs=self.n_jobs)._adapted(self._model, scores)

    def _freeze(self, scores: Data, groups: Groups) -> Self:
        matched = self._match(scores, groups)
        step_seconds = self.step_seconds_ or matched.timeline.step_seconds
        self._fitted = self._adapt_to(matched).with_notes(step_seconds=step_seconds)
        return self

    # The rest is for scikit-learn, which is imported only when it is the caller.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **options: Any) -> Self:
        for name, value in options.items():
            check_choice("an option", name, self.get_params())
            setattr(self, name, value)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """With "pandas", arrays give DataFrames too."""
        if transform is not None:
            check_choice("transform", transform, ("default", "pandas"))
            self._sklearn_output_config = {"transform": transform}
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        shown = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Matrix:
        """The names of the columns, which `transform` leaves as they are."""
        if input_features is None and not self._model.width:
            raise ValueError("this model takes any concepts; pass their names")
        known = names_or_numbers(self.concepts_, self._model.width)
        return np.array(known if input_features is None else input_features, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False, multi_output=True),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in (request.fit, request.transform, request.score):
            method.add_request(param="groups", alias=True)
        return request
