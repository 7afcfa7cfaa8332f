"""The names of videos and concepts: those of species, and labels' in the scores' spelling."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd

from cdmcf._core.errors import some_of, warn
from cdmcf.io._escape import MEDIA_SUFFIX, recording_name
from cdmcf.io.formats.birdnet import SPECIES_PAIR
from cdmcf.io.parts import Part, Species, all_concepts, all_species, all_videos

# Until `name_species`, a species' concept is its name, common name, scientific name and code.
NAME_SEPARATOR = "\x1f"
_CONTENT_SUFFIX = re.compile(
    r"(^|[ ._-])(labels?|annotations?|scores|predictions|events)([ ._-]\D*)?$", re.I
)


def name_species(parts: Sequence[Part]) -> None:
    """Give species their final names, and keep their others in the parts' attrs.

    Where several share a common name, as `owl_song` and `wren_song` do, each gets both of its own.
    """
    keys = {key: key.split(NAME_SEPARATOR) for key in all_concepts(parts)}
    keys = {key: names for key, names in keys.items() if len(names) == 4}
    bearers = defaultdict(set)
    for name, common, scientific, _ in keys.values():
        if name == common and scientific:
            bearers[name].add(_spelling(scientific))
    final, found = {}, dict[str, list[set[str]]]()
    for key, (name, *names) in keys.items():
        final[key] = f"{names[1]}_{name}" if len(bearers[name]) > 1 and names[1] else name
        for known, other in zip(
            found.setdefault(final[key], [set(), set(), set()]), names, strict=True
        ):
            known.update([other] if other else [])
    species = {
        name: [next(iter(known)) if len(known) == 1 else "" for known in names]
        for name, names in found.items()
    }
    for part in parts if keys else ():
        part.concepts = [final.get(key, key) for key in part.concepts]
        own = {name: species[name] for name in part.concepts if name in species}
        part.attrs = part.attrs | {"species_names": part.attrs.get("species_names", {}) | own}


def rename_videos(parts: Sequence[Part], scored: Sequence[str], named_by_file: bool) -> None:
    """Give the parts' videos the ids that they have in the scores."""
    labelled = all_videos(parts)
    from_files = {video for part in parts for video in part.file_videos}
    names = _pair_videos(labelled, scored, from_files, named_by_file)
    if any(old != new for old, new in names.items()):
        names = {video: names.get(video, video) for video in labelled}
        for part in parts:
            part.rows["video"] = part.rows["video"].map({v: names[v] for v in part.videos()})
            part.file_videos = [names[video] for video in part.file_videos]


def _pair_videos(
    labelled: Sequence[str], scored: Sequence[str], from_files: set[str], named_by_file: bool
) -> dict[str, str]:
    """The scored video that each labelled one is, where that is clear."""

    def loosely(video: str) -> str:
        bare = _CONTENT_SUFFIX.sub("", video) if named_by_file or video in from_files else video
        return _folded(recording_name(bare))

    def by_folder(video: str) -> str:  # sites often reuse file names
        return "/".join(re.split(r"[/\\]", MEDIA_SUFFIX.sub("", video))[-2:])

    names = {video: video for video in set(labelled).intersection(scored)}
    for key in (by_folder, recording_name, loosely):
        if len(names) == len(labelled):
            break
        taken = set(names.values())
        ours = _by_key((video for video in labelled if video not in names), key)
        theirs = _by_key((video for video in scored if video not in taken), key)
        for shared in ours.keys() & theirs.keys():
            if len(ours[shared]) == len(theirs[shared]) == 1:
                ((label,), (score,)) = ours[shared], theirs[shared]
                if _may_be_same(label, score):
                    names[label] = score
    if not names and len(labelled) == len(scored) == 1 and (named_by_file or any(from_files)):
        names[labelled[0]] = scored[0]
        warn(f"took {labelled[0]!r} and {scored[0]!r} for the same video")
    return names


def events_named_like(
    events: pd.DataFrame,
    videos: Sequence[str],
    concepts: Sequence[str],
    species: Species,
    named_by_file: bool,
) -> pd.DataFrame:
    """Give events the ids and the names that their labels have, where that is clear."""
    own = events["video"].cat.categories.astype(str).tolist()
    ids = _pair_videos(own, videos, set(), named_by_file)
    given = events["concept"].astype(str)
    names = _pair_concepts(
        given.unique().tolist(), events.attrs.get("species_names", {}), concepts, species
    )
    return events.assign(
        video=events["video"].cat.rename_categories([ids.get(video, video) for video in own]),
        concept=given.map(names),
    )


def rename_concepts(parts: Sequence[Part], scores: pd.DataFrame) -> None:
    """Give the parts' concepts the names that they have in the scores, where that is clear."""
    scored, species = [str(name) for name in scores], scores.attrs.get("species_names", {})
    names = _pair_concepts(all_concepts(parts), all_species(parts), scored, species)
    for part in parts:
        taken = set(part.concepts) if part.is_wide else set()
        part.concepts = [name if names[name] in taken else names[name] for name in part.concepts]


def _pair_concepts(
    given: Sequence[str], given_species: Species, known: Sequence[str], species: Species
) -> dict[str, str]:
    """The known concept that each given one is, or else itself."""
    alike = {key: found[0] for key, found in _by_key(known, _spelling).items() if len(found) == 1}
    meant = _aliases({name: species[name] for name in known if name in species}) | alike
    ours = _aliases(given_species)
    others = _by_key(ours, ours.__getitem__)

    def paired(name: str) -> str:
        pair = SPECIES_PAIR.fullmatch(name) if species and name not in others else None
        keys = map(_spelling, [name, *others.get(name, []), *(pair.groups() if pair else ())])
        return next((meant[key] for key in keys if key and key in meant), name)

    exact = set(known)
    return {name: name if name in exact else paired(name) for name in given}


def _aliases(species: Species) -> dict[str, str]:
    """The concept that each spelling of another name means, where only one has that name."""
    bearers = defaultdict(set)
    for name, (common, scientific, code) in species.items():
        for other in filter(None, (scientific + common, scientific, code, common)):
            bearers[_spelling(other)].add(name)
    return {other: found.pop() for other, found in bearers.items() if len(found) == 1}


def report_near_names(path: Path, concepts: Sequence[str], videos: Sequence[str] = ()) -> None:
    """Warn of concepts, and of videos, that differ only as a slip of the hand would make them."""
    # Ids such as YouTube's do differ by their letter case alone.
    if all(video.isascii() and "  " not in video for video in videos):
        videos = ()
    for names, key, what in [(concepts, _spelling, "concepts"), (videos, _as_it_looks, "videos")]:
        if near := [found for found in _by_key(names, key).values() if len(found) > 1]:
            warn(
                f"{path}: {some_of([name for found in near for name in found])} look alike, but "
                f"are separate {what}; if they are not meant to be, spell them the same"
            )


def _as_it_looks(name: str) -> str:
    return " ".join("".join(c for c in name if unicodedata.category(c) != "Cf").split())


def find_video(name: str, videos: Sequence[str]) -> str:
    """Return `name`, or the only recording that has it in a longer path."""
    alike = [video for video in videos if recording_name(video) == recording_name(name)]
    return alike[0] if len(alike) == 1 and _may_be_same(alike[0], name) else name


def _may_be_same(first: str, second: str) -> bool:
    """Rule out files of one name in different folders."""
    folders = [re.split(r"[/\\]", video)[-2:-1] for video in (first, second)]
    return not all(folders) or folders[0] == folders[1]


def _by_key(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _spelling(name: str) -> str:
    return "".join(_folded(name).removesuffix(".").replace("_", "").split())
