"""The paths that users give: lists, folders, suffixes, and outputs that would harm an input."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

type PathLike = str | os.PathLike[str]
type Paths = PathLike | Iterable[PathLike]


def listed(paths: Paths) -> list[PathLike]:
    """One path or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def files_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """The files at any depth that have one of these endings, in any case, and are not hidden."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        place = Path(parent)
        parts, names = place.parts, [name for name in names if not name.startswith(".")]
        found += [(parts, name, place) for name in names if name.lower().endswith(endings)]
    # Sorting paths themselves would take longer than all the rest.
    found.sort(key=lambda file: tuple(map(os.path.normcase, (*file[0], file[1]))))
    return [place / name for _, name, place in found]


def choose_format(endings: Mapping[str, tuple[str, ...]], path: PathLike, name: str | None) -> str:
    """The format `name`, or else the first that `path` has an ending of. No suffix is the first."""
    choices = ", ".join(endings)
    if name is None:
        file = Path(path).name.lower()
        matches = (key for key in endings if not Path(path).suffix or file.endswith(endings[key]))
        if (name := next(matches, None)) is None:
            raise ValueError(f"{path}: the suffix names no format; give --format ({choices})")
    if name not in endings:
        raise ValueError(f"unknown format {name!r}; choose from {choices}")
    return name


def protect_inputs(output: PathLike | None, *inputs: Paths | None) -> None:
    """Refuse an output that would replace an input, or land among the inputs."""
    if output is None or os.fspath(output) == "-":
        return
    target = Path(output).resolve()
    at_risk = _identities(target.iterdir() if target.is_dir() else [target])
    for source in (Path(path) for paths in inputs if paths for path in listed(paths)):
        if source.is_dir():
            if any(
                place.exists() and place.samefile(source) for place in (target, *target.parents)
            ):
                raise ValueError(
                    f"{output} would land among the inputs in {source}; write somewhere else"
                )
            clash = at_risk and at_risk & _identities(source.rglob("*"))
        else:
            clash = at_risk & _identities([source])
        if clash:
            verb = "holds" if target.is_dir() else "would replace"
            raise ValueError(f"{output} {verb} the input {source}; write somewhere else")


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """Identify regular files, whatever path or link leads to them."""
    return {(stat.st_dev, stat.st_ino) for stat in (p.stat() for p in paths if p.is_file())}
