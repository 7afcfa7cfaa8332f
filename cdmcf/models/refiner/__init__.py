"""The default method: one form of model, whose weights come from whatever data there is."""

from functools import partial
from typing import Self

import numpy as np
lazy import pandas as pd

from cdmcf._core import native
from cdmcf._core.arrays import Matrix, Scale
from cdmcf._core.errors import check_number
from cdmcf._core.model_file import Model
from cdmcf.data.tables import Container, Data, Lengths, Matched
from cdmcf.data.timelines import Groups
from cdmcf.models import decoder
from cdmcf.models.estimator import Estimator, Training
from cdmcf.models.exclusive import Exclusive, check_exclusive, is_exclusive
from cdmcf.models.refiner import _fitting, _status
from cdmcf.models.refiner._adapting import Form, adapt
from cdmcf.models.refiner._labels import LabelSummary
from cdmcf.models.stream import Stream


class Refiner(Estimator):
    """Refine a detector's scores, given scores with labels, labels alone, or nothing.

    A refined logit is a weighted sum of features of the steps and concepts around it. Given scores
    with labels, the weights are fitted, checked on held-out videos and calibrated. Otherwise they
    are set from statistics of the scores, and the results mean what the scores meant. A model that
    `fit` gave no scores adapts to those that it transforms, until `adapt` fixes it.

    Parameters
    ----------
    scale : {"probability", "logit"}, default "probability"
        "logit" takes any real number, such as a margin or a similarity.
    exclusive : bool or "auto", default "auto"
        Whether each step has exactly one class, so that refined rows sum to 1. "auto" reads it from
        the labels, or else from rows of scores that sum to 1.
    delay : int, optional
        For live use: a step's result depends on at most this many later steps, from 0 to 256. By
        default it may depend on the whole video.
    precision : float, optional
        The share of the steps of events that should be right. Events are then the runs that reach
        `thresholds_`. It needs scores with labels.
    tune_for : {"overlap", "collar", "psds"}, default "overlap"
        The measure of events that `fit` tunes the decoder for.
    collar : float, default 0.2
        For "collar", the seconds by which an event's start may be missed.
    n_jobs : int, optional
        Threads; by default every core. It never changes a result.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(20, 50, 4, random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, 0.5, random_state=0)
    >>> model = cdmcf.Refiner().fit(scores, labels, groups=videos)
    >>> model.status_
    'validated on held-out videos'
    >>> model.transform(scores, groups=videos).shape
    (1000, 4)
    """

    # For pickles that lack them.
    exclusive: Exclusive = "auto"
    delay: int | None = None
    tune_for: decoder.Measure = "overlap"
    collar: float = 0.2

    def __init__(
        self,
        *,
        scale: Scale = "probability",
        exclusive: Exclusive = "auto",
        delay: int | None = None,
        precision: float | None = None,
        tune_for: decoder.Measure = "overlap",
        collar: float = 0.2,
        n_jobs: int | None = None,
    ) -> None:
        self.scale = scale
        self.exclusive = exclusive
        self.delay = delay
        self.precision = precision
        self.tune_for = tune_for
        self.collar = collar
        self.n_jobs = n_jobs

    def adapt(self, scores: Data, *, groups: Groups = None, lengths: Lengths = None) -> Self:
        """Adapt to `scores` now, and keep that for every later `transform`.

        A model that was fitted to scores with labels stays as it is.

        Parameters
        ----------
        scores : array, tensor, data frame or list of them
            Scores like those to come.
        groups, lengths : optional
            As in `fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(20, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.5, random_state=0)
        >>> model = cdmcf.Refiner().fit(None, labels, groups=videos).adapt(scores, groups=videos)
        >>> model.transform(scores[:50], groups="single").shape
        (50, 4)
        """
        is_fitted = self._model.method == "stack" or "outcome" in self._model.notes
        return self if is_fitted else self._freeze(scores, groups, lengths)

    def stream(self) -> Stream:
        """Start to refine one video as it arrives. The model needs a `delay`.

        Returns
        -------
        Stream
            Many can share the model, on any threads. Fitting it again leaves them as they are.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(20, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.5, random_state=0)
        >>> stream = cdmcf.Refiner(delay=0).fit(scores, labels, groups=videos).stream()
        >>> stream.push(scores[0]).shape
        (1, 4)
        """
        return Stream(self._model)

    def summary(self) -> pd.DataFrame:
        """Tabulate what the model does for each concept.

        Returns
        -------
        pandas.DataFrame
            A row for each concept. `ap_before` and `ap_after` are measured on held-out videos, and
            are NaN where `status` says that they could not be. Each fitted weight is in logits for
            one standard deviation of its feature.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(20, 50, 4, random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, 0.5, random_state=0)
        >>> summary = cdmcf.Refiner().fit(scores, labels, groups=videos).summary()
        >>> bool(summary["ap_after"].mean() > summary["ap_before"].mean())
        True
        """
        model = self._model
        index = pd.Index(model.names or range(model.width), name="concept")
        return pd.DataFrame(_status.columns(model) | decoder.summary_columns(model), index)

    @property
    def status_(self) -> str:
        """What the model does, and how far that was validated, in one line."""
        return _status.status(self._model)

    @property
    def exclusive_(self) -> bool:
        """Whether the model gives each step exactly one class."""
        return self._model.exclusive

    def _check_options(self) -> None:
        super()._check_options()
        check_exclusive(self.exclusive)
        if self.delay is not None:
            check_number("delay", self.delay, 0, native.MAX_DELAY, whole=True)
        decoder.Goal(self.precision, self.tune_for, self.collar)

    def _learn(self, training: Training | None) -> Model:
        if training is None:
            return self._unadapted(0, None).with_exclusive(self.exclusive is True)
        scores, labels, timeline = training.scores, training.labels, training.timeline
        form = Form(
            self.scale, is_exclusive(self.exclusive, scores, labels, self.scale), self.delay
        )
        if labels is None:
            assert scores is not None
            return adapt(scores, timeline.starts, form).with_names(training.names)
        lag = None if self.delay is None else native.LIVE_LAG
        if scores is None or not _overlap(scores, labels):
            model = self._unadapted(labels.shape[1], training.names).with_exclusive(form.exclusive)
            model = LabelSummary.of(labels, timeline, form.exclusive).put_in(model)
            return decoder.from_labels(model, labels, timeline.starts, lag)
        fit = partial(_fitting.fit, form=form, n_jobs=self.n_jobs)
        model = fit(scores, labels, timeline).with_names(training.names)
        goal = decoder.Goal(self.precision, self.tune_for, self.collar)
        return decoder.from_both(model, scores, labels, timeline, goal, lag, self.n_jobs, fit)

    def _unadapted(self, width: int, names: list[str] | None) -> Model:
        return Model.build(
            width=width,
            names=names,
            method="refiner",
            scale=self.scale,
            adapts=True,
            notes={},
            arrays=[],
        )

    def _adapted(self, model: Model, scores: Matched) -> Model:
        labels = LabelSummary.stored_in(model)
        option = self.exclusive if labels is None else model.exclusive
        form = Form(model.scale, is_exclusive(option, scores.values, None, model.scale), self.delay)
        adapted = adapt(scores.values, scores.timeline.starts, form, labels)
        adapted = adapted.with_names(model.names if model.width else scores.table.names)
        adapted = adapted.with_notes(**model.notes)
        return adapted if labels is None else decoder.keep_decoder(labels.put_in(adapted), model)


