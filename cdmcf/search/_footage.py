"""Video files: finding them, naming them, and scoring their shots."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cdmcf._core.paths import PathLike, files_in
from cdmcf.search._scorer import Scorer
from cdmcf.search._shots import UnreadableVideo, read_shots
from cdmcf.search._videos import Video

SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
_IMAGES_A_BATCH = 8


def video_files(paths: Iterable[PathLike]) -> list[Path]:
    found = []
    for path in map(Path, paths):
        if not (inside := files_in(path, SUFFIXES) if path.is_dir() else [path]):
            raise ValueError(f"the folder {path} holds no video; name the files")
        found += inside
    return found


def name_of(path: Path, home: Path) -> str:
    """The same name however the path was typed: from the index's folder if it is inside."""
    whole = path.parent.resolve() / path.name
    name = (whole.relative_to(home) if whole.is_relative_to(home) else whole).as_posix()
    return os.fsencode(name).decode(errors="backslashreplace")


def fingerprint(path: Path, concepts: list[str]) -> str:
    try:
        status = path.stat()
    except OSError as error:
        raise UnreadableVideo(error.strerror) from None
    state = [status.st_size, int(status.st_mtime), sorted(concepts)]
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()


def scored(path: Path, name: str, concepts: list[str], scorer: Scorer) -> Video:
    """Cut and score a video, holding only a few full pictures at a time."""
    state, blocks, times, keyframes = fingerprint(path, concepts), [], [], []
    progress = tqdm(desc=path.name, unit=" shots", disable=None, leave=False)
    with closing(read_shots(path)) as shots, progress:
        while batch := list(islice(shots, _IMAGES_A_BATCH)):
            times += [(shot.start, shot.end) for shot in batch]
            keyframes += [(shot.time, shot.thumbnail()) for shot in batch]
            block = np.asarray(scorer([shot.image for shot in batch], list(concepts)), float)
            if block.shape != (len(batch), len(concepts)) or not np.isfinite(block).all():
                raise ValueError(
                    f"the scorer must return finite numbers of shape ({len(batch)}, "
                    f"{len(concepts)}), images x concepts; for {path} it gave {block.shape}"
                )
            blocks.append(block)
            progress.update(len(batch))
    return Video(name, state, np.concatenate(blocks), times=times, keyframes=keyframes)
