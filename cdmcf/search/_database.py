"""The index file: its schema, its version and its transactions. See docs/index-format.md."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cdmcf._core.arrays import Matrix

APPLICATION_ID = int.from_bytes(b"CDMI")
VERSION = 2
LOCK_SECONDS = 60

# What users gave. A change here needs a new VERSION, and a way to open the older files.
SOURCES = [
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    "CREATE TABLE concepts (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE videos (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, fingerprint TEXT NOT NULL,
        width INTEGER NOT NULL, absent REAL)""",
    """CREATE TABLE shots (
        id INTEGER PRIMARY KEY, video INTEGER NOT NULL REFERENCES videos,
        number INTEGER NOT NULL, step, start REAL, end REAL, UNIQUE (video, number))""",
    """CREATE TABLE raw (
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE, scores BLOB NOT NULL)""",
    """CREATE TABLE keyframes (
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE,
        time REAL NOT NULL, jpeg BLOB NOT NULL)""",
    """CREATE TABLE subtitles (
        video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE, name TEXT NOT NULL,
        cues TEXT NOT NULL, PRIMARY KEY (video, name))""",
    """CREATE VIRTUAL TABLE transcripts
        USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2')""",
]
# The sources that format 2 added.
ADDED = {
    "files": """(video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE,
        digest TEXT NOT NULL, recipe TEXT NOT NULL)""",
    "embeddings": """(
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE, views BLOB NOT NULL)""",
    "second_keyframes": """(shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE,
        time REAL NOT NULL, jpeg BLOB NOT NULL)""",
    "directions": "(concept TEXT PRIMARY KEY, vector BLOB NOT NULL)",
}
# What is computed from all of it. Temporary tables of these names stand in while it is stale.
DERIVED = {
    "blocks": "(id INTEGER PRIMARY KEY, size INTEGER NOT NULL)",
    "places": "(place INTEGER PRIMARY KEY, shot INTEGER NOT NULL UNIQUE, name TEXT NOT NULL)",
    "refined": """(block INTEGER NOT NULL, concept TEXT NOT NULL, scores BLOB NOT NULL,
        PRIMARY KEY (block, concept))""",
}
BLOCK_BITS = 32  # a key of `places` is a block's id, then this many bits of position


class Database:
    """A connection to an index of a version that this release reads."""

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name an index file")
        if not path.exists() and not (create and path.parent.is_dir()):
            cure = f"make the folder {path.parent} first" if create else "make it with cdmcf index"
            raise ValueError(f"there is no index {path}; {cure}")
        with self._explaining():
            self._connection = sqlite3.connect(
                path.absolute(), timeout=LOCK_SECONDS, isolation_level=None
            )
        self.execute = self._connection.execute
        self.close = self._connection.close
        try:
            with self._explaining():
                self.execute("PRAGMA foreign_keys = ON")
                self.execute("PRAGMA page_size = 16384")  # holds rows of scores with little waste
            self._check(create)
        except BaseException:
            self.close()
            raise

    def _check(self, create: bool) -> None:
        with self.transaction():
            is_new = create and self.value("PRAGMA page_count") == 0
        with self.transaction(write=is_new):
            if is_new and not self.value("SELECT count(*) FROM sqlite_master"):
                self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {VERSION}")
                for statement in SOURCES:
                    self.execute(statement)
                self.create(ADDED | DERIVED)
            if self.value("PRAGMA application_id") != APPLICATION_ID:
                raise self._foreign()
            if (version := self.value("PRAGMA user_version")) > VERSION:
                raise ValueError(
                    f"{self.path} has index format {version}, and this release reads up to "
                    f"{VERSION}; upgrade cdmcf"
                )

    def create(self, tables: dict[str, str], *, temporary: bool = False) -> None:
        for table, columns in tables.items():
            self.execute(f"CREATE {'TEMP ' * temporary}TABLE {table} {columns}")

    def drop_temporary(self) -> None:
        query = "SELECT type, name FROM sqlite_temp_master WHERE type IN ('table', 'view')"
        for kind, name in self.execute(query).fetchall():
            self.execute(f"DROP {kind} temp.{name}")

    def _foreign(self) -> ValueError:
        return ValueError(f"{self.path} is not a cdmcf index; name another file")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from None
            cure = {
                sqlite3.SQLITE_BUSY: "; try again when the other run has ended",
                sqlite3.SQLITE_CORRUPT: "; restore a copy, or build it again",
            }
            raise ValueError(f"{self.path}: {error}{cure.get(code, '')}") from None

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """See one state of the file, and change it whole or not at all."""
        with self._explaining(), self._connection:
            self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    def executemany(self, statement: str, rows: Iterable[Any]) -> None:
        # Python answers Ctrl-C in a generator, but not while C draws on an iterator of its own.
        self._connection.executemany(statement, (row for row in rows))

    def value(self, query: str, *parameters: object) -> Any:
        """The first cell of the answer, or None."""
        row = self.execute(query, parameters).fetchone()
        return None if row is None else row[0]

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.execute(query, parameters)]

    def setting(self, name: str) -> Any:
        return self.value("SELECT value FROM settings WHERE name = ?", name)

    def set(self, **settings: object) -> None:
        self.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    def directions(self) -> dict[str, Matrix]:
        rows = self.execute("SELECT concept, vector FROM directions ORDER BY concept")
        return {concept: np.frombuffer(vector, "<f4") for concept, vector in rows}


def narrowest(values: Matrix) -> Matrix:
    """Little-endian float32 if that loses nothing, and else float64."""
    with np.errstate(over="ignore"):
        narrow = np.ascontiguousarray(values, "<f4")
    is_exact = values.itemsize == 4 or np.array_equal(narrow, values, equal_nan=True)
    return narrow if is_exact else np.ascontiguousarray(values, "<f8")