def _overlap(scores: Matrix, labels: Matrix) -> bool:
    """Whether any concept has both a score and a label."""
    return any(
        (labels[:, column] >= 0).any() and not np.isnan(scores[:, column]).all()
        for column in range(labels.shape[1])
    )


def refine[SameContainer: Container](
    scores: SameContainer,
    *,
    groups: Groups = None,
    lengths: Lengths = None,
    scale: Scale = "probability",
    n_jobs: int | None = None,
) -> SameContainer:
    """Refine scores with no training data, as ``Refiner().fit_transform`` does.

    Parameters
    ----------
    scores : array, tensor, data frame or list of them
        Steps x concepts, or videos x steps x concepts. NaN was not observed.
    groups, lengths : optional
        Which rows make each video, as in `Refiner.fit`.
    scale : {"probability", "logit"}, default "probability"
        "logit" takes any real number, such as a margin or a similarity.
    n_jobs : int, optional
        Threads; by default every core.

    Returns
    -------
    same type as scores
        Probabilities that rank the steps better. Each concept keeps its range, and about as many
        of its steps reach 0.1, 0.5 and 0.9 as did before.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(20, 50, 4, random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, 0.5, random_state=0)
    >>> refined = cdmcf.refine(scores, groups=videos)
    >>> mean_ap = cdmcf.metrics.mean_average_precision
    >>> mean_ap(labels, refined) > mean_ap(labels, scores)
    True
    """
    model = Refiner(scale=scale, n_jobs=n_jobs).set_output(transform="default")
    return model.fit_transform(scores, groups=groups, lengths=lengths)
