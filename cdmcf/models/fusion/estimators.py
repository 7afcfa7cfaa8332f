"""Multi-cue fusion as Weng and Chuang published it."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from cdmcf import metrics
from cdmcf._core import parallel
from cdmcf._core.arrays import Matrix, Scale
from cdmcf._core.errors import check_choice, check_number, warn
from cdmcf._core.model_file import DAMAGED, Model, Section
from cdmcf.data import tables
from cdmcf.data.columns import label_rates, observed_mean
from cdmcf.data.tables import Container, Data, Lengths, Matched, Table
from cdmcf.data.timelines import Groups, Timeline
from cdmcf.metrics._precision import column_precisions
from cdmcf.models.estimator import Estimator, Training
from cdmcf.models.fusion import pseudo
from cdmcf.models.fusion.relations import (
    KINDS,
    NODE,
    REACH,
    TAU,
    Kind,
    Mining,
    Pruning,
    Relations,
    infer_sorted,
)

DETECTOR_WEIGHT = 0.4  # the paper's stand-in for a detector's AP
FOLDS = 3
LEAST_SPREAD = 1e-6  # below which a result varies only by rounding
TREE_SECTIONS = {"context": Section.CONTEXT_TREES, "temporal": Section.TEMPORAL_TREES}
STOPS = ("converged", "precision", "iterations", "not finite")  # as numbered in cdmcf.h
OUTCOME = np.dtype(
    [("energy", "f8"), ("iterations", "i4"), ("evaluations", "i4"), ("stop", "i4")], align=True
)


class Fusion(NamedTuple):
    """Refined scores, and for each stretch of steps with no gap, how its minimisation ended."""

    scores: Any  # in the container that was given
    energy: Matrix
    iterations: Matrix
    evaluations: Matrix
    stop: list[str]


class Term(NamedTuple):
    relations: Relations
    weights: Matrix


class MCF(Estimator):
    """Multi-cue fusion, as Weng and Chuang published it.

    It mines trees from labels, then pulls the scores toward what the trees infer. `fit` needs
    labels, but no scores. It suits weak detectors of many related concepts; try `Refiner` first.

    Parameters
    ----------
    cues : {"context", "temporal"} or a sequence of them, default both
        The kinds of relation to use.
    weights : {"cv", "equal"}, default "cv"
        With "cv", each tree weighs its three-fold AP, and the detector 0.4 (section 4.3.4).
    combine : {"energy", "average"}, default "energy"
        "energy" minimises one energy. "average" fuses each kind of cue alone, then averages the
        two results after normalising them (MCF-AC, section 5.2).
    pruning : {"top-down", "bottom-up"}, default "top-down"
        With "bottom-up" (Appendix A), two splits on a path may fall short of `tau`, and stay if
        a significant split lies below them.
    tau : float, default 10.827
        The chi-square that a split needs. The default is 99.9% confidence.
    reach : int, default 40
        How many steps a temporal tree may look each way; at most 1,000.
    scale : {"probability", "logit"}, default "probability"
        "logit" for scores that are not probabilities.
    precision : float, optional
        The precision that `thresholds_` aim for, in place of the best F1.
    tol : float, default 1e-4
        Minimising stops when the gradient's root mean square is within this.
    max_iter : int, default 500
        The most iterations for each video.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
    >>> model = cdmcf.MCF().fit(None, labels, groups=videos)
    >>> model.score(scores, labels, groups=videos) > 0.4  # the raw scores have 0.3
    True
    """

    _mines_scores = False
    _learns_without_labels = False

    def __init__(
        self,
        cues: Kind | Sequence[Kind] = KINDS,
        *,
        weights: Literal["cv", "equal"] = "cv",
        combine: Literal["energy", "average"] = "energy",
        pruning: Pruning = "top-down",
        tau: float = TAU,
        reach: int = REACH,
        scale: Scale = "probability",
        precision: float | None = None,
        tol: float = 1e-4,
        max_iter: int = 500,
        n_jobs: int | None = None,
    ) -> None:
        self.cues = cues
        self.weights = weights
        self.combine = combine
        self.pruning = pruning
        self.tau = tau
        self.reach = reach
        self.scale = scale
        self.precision = precision
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def adapt(self, scores: Data, *, groups: Groups = None, lengths: Lengths = None) -> Self:
        """Learn from `scores` now what each `transform` would learn from its own, and keep it.

        That is the trees of `CDMCF`, and the normalisation of ``combine="average"``. Afterwards a
        video's result depends on no other video, and C can apply the model.

        Parameters
        ----------
        scores : array, tensor, data frame or list of them
            Scores like those to come.
        groups, lengths : array-like, optional
            Which rows make each video, as in `Refiner.fit`.

        Returns
        -------
        self
            The same estimator.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
        >>> model = cdmcf.CDMCF().fit(None, labels, groups=videos).adapt(scores, groups=videos)
        >>> [relations.kind for relations in model.relations_]
        ['context', 'temporal', 'context', 'temporal']
        """
        is_fixed = not (self._mines_scores or self._model.notes.get("normalises"))
        return self if is_fixed else self._freeze(scores, groups, lengths)

    def fuse(self, scores: Data, *, groups: Groups = None, lengths: Lengths = None) -> Fusion:
        """Refine scores as `transform` does, and report on each minimisation.

        Parameters
        ----------
        scores : array, tensor, data frame or list of them
            The detector's scores.
        groups, lengths : array-like, optional
            Which rows make each video, as in `Refiner.fit`.

        Returns
        -------
        Fusion
            A named tuple of the refined ``scores`` and, for each video or stretch with no gap,
            its ``energy``, ``iterations``, ``evaluations`` and reason to ``stop``.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
        >>> model = cdmcf.MCF().fit(None, labels, groups=videos)
        >>> set(model.fuse(scores, groups=videos).stop)
        {'converged'}
        """
        model, matched = self._prepare(scores, groups, lengths)
        refined, ends = self._minimise(model, matched)
        stops = [STOPS[stop] for stop in ends["stop"]]
        counts = ends["iterations"], ends["evaluations"]
        return Fusion(matched.restore(refined), ends["energy"], *counts, stops)

    def energy[SameContainer: Container](
        self, point: Data, scores: SameContainer, *, groups: Groups = None, lengths: Lengths = None
    ) -> tuple[float, SameContainer]:
        """Evaluate the energy of equation 12 as if `scores` had been refined to `point`.

        Parameters
        ----------
        point : array, tensor, data frame or list of them
            Candidate refined scores, with the model's concepts in its order.
        scores : array, tensor, data frame or list of them
            The detector's scores, of the same shape.
        groups, lengths : array-like, optional
            Which rows make each video, as in `Refiner.fit`.

        Returns
        -------
        energy : float
            The sum over all videos.
        gradient : the same type as `scores`
            Its derivative by each cell of `point`.

        Examples
        --------
        >>> import cdmcf
        >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
        >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
        >>> model = cdmcf.MCF().fit(None, labels, groups=videos)
        >>> refined = model.transform(scores, groups=videos)
        >>> before, _ = model.energy(scores, scores, groups=videos)
        >>> after, gradient = model.energy(refined, scores, groups=videos)
        >>> after < before, bool(abs(gradient).max() < 0.01)
        (True, True)
        """
        table = self._checked(scores, groups, lengths)
        # A dropped row has no place in `point`, so here it cuts its video.
        model, matched = self._prepare(table, replace(table.timeline, dropped=None))
        if model.method != "energy":
            raise ValueError("combine='average' has no single energy; use combine='energy'")
        at = self._match_point(point, matched, lengths)
        gradient = np.empty(at.shape)
        evaluate = partial(
            model.handle.energy, matched.values, matched.timeline.starts, at, gradient
        )
        value = parallel.run_one(evaluate, cells=at.size, title="evaluating")
        return value, matched.restore(gradient)

    @staticmethod
    def _match_point(point: Data, scores: Matched, lengths: Lengths) -> Matrix:
        values = tables.as_scores(point, "logit", lengths=lengths).values
        if scores.columns is not None or values.shape != scores.values.shape:
            raise ValueError("point and scores must both have the model's concepts, in its order")
        return scores.timeline.sort(values.astype(np.float64))

    @property
    def relations_(self) -> list[Relations]:
        """The trees of the labels, then those of the pseudo-labels once adapted."""
        return stored_relations(self._model)

    @property
    def weights_(self) -> Matrix:
        """Each concept's weights: a row for the detector, then one for each of `relations_`."""
        return self._model.numbers(Section.TERM_WEIGHTS).reshape(1 + len(self.relations_), -1)

    @property
    def _kinds(self) -> list[Kind]:
        cues = [self.cues] if isinstance(self.cues, str) else self.cues
        if not isinstance(cues, Sequence):
            raise ValueError(f"cues must be a name, or a list or tuple of names, not {cues!r}")
        if not cues:
            raise ValueError("cues is empty; choose 'context', 'temporal' or both")
        for cue in cues:
            check_choice("a cue", cue, KINDS)
        return [kind for kind in KINDS if kind in cues]

    @property
    def _normalises(self) -> bool:
        return self.combine == "average" and len(self._kinds) > 1

    @property
    def _notes(self) -> dict[str, Any]:
        return {"normalises": True} if self._normalises else {}

    @property
    def _mining(self) -> Mining:
        return Mining(self.tau, self.pruning, self.reach, self.n_jobs)

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("weights", self.weights, ("cv", "equal"))
        check_choice("combine", self.combine, ("energy", "average"))
        _ = self._kinds, self._mining  # each checks its own, which a fit with no labels never uses
        check_number("tol", self.tol, 0, 1)
        check_number("max_iter", self.max_iter, 1, 1e6, whole=True)

    def _learn(self, training: Training | None) -> Model:
        if training is None or training.labels is None:
            raise ValueError("MCF needs labels: call fit(None, labels), or use CDMCF without them")
        terms = self._mine(training.labels, training.timeline)
        priors = label_rates(training.labels)
        notes = {"label_weights": [term.weights for term in terms]}
        adapts = self._mines_scores or self._normalises
        model = self._assemble(terms, priors, training.names, notes | self._notes, adapts)
        if training.scores is None:
            return model
        scores = Matched(Table(training.scores), training.timeline, None, training.scores)
        adapted = self._adapted(model, scores) if model.adapts else model
        refined = self._apply(adapted, scores)
        found = metrics.best_thresholds(training.labels, refined, precision=self.precision)
        return (model if self._mines_scores else adapted).with_notes(thresholds=found)

    def _adapted(self, model: Model, scores: Matched) -> Model:
        terms, priors = self._terms_for(model, scores)
        names = model.names if model.width else scores.table.names
        adapted = self._assemble(terms, priors, names, model.notes, adapts=False)
        if not (model.notes.get("normalises") and terms and len(scores.values)):
            return adapted

        def spread(kind: Kind) -> Matrix:
            own = [term for term in terms if term.relations.kind == kind]
            alone = self._assemble(own, priors, None, {}, adapts=False)
            return self._minimise(alone, scores)[0].std(axis=0)

        # This weighted mean ranks as the mean of the two z-scores does, but keeps the scale.
        context, temporal = map(spread, KINDS)
        both_vary = np.minimum(context, temporal) > LEAST_SPREAD
        shares = np.where(both_vary, temporal / np.where(both_vary, context + temporal, 1), 0.5)
        return adapted.with_section(Section.CONTEXT_SHARES, shares.tobytes())

    def _terms_for(self, model: Model, scores: Matched) -> tuple[list[Term], Matrix]:
        """The terms and priors with which to fuse `scores`."""
        noted = model.noted("label_weights", -1, model.width)
        weights: Matrix = np.empty(0) if noted is None else noted
        # Those of the labels come first.
        terms = list(map(Term, stored_relations(model), weights, strict=False))
        priors = model.numbers(Section.PRIORS)
        if terms and weights.shape != (len(terms), len(priors)):
            raise ValueError(DAMAGED)
        return terms, priors

    def _mine(self, labels: Matrix, timeline: Timeline) -> list[Term]:
        mining = self._mining
        # A concept that was never labelled has an empty tree, which must not pull it to zero.
        known = np.where(labels.max(axis=0, initial=-1) >= 0, 1.0, 0.0)
        return [
            Term(
                mining.mine(kind, labels, timeline.starts),
                known if self.weights == "equal" else _reliability(mining, kind, labels, timeline),
            )
            for kind in self._kinds
        ]

    def _assemble(
        self,
        terms: list[Term],
        priors: Matrix,
        names: list[str] | None,
        notes: dict[str, Any],
        adapts: bool,
    ) -> Model:
        detector = np.full(len(priors), 1.0 if self.weights == "equal" else DETECTOR_WEIGHT)
        arrays = [
            (Section.PRIORS, priors),
            (Section.TERM_WEIGHTS, np.array([detector, *(term.weights for term in terms)])),
            (Section.STOPPING, np.array([self.tol, self.max_iter], np.float64)),
            *((TREE_SECTIONS[relations.kind], relations.nodes) for relations, _ in terms),
        ]
        return Model.build(
            width=len(priors),
            names=names,
            method=self.combine,
            scale=self.scale,
            adapts=adapts,
            notes=notes,
            arrays=arrays,
        )

    def _minimise(
        self, model: Model, scores: Matched, executor: Executor | None = None
    ) -> tuple[Matrix, Matrix]:
        starts = scores.timeline.starts
        ends = np.zeros(len(starts) - 1, OUTCOME)
        return model.apply(scores.values, starts, self.n_jobs, ends, executor), ends

    def _apply(self, model: Model, scores: Matched, executor: Executor | None = None) -> Matrix:
        refined, ends = self._minimise(model, scores, executor)
        for stop, cure in [("iterations", "raise max_iter or tol"), ("not finite", "fit again")]:
            if count := np.count_nonzero(ends["stop"] == STOPS.index(stop)):
                warn(f"{count} of {len(ends)} videos or stretches did not converge; {cure}")
        return refined


