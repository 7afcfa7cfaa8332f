"""Trees of the relations between concepts, and between steps (Algorithms 1 and 2, Eq. 9)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdmcf._core import native, parallel
from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import check_choice, check_number, find_names
from cdmcf.data import tables
from cdmcf.data.columns import names_or_numbers
from cdmcf.data.tables import Container, Data, Lengths
from cdmcf.data.timelines import Groups

type Kind = Literal["context", "temporal"]
type Pruning = Literal["top-down", "bottom-up"]

KINDS: tuple[Kind, ...] = ("context", "temporal")  # in the order of their numbers in cdmcf.h
NODE = np.dtype([("cue", "<i4"), ("offset", "<i4"), ("steps", "<i4"), ("positives", "<i4")])

TAU = 10.827  # chi-square at 99.9% confidence
REACH = 40
WEAK_SPLITS = {"top-down": 0, "bottom-up": 2}  # that a path may hold before it is pruned
TREES_A_PART, MOST_PARTS = 8, 128


class Condition(NamedTuple):
    """A concept is present, or absent, `offset` steps from the one in question."""

    concept: str
    offset: int
    present: bool

    def __str__(self) -> str:
        name = f"{self.concept}[{self.offset:+d}]" if self.offset else self.concept
        return name if self.present else f"not {name}"


class Rule(NamedTuple):
    """One leaf of a tree: of the `steps` that met the conditions, `positives` had the concept."""

    concept: str
    conditions: tuple[Condition, ...]
    steps: int
    positives: int

    @property
    def probability(self) -> float:
        return self.positives / max(1, self.steps)

    def __repr__(self) -> str:
        given = " | " + ", ".join(map(str, self.conditions)) if self.conditions else ""
        return f"P({self.concept}{given}) = {self.probability:.3g} ({self.steps} steps)"


@dataclass(frozen=True, eq=False, repr=False)
class Relations:
    """One tree for each concept, from `mine_context` or `mine_temporal`.

    Attributes
    ----------
    kind : {"context", "temporal"}
        Whether the trees test other concepts, or the same concept at other steps.
    nodes : numpy.ndarray
        The trees in preorder, as records of ``cue``, ``offset``, ``steps`` and ``positives``.
    concepts : list of str or None
        The concepts' names, if the labels had any.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> labels = pd.DataFrame({"car": [1, 1, 0, 0, 0] * 20, "road": [1, 1, 1, 0, 0] * 20})
    >>> cdmcf.mine_context(labels)
    <context relations: 2 trees, 4 leaves>
    """

    kind: Kind
    nodes: NDArray[np.void]  # in preorder: a split, its present side, then its absent side
    concepts: list[str] | None = None

    def __repr__(self) -> str:
        return f"<{self.kind} relations: {len(self.n_leaves)} trees, {self.n_leaves.sum()} leaves>"

    @property
    def bounds(self) -> Indices:
        """Each tree's first node, then the number of nodes."""
        # A tree has one more leaf than splits, so the running excess first peaks at its end.
        excess = np.maximum.accumulate(np.cumsum(np.where(self.nodes["cue"] < 0, 1, -1)))
        return np.concatenate(([0], np.searchsorted(excess, np.arange(excess[-1]) + 1) + 1))

    @property
    def n_leaves(self) -> Indices:
        """The number of leaves in each concept's tree."""
        return (np.diff(self.bounds) + 1) // 2

    def rules(self, concept: str | int) -> list[Rule]:
        """List the leaves of one concept's tree.

        Parameters
        ----------
        concept : str or int
            Its name or its column.

        Returns
        -------
        list of Rule
            Each has its ``conditions``, the ``steps`` that met them, how many were ``positives``,
            and their ratio as ``probability``.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> labels = pd.DataFrame({"car": [1, 1, 0, 0, 0] * 20, "road": [1, 1, 1, 0, 0] * 20})
        >>> cdmcf.mine_context(labels).rules("car")
        [P(car | road) = 0.667 (60 steps), P(car | not road) = 0 (40 steps)]
        """
        bounds = self.bounds
        names = names_or_numbers(self.concepts, len(bounds) - 1)
        if isinstance(concept, str):
            (concept,) = find_names(concept, names, "concept")
        check_number("concept", concept, 0, len(names) - 1, whole=True)
        return list(_leaves(self.nodes[bounds[concept] : bounds[concept + 1]], concept, names))

    def infer[SameContainer: Container](
        self,
        scores: SameContainer,
        *,
        groups: Groups = None,
        lengths: Lengths = None,
        n_jobs: int | None = None,
    ) -> SameContainer:
        """Infer each concept's probability from its cues alone (equation 9).

        Parameters
        ----------
        scores : array, tensor, data frame or list of them
            Probabilities or labels.
        groups, lengths : array-like, optional
            Which rows make each video, as in `Refiner.fit`. Contextual trees need neither.
        n_jobs : int, optional
            Threads; by default, every core. It never changes a result.

        Returns
        -------
        the same type as `scores`
            The inferred probabilities.

        Examples
        --------
        >>> import cdmcf, pandas as pd
        >>> labels = pd.DataFrame({"car": [1, 1, 0, 0, 0] * 20, "road": [1, 1, 1, 0, 0] * 20})
        >>> cdmcf.mine_context(labels).infer(pd.DataFrame({"car": [0.5], "road": [0.9]})).round(2)
           car  road
        0  0.6  0.67
        """
        groups = "independent" if self.kind == "context" else groups
        table = tables.as_scores(scores, "probability", groups=groups, lengths=lengths)
        matched = tables.match(table, self.concepts, len(self.n_leaves))
        return matched.restore(infer_sorted(self, matched.values, matched.timeline.starts, n_jobs))


