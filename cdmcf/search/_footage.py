"""Video files: finding them, naming them, and knowing them again."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cdmcf._core.paths import PathLike, files_in
from cdmcf.search import _videos
from cdmcf.search._database import Database

SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
_PIECES, _PIECE_BYTES = 16, 1 << 18  # of a large file, that make its digest

# What a video's scores depend on, beside the file and the scorer.
type Recipe = Sequence[str | float]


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


def fingerprint(path: Path, recipe: Recipe) -> str:
    """Tells without reading a file that there is nothing to do."""
    status = path.stat()
    return _hashed([status.st_size, int(status.st_mtime), recipe])


def _hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    fingerprint: str
    digest: str  # of its bytes
    recipe: str

    @classmethod
    def read(cls, path: Path, name: str, recipe: Recipe) -> File:
        size = path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with path.open("rb") as file:
            for piece in range(_PIECES):
                file.seek(max(size - _PIECE_BYTES, 0) * piece // (_PIECES - 1))
                digest.update(file.read(_PIECE_BYTES))
        return cls(path, name, fingerprint(path, recipe), digest.hexdigest(), _hashed(recipe))

    def record(self, database: Database) -> None:
        video = _videos.video_id(database, self.name)
        database.execute(
            "UPDATE videos SET fingerprint = ? WHERE id = ?", (self.fingerprint, video)
        )
        database.execute("REPLACE INTO files VALUES (?, ?, ?)", (video, self.digest, self.recipe))

    def claim_entry(self, database: Database, home: Path, concepts: list[str]) -> bool:
        """Take over the entry that this file had under another name. Is that entry up to date?"""
        # Format 1 kept no digest, but a move leaves the fingerprint that it kept unchanged.
        old = fingerprint(self.path, sorted(concepts))
        twins = database.execute(
            """SELECT id, name, recipe, fingerprint FROM videos LEFT JOIN files ON video = id
            WHERE digest = ? OR (digest IS NULL AND fingerprint = ?) ORDER BY name != ?""",
            (self.digest, old, self.name),
        ).fetchall()
        for video, name, recipe, known in twins:
            if name == self.name or not (home / name).exists():
                if name != self.name:
                    if (overwritten := _videos.video_id(database, self.name)) is not None:
                        _videos.remove(database, overwritten)
                    _videos.rename(database, video, self.name)
                if is_current := recipe == self.recipe or known == self.fingerprint:
                    self.record(database)
                return is_current
        return False
