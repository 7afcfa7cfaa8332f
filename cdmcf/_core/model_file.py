"""A fitted model as the sections of its file (docs/model-file.md)."""

import json
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from enum import IntEnum
from typing import Any

import numpy as np

from cdmcf._core import native, parallel
from cdmcf._core.arrays import SCALES, Indices, Matrix
from cdmcf._core.parallel import Span

METHODS = ("energy", "average", "stack", "smoother", "refiner")  # as numbered in cdmcf.h
MOST_SHARES = 64  # for an executor, to which each share carries a copy of the model
DAMAGED = "the model is damaged; copy it again or fit it again"


class Section(IntEnum):
    HEAD = 1
    NAMES = 2
    NOTES = 3
    PRIORS = 4
    CONTEXT_TREES = 5
    TEMPORAL_TREES = 6
    TERM_WEIGHTS = 7
    STOPPING = 8
    CALIBRATION = 9
    SOURCES = 10
    STACK = 11
    LINKS = 12
    EXAMPLES = 13
    SMOOTHER = 14
    LABEL_LINKS = 15
    SETTINGS = 16
    CONCEPTS = 17
    LINK_WEIGHTS = 18
    CHAIN = 19
    EXCLUSIVE = 24
    DECODER = 25
    TRANSITIONS = 26
    CONTEXT_SHARES = 32


