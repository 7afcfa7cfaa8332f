"""SubRip and WebVTT subtitles, as the text of each shot."""

import html
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
lazy import webvtt
lazy from pysubs2 import SSAFile

from cdmcf._core.arrays import Matrix
from cdmcf._core.errors import some_of, suggest, warn

SUFFIXES = (".srt", ".vtt")
LARGEST_FILE = 100_000_000  # bytes

_TIMING = re.compile(r"\s*-?\d+:.*-->")
# pysubs2 takes a cue's number for speech unless a blank line comes before it.
_CUE_NUMBER = re.compile(r"^[ \t]*\d+[ \t]*\n(?=[ \t]*\d+:.*-->)", re.M)
_LANGUAGE = re.compile(r"\.[a-z]{2,3}([-_][a-z\d]+)*$", re.I)


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def read_text(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} is over {LARGEST_FILE // 10**6} MB; is it the right file?")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_cues(path: Path) -> list[Cue]:
    """The cues of either format, without markup."""
    text = read_text(path)
    parse = _webvtt if text.lstrip().upper().startswith("WEBVTT") else _subrip
    cues = parse(text)
    # The libraries pass over times that they cannot read.
    timings = [(n, line) for n, line in enumerate(text.split("\n"), 1) if _TIMING.match(line)]
    for number, line in timings if len(cues) < len(timings) else []:
        if not parse(f"WEBVTT\n\n{line}\ntext"):
            raise ValueError(
                f"{path}, line {number}: cannot read the times {line.strip()[:60]!r}; write "
                "them as 00:01:02,500 --> 00:01:04,000, or in WebVTT with points for the commas"
            )
    if not cues:
        if parse is _subrip and text.strip():
            raise ValueError(f"{path} holds no subtitles; give an SRT or WebVTT file")
        warn(f"{path} is empty of subtitles")
    return [Cue(start / 1000, end / 1000, " ".join(words.split())) for start, end, words in cues]


def _subrip(text: str) -> list[tuple[int, int, str]]:
    cues = SSAFile.from_string(_CUE_NUMBER.sub(r"\n\g<0>", text), "srt")
    return [(cue.start, cue.end, html.unescape(cue.plaintext)) for cue in cues]


def _webvtt(text: str) -> list[tuple[int, int, str]]:
    """Not by pysubs2, which takes notes and the names of cues for speech."""
    cues = webvtt.from_string("WEBVTT" + text.lstrip()[len("WEBVTT") :]).captions
    return [(cue.start_in_milliseconds, cue.end_in_milliseconds, cue.text) for cue in cues]


def shot_texts(cues: Iterable[Cue], starts: Matrix, ends: Matrix) -> list[str]:
    """For each shot, given in order of its start, the cues that overlap it."""
    texts: list[list[str]] = [[] for _ in starts]
    reach = np.maximum.accumulate(ends)
    for start, end, text in cues:
        last = np.searchsorted(starts, end) if end > start else starts.searchsorted(start, "right")
        for shot in range(np.searchsorted(reach, start, "right"), last):
            if text and ends[shot] > start:
                texts[shot].append(text)
    return [" ".join(parts) for parts in texts]


def _stems(path: PurePosixPath) -> list[PurePosixPath]:
    """`talk.en` and `talk` for `talk.en.srt`."""
    return [path.parent / stem for stem in (path.stem, _LANGUAGE.sub("", path.stem))]


class Owners:
    """Finds the video that a subtitle file is named after."""

    def __init__(self, videos: Sequence[str]) -> None:
        self._videos = videos
        self._by_path: dict[PurePosixPath, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        for video in videos:
            path = PurePosixPath(video.replace("\\", "/"))
            for form in {path, path if path.suffix[1:].isdigit() else path.parent / path.stem}:
                self._by_path.setdefault(form, []).append(video)
                self._by_name.setdefault(form.name.casefold(), []).append(video)

    def beside(self, subtitles: str) -> list[str]:
        """The videos of that name in the same folder."""
        stems = _stems(PurePosixPath(subtitles))
        return next(filter(None, map(self._by_path.get, stems)), [])

    def of(self, subtitles: str) -> list[str]:
        """The videos beside it, or else the only one of that name."""
        if found := self.beside(subtitles):
            return found
        names = [stem.name.casefold() for stem in _stems(PurePosixPath(subtitles))]
        found = next(filter(None, map(self._by_name.get, names)), [])
        if len(found) > 1:
            raise ValueError(f"{subtitles} could be for {some_of(found)}; put it beside its video")
        if not found:
            raise ValueError(
                f"no video in the index has the name of {subtitles}"
                f"{suggest(names[-1], self._videos)}; name the file after its video"
            )
        return found