def infer_sorted(
    relations: Relations, values: Matrix, starts: Indices, n_jobs: int | None
) -> Matrix:
    """`Relations.infer` on checked scores or labels whose videos begin at `starts`."""
    trees = native.Trees(relations.nodes, values.shape[1], KINDS.index(relations.kind))
    inferred = np.empty(values.shape)
    if relations.kind == "context":
        starts = np.append(np.arange(0, len(values), 256), len(values))
    parallel.run_parts(
        lambda part, run: trees.infer(values, part.starts, inferred, run),
        parallel.table_spans(starts, values.shape[1], chunks=False),
        cells=values.size,
        n_jobs=n_jobs,
        title="inferring",
    )
    return inferred


def _leaves(nodes: NDArray[np.void], target: int, names: list[str]) -> Iterator[Rule]:
    paths: list[tuple[Condition, ...]] = [()]
    for cue, offset, steps, positives in nodes.tolist():
        path = paths.pop()
        if cue < 0:
            yield Rule(names[target], path, steps, positives)
        else:
            paths += [(*path, Condition(names[cue], offset, side)) for side in (False, True)]


@dataclass(frozen=True)
class Mining:
    """The settings that trees are grown with."""

    tau: float = TAU
    pruning: Pruning = "top-down"
    reach: int = REACH
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        check_number("tau", self.tau, 1e-6, np.inf)
        check_choice("pruning", self.pruning, WEAK_SPLITS)
        check_number("reach", self.reach, 1, native.MAX_REACH, whole=True)

    def mine(
        self, kind: Kind, labels: Matrix, starts: Indices, names: list[str] | None = None
    ) -> Relations:
        weak_splits = WEAK_SPLITS[self.pruning]
        miner = native.Miner(labels, starts, KINDS.index(kind), self.tau, weak_splits, self.reach)
        forests = parallel.run_parts(
            lambda part, run: miner.grow(*part, run),
            parallel.spans(labels.shape[1], max(TREES_A_PART, labels.shape[1] // MOST_PARTS)),
            cells=labels.size,
            n_jobs=self.n_jobs,
            title=f"mining {kind} relations",
        )
        return Relations(kind, np.frombuffer(b"".join(forests), NODE), names)


def mine_context(
    labels: Data,
    *,
    lengths: Lengths = None,
    tau: float = TAU,
    pruning: Pruning = "top-down",
    n_jobs: int | None = None,
) -> Relations:
    """Mine trees that predict each concept from the others in its step (Algorithm 1).

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 for unknown.
    lengths : array-like, optional
        The steps of each video in a padded batch.
    tau : float, default 10.827
        The chi-square that a split needs. The default is 99.9% confidence.
    pruning : {"top-down", "bottom-up"}, default "top-down"
        With "bottom-up" (Appendix A), two splits on a path may fall short of `tau`, and stay if
        a significant split lies below them.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Returns
    -------
    Relations
        A tree for each concept.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> labels = pd.DataFrame({"car": [1, 1, 0, 0, 0] * 20, "road": [1, 1, 1, 0, 0] * 20})
    >>> cdmcf.mine_context(labels).rules("road")[0]
    P(road | car) = 1 (40 steps)
    """
    table = tables.as_labels(labels, lengths=lengths)
    starts = np.unique(np.array([0, len(table.values)], np.int64))
    return Mining(tau, pruning, n_jobs=n_jobs).mine("context", table.values, starts, table.names)


def mine_temporal(
    labels: Data,
    *,
    groups: Groups = None,
    lengths: Lengths = None,
    tau: float = TAU,
    pruning: Pruning = "top-down",
    reach: int = REACH,
    n_jobs: int | None = None,
) -> Relations:
    """Mine trees that predict each concept from itself at nearby steps (Algorithm 2).

    Parameters
    ----------
    labels : array, tensor, data frame or list of them
        Steps x concepts: 1, 0, or -1 for unknown.
    groups, lengths : array-like, optional
        Which rows make each video, as in `Refiner.fit`.
    tau : float, default 10.827
        The chi-square that a split needs. The default is 99.9% confidence.
    pruning : {"top-down", "bottom-up"}, default "top-down"
        With "bottom-up" (Appendix A), two splits on a path may fall short of `tau`, and stay if
        a significant split lies below them.
    reach : int, default 40
        How many steps a temporal tree may look each way; at most 1,000.
    n_jobs : int, optional
        Threads; by default, every core. It never changes a result.

    Returns
    -------
    Relations
        A tree for each concept.

    Examples
    --------
    >>> import cdmcf, pandas as pd
    >>> labels = pd.DataFrame({"rain": [0] * 50 + [1] * 50})
    >>> cdmcf.mine_temporal(labels, groups="single").rules("rain")[0]
    P(rain | rain[-1]) = 1 (49 steps)
    """
    table = tables.as_labels(labels, groups=groups, lengths=lengths)
    timeline = table.timeline.filled
    mining = Mining(tau, pruning, reach, n_jobs)
    return mining.mine("temporal", timeline.sort(table.values), timeline.starts, table.names)
