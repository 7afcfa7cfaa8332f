"""Indexes of format 1: read as they are, and made format 2 when they are first written to."""

import numpy as np

from cdmcf.search._database import ADDED, DERIVED, VERSION, Database

# All of a format-1 index is one block.
_BLOCKS = "SELECT 0 AS id, place + 1 AS size FROM main.places ORDER BY place DESC LIMIT 1"
_REFINED = "SELECT 0 AS block, concept, scores FROM main.{}"


def is_old(database: Database) -> bool:
    return database.value("PRAGMA user_version") < VERSION


def is_stale(database: Database) -> bool:
    """Format 1 also made up refined scores for the concepts that a video was never scored for."""
    if database.setting("stale") or not is_old(database):
        return bool(database.setting("stale"))
    first_rows = database.execute(
        """SELECT scores, width FROM videos CROSS JOIN shots ON video = videos.id AND number = 0
        JOIN raw ON shot = shots.id WHERE absent IS NULL"""
    ).fetchall()
    n_refined = database.value("SELECT count(*) FROM main.refined")
    return any(
        np.count_nonzero(~np.isnan(np.frombuffer(scores, f"<f{width}"))) < n_refined
        for scores, width in first_rows
    )


def stand_in(database: Database, *, derived: bool) -> None:
    """Show an old file in the present format, without changing it."""
    database.create(ADDED, temporary=True)
    if derived:
        database.execute(f"CREATE TEMP VIEW blocks AS {_BLOCKS}")
        database.execute(f"CREATE TEMP VIEW refined AS {_REFINED.format('refined')}")


def upgrade(database: Database) -> None:
    if is_stale(database):
        database.set(stale=True)
        database.execute("DELETE FROM places")
        database.execute("DELETE FROM refined")
    database.execute("ALTER TABLE refined RENAME TO old")
    database.create(ADDED | {table: DERIVED[table] for table in ("blocks", "refined")})
    database.execute(f"INSERT INTO blocks {_BLOCKS}")
    database.execute(f"INSERT INTO refined {_REFINED.format('old')}")
    database.execute("DROP TABLE old")
    database.execute(f"PRAGMA user_version = {VERSION}")