class Model:
    """A model that C has checked, and the parts of it that Python reads."""

    def __init__(self, source: bytes | list[tuple[int, bytes]]) -> None:
        self.handle = native.Model(source)
        first = dict(reversed(self.handle.sections(Section.HEAD, Section.NAMES, Section.NOTES)))
        self.width, method, scale, adapts = np.frombuffer(first[Section.HEAD], "<i4").tolist()
        self.method, self.scale, self.adapts = METHODS[method], SCALES[scale], bool(adapts)
        self.delay = None if self.handle.delay() < 0 else self.handle.delay()
        self.exclusive = bool(self.handle.sections(Section.EXCLUSIVE))
        try:
            names = first.get(Section.NAMES)
            self.names = None if names is None else names.decode().split("\0")[:-1]
            notes = json.loads(first.get(Section.NOTES, b"{}"), parse_int=_whole_number)
            self.notes: dict[str, Any] = dict(notes)
        except ValueError, TypeError, RecursionError:
            raise ValueError(DAMAGED) from None

    def __reduce__(self) -> tuple[type[Model], tuple[bytes]]:
        return Model, (self.handle.to_bytes(),)

    @classmethod
    def build(
        cls,
        *,
        width: int,
        names: list[str] | None,
        method: str,
        scale: str,
        adapts: bool,
        notes: dict[str, Any],
        arrays: Iterable[tuple[Section, Matrix]],
    ) -> Model:
        head = np.array([width, METHODS.index(method), SCALES.index(scale), adapts], "<i4")
        sections: list[tuple[int, bytes]] = [(Section.HEAD, head.tobytes()), _notes(notes)]
        if names is not None:
            sections.append(_names(names))
        return cls(sections + [(tag, array.tobytes()) for tag, array in arrays])

    def with_notes(self, **notes: Any) -> Model:
        return self.with_section(*_notes(self.notes | notes))

    def with_exclusive(self, exclusive: bool) -> Model:
        if exclusive == self.exclusive:
            return self
        return self.with_section(Section.EXCLUSIVE, b"" if exclusive else None)

    def with_section(self, tag: int, content: bytes | None) -> Model:
        """A copy in which the section `tag` is `content` or, for None, is left out."""
        return self.with_sections({tag: content})

    def with_sections(self, contents: Mapping[int, bytes | None]) -> Model:
        kept = [section for section in self.handle.sections() if section[0] not in contents]
        return Model(kept + [(tag, new) for tag, new in contents.items() if new is not None])

    def with_names(self, names: list[str] | None) -> Model:
        return self if names is None else self.with_section(*_names(names))

    def logits(self, scores: Matrix) -> Matrix:
        """The logits that a Refiner makes of scores, as concepts x steps of float32; NaN stays."""
        logits = np.empty(scores.shape[::-1], np.float32)
        parallel.run_one(
            lambda run: self.handle.logits(scores, logits, run), cells=scores.size, title="reading"
        )
        return logits

    def numbers(self, tag: Section, dtype: str = "<f8") -> Matrix:
        """The first section with `tag`; empty if there is none."""
        return np.frombuffer(dict(reversed(self.handle.sections(tag))).get(tag, b""), dtype)

    def noted(self, name: str, *shape: int) -> Matrix | None:
        """The note `name`, if there is one. A file may hold anything, so it must have `shape`."""
        if self.notes.get(name) is None:
            return None
        try:
            return np.array(self.notes[name], np.float64).reshape(shape)
        except TypeError, ValueError:
            raise ValueError(DAMAGED) from None

    def apply(
        self,
        values: Matrix,
        starts: Indices,
        n_jobs: int | None,
        outcomes: Matrix | None = None,
        executor: Executor | None = None,
    ) -> Matrix:
        """The refined scores. `outcomes` is zeros, and receives each video's outcome."""
        if executor is not None:
            return self._apply_on(executor, values, starts, n_jobs or 1, outcomes)
        refined = np.empty(values.shape)

        def refine(part: Span, run: native.Run) -> Matrix | None:
            ends = None if outcomes is None else np.empty_like(outcomes[part.videos])
            rows = part.rows
            self.handle.apply(values, part.starts, rows.start, refined[rows], ends, run)
            return ends

        most = parallel.count_large_spans(values.size, n_jobs)
        parts = parallel.table_spans(starts, self.width, chunks=self.delay is None, most=most)
        found = parallel.run_parts(
            refine, parts, cells=values.size, n_jobs=n_jobs, title="refining"
        )
        for part, ends in zip(parts, found, strict=True):
            if outcomes is not None and ends is not None:
                whole = outcomes[part.videos]
                for count in ("energy", "iterations", "evaluations"):
                    whole[count] += ends[count]
                whole["stop"] = np.maximum(whole["stop"], ends["stop"])
        return refined

    def _apply_on(
        self,
        executor: Executor,
        values: Matrix,
        starts: Indices,
        n_jobs: int,
        outcomes: Matrix | None,
    ) -> Matrix:
        parts = parallel.table_spans(starts, self.width, chunks=False, most=MOST_SHARES)
        shares = [
            (
                values[rows],
                cuts - rows.start,
                n_jobs,
                None if outcomes is None else outcomes[videos],
            )
            for rows, videos, cuts in parts
        ]
        refined = np.empty(values.shape)
        results = parallel.run_tasks(self._apply_share, shares, executor, "refining")
        for part, (found, ends) in zip(parts, results, strict=True):
            refined[part.rows] = found
            if outcomes is not None:
                outcomes[part.videos] = ends
        return refined

    def _apply_share(
        self, values: Matrix, starts: Indices, n_jobs: int, outcomes: Matrix | None
    ) -> tuple[Matrix, Matrix | None]:
        # Arrays that crossed a network may be read-only or misaligned.
        ends = None if outcomes is None else outcomes.copy()
        return self.apply(
            np.require(values, requirements=["C", "A"]), starts.copy(), n_jobs, ends
        ), ends


def _whole_number(digits: str) -> float:
    # An int too large for a float would raise OverflowError wherever it is used.
    return int(digits) if len(digits) < 300 else float(digits)


def _names(names: list[str]) -> tuple[int, bytes]:
    if wrong := [name for name in names if "\0" in name]:
        raise ValueError(f"the concept {wrong[0]!r} holds a NUL character; rename it")
    return Section.NAMES, "".join(f"{name}\0" for name in names).encode()


def _notes(notes: dict[str, Any]) -> tuple[int, bytes]:
    return Section.NOTES, json.dumps(notes, default=lambda array: array.tolist()).encode()
