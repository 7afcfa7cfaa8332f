"""Videos to scored shots. One thread decodes the next batch while the model takes this one."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from cdmcf._core.arrays import Matrix
from cdmcf.search._footage import File
from cdmcf.search._shots import Shot, UnreadableVideo, read_shots

FRAMES_A_BATCH = 16


@dataclass
class ScoredVideo:
    """One video. Each list has an item for each shot."""

    file: File
    times: list[tuple[float, float]] = field(default_factory=list)
    summaries: list[Matrix] = field(default_factory=list)
    keyframes: list[list[tuple[float, bytes]]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    error: str | None = None


_Batch = list[tuple[ScoredVideo, Shot | None]]  # None ends a video


class FrameModel(NamedTuple):
    rows: Callable[[list[Any]], Matrix]  # one for each image
    # From a shot's rows, what is kept of them, and which frames become thumbnails.
    summarise: Callable[[Matrix], tuple[Matrix, list[int]]]
    side: int | None  # to which the shorter side of an image may be shrunk


def scored(files: Sequence[File], rate: float, model: FrameModel) -> Generator[ScoredVideo]:
    """Each video, as soon as it is done."""
    stop = Event()
    progress = tqdm(total=len(files), unit=" videos", disable=None, leave=False)
    with (
        progress,
        closing(_batches(files, rate, model.side, stop)) as batches,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            coming, n_frames = pool.submit(lambda: next(batches, None)), 0
            while batch := coming.result():
                coming = pool.submit(lambda: next(batches, None))
                images = [image for _, shot in batch if shot for image in shot.images]
                rows = iter([row for part in in_batches(images) for row in model.rows(part)])
                n_frames += len(images)
                progress.set_postfix_str(f"{n_frames:,} frames")
                for video, shot in batch:
                    if shot is None:
                        progress.update()
                        yield video
                        continue
                    own = [next(rows) for _ in shot.images]
                    summary, shown = model.summarise(np.array(own))
                    video.times.append((shot.start, shot.end))
                    video.summaries.append(summary)
                    video.keyframes.append([shot.keyframe(frame) for frame in shown])
        finally:
            stop.set()


def in_batches(items: list[Any]) -> Iterator[list[Any]]:
    """In parts of like size, from one to two batches each if there are enough."""
    size = -(-len(items) // max(len(items) // FRAMES_A_BATCH, 1)) or 1
    return (items[first : first + size] for first in range(0, len(items), size))


def _batches(
    files: Sequence[File], rate: float, side: int | None, stop: Event
) -> Generator[_Batch]:
    batch: _Batch = []
    n_frames = 0
    for file in files:
        video = ScoredVideo(file)
        try:
            with closing(read_shots(file.path, rate, side, video.remarks.append)) as shots:
                for shot in shots:
                    if stop.is_set():
                        return
                    if n_frames >= FRAMES_A_BATCH:  # only now, so that a video's end goes with it
                        yield batch
                        batch, n_frames = [], 0
                    batch.append((video, shot))
                    n_frames += len(shot.images)
        except UnreadableVideo as error:
            video.error = str(error)
        batch.append((video, None))
    yield batch
