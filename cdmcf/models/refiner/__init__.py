"""The default method: it uses what training data there is, and backs off where that is safer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cdmcf._core.arrays import Matrix, Scale
from cdmcf._core.model_file import DAMAGED, Model, Section
from cdmcf.data.tables import Data, Lengths, Matched, SameContainer, Table
from cdmcf.data.timelines import Groups
from cdmcf.models import decoder
from cdmcf.models.estimator import Estimator, Training
from cdmcf.models.exclusive import Exclusive, check_exclusive, is_exclusive
from cdmcf.models.refiner._adapting import LabelLinks, adapt_smoother, study_labels
from cdmcf.models.refiner._parts import Smoother
from cdmcf.models.refiner._stacking import CUES, fit_stack

if TYPE_CHECKING:
    import pandas as pd


class Refiner(Estimator):
    """Refines scores into probabilities, given scores with labels, labels alone, or nothing.

    Given scores with labels, it learns a weight for each cue, keeps the change only if held-out
    videos support it, and calibrates the result. Otherwise it adapts to the scores that it
    transforms, unless `adapt` has fixed that.

    scale: "logit" for margins and similarities.
    exclusive: whether each step has exactly one class. "auto" reads it from the labels, or else
        from rows of scores that sum to 1.
    precision: the share of the steps of events that should be right. Events are then the runs that
        reach `thresholds_`.
    tune_for: the measure of events that `fit` tunes the decoder for: "overlap", "collar" or "psds".
    collar: for "collar", the seconds by which an event's start may be missed.
    n_jobs: threads; None uses every core. It never changes a result.
    """

    # For pickles that lack them.
    exclusive: Exclusive = "auto"
    tune_for: decoder.Measure = "overlap"
    collar: float = 0.2

    def __init__(
        self,
        *,
        scale: Scale = "probability",
        exclusive: Exclusive = "auto",
        precision: float | None = None,
        tune_for: decoder.Measure = "overlap",
        collar: float = 0.2,
        n_jobs: int | None = None,
    ) -> None:
        self.scale = scale
        self.exclusive = exclusive
        self.precision = precision
        self.tune_for = tune_for
        self.collar = collar
        self.n_jobs = n_jobs

    def adapt(self, scores: Data, *, groups: Groups = None, lengths: Lengths = None) -> Self:
        """Adapt to `scores` now, and keep that for every later `transform`.

        A model that was fitted to scores with labels is fixed already, and stays as it is.
        """
        return self if self._model.method == "stack" else self._freeze(scores, groups, lengths)

    def summary(self) -> pd.DataFrame:
        """A row for each concept: its held-out AP before and after, and the weight of each cue.

        The column `status` says how far the result was validated; where it could not be, the APs
        are NaN. A weight is in logits for one standard deviation of its cue.
        """
        import pandas as pd

        model = self._model
        index = pd.Index(model.names or range(model.width), name="concept")
        columns: dict[str, Any] = {"ap_before": np.nan, "ap_after": np.nan}
        if model.method == "stack":
            for name in columns:
                columns[name] = model.noted(name, model.width)
            columns["status"] = np.where(
                np.isnan(np.array(columns["ap_after"], float)) & bool(model.notes.get("validated")),
                "too little data to validate: no positive label",
                self.status_,
            )
            if (weights := model.noted("weights", len(CUES), model.width)) is not None:
                columns |= dict(zip(CUES, weights, strict=True))
        else:
            columns["status"] = self.status_
            if not model.adapts:
                smoother = Smoother.read(model)
                columns["neighbours"] = smoother.smoothing / (1 + smoother.smoothing)
                columns["crowding"] = smoother.crowding
                columns["other concepts"] = smoother.context * abs(smoother.weights).sum(axis=1)
        return pd.DataFrame(columns | decoder.summary_columns(model), index)

    @property
    def status_(self) -> str:
        """How far the model was validated, in words."""
        model = self._model
        if model.method != "stack":
            return "too little data to validate: that takes scores with labels"
        if not model.notes.get("validated"):
            return (
                "too little data to validate, or labels that do not fit the scores: only calibrated"
            )
        if not model.notes.get("share"):
            return "no sure gain on held-out videos: only calibrated"
        return "validated on held-out videos"

    @property
    def exclusive_(self) -> bool:
        """Whether the model gives each step exactly one class."""
        return self._model.exclusive

    def _check_options(self) -> None:
        super()._check_options()
        check_exclusive(self.exclusive)
        decoder.Goal(self.precision, self.tune_for, self.collar)

    def _learn(self, training: Training | None) -> Model:
        scores, labels = (training.scores, training.labels) if training else (None, None)
        exclusive = is_exclusive(self.exclusive, scores, labels, self.scale)
        model = self._learn_scoring(training).with_exclusive(exclusive)
        if training is None or labels is None:
            return model
        if scores is None or model.adapts:
            return decoder.from_labels(model, labels, training.timeline.starts)
        goal = decoder.Goal(self.precision, self.tune_for, self.collar)
        return decoder.from_both(model, scores, labels, training.timeline, goal, None, self.n_jobs)

    def _learn_scoring(self, training: Training | None) -> Model:
        if training is None:
            return self._unadapted(0, None, {}, [])
        scores, labels, timeline = training.scores, training.labels, training.timeline
        if labels is None:
            assert scores is not None
            given = Matched(Table(scores, training.names), timeline, None, scores)
            return self._adapted(self._unadapted(0, None, {}, []), given)
        if scores is None or not _overlap(scores, labels):
            found = study_labels(labels, timeline)
            notes = {
                "label_rates": found.rates,
                "label_sources": found.sources,
                "label_persistence": found.persistence,
            }
            arrays = [(Section.LABEL_LINKS, found.correlation.astype("<f4"))]
            return self._unadapted(labels.shape[1], training.names, notes, arrays)
        fit = fit_stack(scores, labels, timeline, self.scale, self.precision, self.n_jobs)
        unknown = np.full(labels.shape[1], np.nan)
        notes = {
            "validated": fit.validated,
            "share": fit.share,
            "ap_before": fit.ap_before if fit.validated else unknown,
            "ap_after": fit.ap_after if fit.validated else unknown,
            "weights": fit.weights.round(5),
            "thresholds": fit.thresholds,
        }
        return fit.stack.model(fit.calibration, training.names, notes)

    def _unadapted(
        self,
        width: int,
        names: list[str] | None,
        notes: dict[str, Any],
        arrays: list[tuple[Section, Matrix]],
    ) -> Model:
        return Model.build(
            width=width,
            names=names,
            method="smoother",
            scale=self.scale,
            adapts=True,
            notes=notes,
            arrays=arrays,
        )

    def _adapted(self, model: Model, scores: Matched) -> Model:
        labels = _stored_labels(model)
        calibration, smoother = adapt_smoother(scores.values, scores.timeline, labels, model.scale)
        names = model.names if model.width else scores.table.names
        kept = [] if labels is None else [(Section.LABEL_LINKS, labels.correlation)]
        option = self.exclusive if labels is None else model.exclusive
        exclusive = is_exclusive(option, scores.values, None, model.scale)
        adapted = smoother.model(calibration, names, model.notes, kept).with_exclusive(exclusive)
        if labels is not None:
            return decoder.keep_decoder(adapted, model)
        return decoder.from_scores(adapted, scores.values, scores.timeline.starts)


def _overlap(scores: Matrix, labels: Matrix) -> bool:
    """Whether any concept has both a score and a label."""
    return any(
        (labels[:, column] >= 0).any() and not np.isnan(scores[:, column]).all()
        for column in range(labels.shape[1])
    )


def _stored_labels(model: Model) -> LabelLinks | None:
    rates, sources = model.noted("label_rates", model.width), model.noted("label_sources", -1)
    persistence, correlation = (
        model.noted("label_persistence"),
        model.numbers(Section.LABEL_LINKS, "<f4"),
    )
    if rates is None:
        return None
    if sources is None or persistence is None or len(correlation) != len(sources) * model.width:
        raise ValueError(DAMAGED)
    return LabelLinks(rates, sources, correlation.reshape(-1, model.width), float(persistence))


def refine(
    scores: SameContainer,
    *,
    groups: Groups = None,
    lengths: Lengths = None,
    scale: Scale = "probability",
    n_jobs: int | None = None,
) -> SameContainer:
    """Refine `scores` with no training data: `Refiner().fit_transform(scores, groups=groups)`."""
    model = Refiner(scale=scale, n_jobs=n_jobs).set_output(transform="default")
    return model.fit_transform(scores, groups=groups, lengths=lengths)
