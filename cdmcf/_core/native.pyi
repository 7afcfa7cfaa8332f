from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

MAX_STEPS: int
MAX_CONCEPTS: int
MAX_REACH: int
MAX_DELAY: int
FEATURES: int
STATISTICS: int
MAX_LINK_INPUTS: int
MAX_CHAIN: int
LIVE_LAG: int
CHUNK_STEPS: int
CHUNK_OVERLAP: int
WINDOW_STEPS: int
EVENT_FEATURES: int
FEATURE_LOGIT: int
SCORE_STATISTICS: int

def version() -> str: ...
def resolve_isa(isa: int) -> int: ...

class Run:
    def __init__(self, isa: int) -> None: ...
    def cancel(self) -> None: ...

class Miner:
    def __init__(
        self, labels: _Array, starts: _Array, kind: int, tau: float, weak: int, reach: int
    ) -> None: ...
    def grow(self, first: int, last: int, run: Run) -> bytes: ...

class Trees:
    def __init__(self, nodes: _Array, n_concepts: int, kind: int) -> None: ...
    def infer(self, scores: _Array, starts: _Array, inferred: _Array, run: Run) -> None: ...

class Model:
    def __init__(self, source: bytes | list[tuple[int, bytes]]) -> None: ...
    def to_bytes(self) -> bytes: ...
    def sections(self, *tags: int) -> list[tuple[int, bytes]]: ...
    def apply(
        self,
        scores: _Array,
        starts: _Array,
        first: int,
        refined: _Array,
        outcomes: _Array | None,
        run: Run,
    ) -> None: ...
    def logits(self, scores: _Array, logits: _Array, run: Run) -> None: ...
    def delay(self) -> int: ...
    def features(
        self,
        scores: _Array,
        starts: _Array,
        slots: _Array,
        features: _Array,
        link_inputs: _Array,
        run: Run,
    ) -> None: ...
    def cues(self, scores: _Array, starts: _Array, first: int, cues: _Array, run: Run) -> None: ...
    def energy(
        self, scores: _Array, starts: _Array, point: _Array, gradient: _Array, run: Run
    ) -> float: ...
    def decode(self, scores: _Array, refined: _Array | None, starts: _Array, run: Run) -> bytes: ...
    def candidates(
        self, scores: _Array, refined: _Array | None, starts: _Array, run: Run
    ) -> tuple[bytes, bytes]: ...

_Changes = list[tuple[int, int, int, float]]

class Stream:
    def __init__(self, model: Model, decodes: bool, run: Run) -> None: ...
    def push(self, scores: _Array, refined: _Array) -> tuple[int, _Changes]: ...
    def flush(self, refined: _Array) -> tuple[int, _Changes]: ...

def choose_candidates(candidates: _Array) -> None: ...
def adapt(
    scores: _Array,
    starts: _Array,
    scale: int,
    exclusive: bool,
    delay: int,
    weights_only: bool,
    labels: tuple[_Array, _Array, _Array, _Array, _Array, _Array | None] | None,
    coefficients: _Array | None,
    statistics: _Array | None,
    run: Run,
) -> bytes: ...
def decoder_from_lengths(
    log_lengths: _Array, spreads: _Array, exclusive: bool, lag: int, section: _Array
) -> None: ...
def score_statistics(
    scores: _Array, starts: _Array, scale: int, statistics: _Array, run: Run
) -> None: ...
def rows_sum_to_one(scores: _Array, scale: int) -> bool: ...
def pseudo_thresholds(scores: _Array, thresholds: _Array, run: Run) -> None: ...
def average_precision(
    labels: _Array, scores: _Array, first: int, last: int, precisions: _Array, run: Run
) -> None: ...
def precision_ascent(
    query: tuple[_Array, _Array, _Array], scores: _Array, blur: float, ascent: _Array, run: Run
) -> None: ...
def coordinate_search(
    query: tuple[_Array, _Array, _Array],
    scores: _Array,
    lowest: float,
    highest: float,
    most: int,
    weights: _Array,
    run: Run,
) -> float: ...
def best_products(
    records: _Array, scales: _Array, bounds: _Array, shots: _Array, weights: _Array, best: _Array
) -> None: ...
