"""The concepts that videos are scored for."""

from collections.abc import Iterable
from pathlib import Path

from cdmcf._core import native
from cdmcf._core.paths import PathLike
from cdmcf.search._subtitles import read_text

_BY_THEME = (
    "person, face, crowd, child, hands",
    "animal, dog, cat, bird, horse, cow, fish, insect",
    "car, bus, truck, bicycle, motorcycle, train, boat, airplane",
    "indoors, outdoors, office, kitchen, living room, classroom, shop, restaurant, hospital",
    "factory, stage, stadium, news studio, city, street, road, building, house, bridge",
    "forest, field, garden, mountain, desert, beach, sea, river, sky, underwater",
    "tree, flower, grass, water, snow, rain, fire, smoke, sunset, night",
    "food, drink, computer, phone, book, flag, musical instrument, weapon",
    "walking, running, cycling, swimming, dancing, cooking, eating, sports",
    "interview, meeting, speech, protest, concert, wedding, police, soldier",
    "text, map, chart, logo, cartoon, aerial view",
)
DEFAULT_CONCEPTS = tuple(name for theme in _BY_THEME for name in theme.split(", "))


def read_concepts(path: PathLike) -> list[str]:
    """Read a list of concepts.

    Parameters
    ----------
    path : str or path-like
        A UTF-8 text file with one name a line. Lines that start with ``#`` are comments.

    Returns
    -------
    list of str
        The distinct names, in the file's order.

    Examples
    --------
    >>> import cdmcf, pathlib
    >>> _ = pathlib.Path("concepts.txt").write_text("# traffic\\ncar\\nroad sign\\n")
    >>> cdmcf.search.read_concepts("concepts.txt")
    ['car', 'road sign']
    """
    lines = (" ".join(line.split()) for line in read_text(Path(path)).splitlines())
    try:
        return checked(line for line in lines if line and not line.startswith("#"))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def checked(concepts: Iterable[str]) -> list[str]:
    """The distinct names, in the order given."""
    names = list(dict.fromkeys(concepts))
    if isinstance(concepts, str) or not all(isinstance(name, str) and name for name in names):
        raise ValueError("concepts must be a list of names; read a file with read_concepts")
    if not 0 < len(names) <= native.MAX_CONCEPTS:
        raise ValueError(f"got {len(names):,} concepts; name from 1 to {native.MAX_CONCEPTS:,}")
    return names