class CDMCF(MCF):
    """Cross-domain fusion: `MCF`, with trees mined from the scores that it transforms too.

    Fitted without labels, it is the paper's unsupervised method.

    Parameters
    ----------
    cues, weights, combine, pruning, tau, reach, scale, precision, tol, max_iter, n_jobs
        As in `MCF`.

    Examples
    --------
    >>> import cdmcf
    >>> labels, videos = cdmcf.simulate.concept_labels(random_state=0)
    >>> scores = cdmcf.simulate.detector_scores(labels, random_state=0)
    >>> cdmcf.CDMCF().fit_transform(scores, groups=videos).shape
    (6000, 20)
    """

    _mines_scores = True

    def _learn(self, training: Training | None) -> Model:
        if training is None:
            return self._assemble([], np.empty(0), None, self._notes, adapts=True)
        return super()._learn(training)

    def _terms_for(self, model: Model, scores: Matched) -> tuple[list[Term], Matrix]:
        labelled, priors = super()._terms_for(model, scores)
        values = pseudo.probabilities(scores.values, model.scale)
        guesses = pseudo.discriminant_labels(values)
        terms = self._mine(guesses, scores.timeline) if len(guesses) else []
        if labelled and terms and self.weights == "cv":
            labelled, terms = _share_weights(labelled, terms)
        return labelled + terms, priors if labelled else observed_mean(values)


