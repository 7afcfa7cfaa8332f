"""Labels renamed to the scores' spelling of each video and concept."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from cdmcf._core.errors import some_of, warn
from cdmcf.io._escape import MEDIA_SUFFIX, recording_name
from cdmcf.io._headings import SPECIES_PAIR
from cdmcf.io.parts import Part, all_concepts, all_videos

_CONTENT_SUFFIX = re.compile(
    r"(^|[ ._-])(labels?|annotations?|scores|predictions|events)([ ._-]\D*)?$", re.I
)


def rename_videos(parts: Sequence[Part], scored: Sequence[str], named_by_file: bool) -> None:
    """Give the parts' videos the ids that they have in the scores."""
    labelled = all_videos(parts)
    from_files = {part.file_video for part in parts}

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
                if may_be_same(label, score):
                    names[label] = score
    if not names and len(labelled) == len(scored) == 1 and (named_by_file or any(from_files)):
        names[labelled[0]] = scored[0]
        warn(f"took the labels of {labelled[0]!r} for {scored[0]!r}")
    if any(old != new for old, new in names.items()):
        names = {video: names.get(video, video) for video in labelled}
        for part in parts:
            part.rows["video"] = part.rows["video"].map({v: names[v] for v in part.videos()})
            part.file_video = names[part.file_video] if part.file_video else None


def rename_concepts(parts: Sequence[Part], scores: pd.DataFrame) -> None:
    """Give the parts' concepts the names that they have in the scores, where that is clear."""
    scored, other_names = [str(name) for name in scores], scores.attrs.get("other_names", {})
    exact = set(scored)
    others = {_spelling(other): name for other, name in other_names.items() if name in exact}
    alike = {key: found[0] for key, found in _by_key(scored, _spelling).items() if len(found) == 1}
    known = others | alike
    for part in parts:
        own = _by_key(part.other_names, part.other_names.__getitem__)
        taken = set(part.concepts) if not isinstance(part.values, tuple) else set()
        for column, name in enumerate(part.concepts):
            if name not in exact:
                pair = SPECIES_PAIR.fullmatch(name) if other_names else None
                keys = map(_spelling, [name, *own.get(name, []), *(pair.groups() if pair else ())])
                new = next((known[key] for key in keys if key and key in known), name)
                part.concepts[column] = name if new in taken else new


def report_near_names(parts: Sequence[Part]) -> None:
    """Warn of concepts that differ only as a slip of the hand would make them."""
    names = all_concepts(parts)
    if near := [found for found in _by_key(names, _spelling).values() if len(found) > 1]:
        warn(
            f"{parts[0].path}: {some_of([name for found in near for name in found])} are "
            "separate concepts; if they are not meant to be, spell them alike"
        )


def may_be_same(first: str, second: str) -> bool:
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