def stored_relations(model: Model) -> list[Relations]:
    return [
        Relations(kind, np.frombuffer(content, NODE), model.names)
        for tag, content in model.handle.sections()
        for kind in KINDS
        if tag == TREE_SECTIONS[kind]
    ]


def kind_share(model: Model, kind: Kind, column: int) -> float:
    """How much of a concept's average is its result with the relations of `kind`."""
    shares = model.numbers(Section.CONTEXT_SHARES)
    context = float(shares[column]) if shares.size else 0.5
    return context if kind == "context" else 1 - context


def _reliability(mining: Mining, kind: Kind, labels: Matrix, timeline: Timeline) -> Matrix:
    """Each concept's AP when held-out labels feed its tree; 0 where no fold has a positive."""
    folds = timeline.folds(FOLDS)
    precisions = []
    for fold in range(FOLDS):
        kept, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        relations = mining.mine(kind, labels[kept], timeline.select(kept).starts)
        truth = labels[held_out]
        inferred = infer_sorted(relations, truth, timeline.select(held_out).starts, mining.n_jobs)
        precisions.append(column_precisions(truth, inferred, mining.n_jobs))
    by_fold = np.array(precisions)
    return np.nansum(by_fold, axis=0) / np.isfinite(by_fold).sum(axis=0).clip(1)


def _share_weights(labelled: list[Term], guessed: list[Term]) -> tuple[list[Term], list[Term]]:
    """Two relations of a kind together weigh what the better one would alone (section 4.3.4)."""
    pairs = [(a.weights, b.weights) for a, b in zip(labelled, guessed, strict=True)]
    shares = [np.maximum(a, b) / np.where(a + b > 0, a + b, 1) for a, b in pairs]

    def scaled(terms: list[Term]) -> list[Term]:
        return [Term(t.relations, z * t.weights) for t, z in zip(terms, shares, strict=True)]

    return scaled(labelled), scaled(guessed)
