"""Reversible escapes that keep users' names as text in tables, runs and file names."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

MEDIA_SUFFIX = re.compile(
    r"\.(wav|flac|mp3|ogg|opus|m4a|aac|aiff?|wma|w4v|mp4|m4v|mkv|avi|mov|webm|mpe?g|wmv)$", re.I
)
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_KEY = re.compile(r"'*(video|step|start|end|onset|offset|row_id|timestamp)", re.I)
_UNSAFE_IN_RUN = re.compile(r"[ \t\n\v\f\r]|%(?=20|25|0[9A-D])")
_ESCAPED_IN_RUN = re.compile(r"%(20|25|0[9A-D])")
_UNSAFE_IN_FILE_NAME = re.compile(
    r'[\x00-\x1f/\\:*?"<>|%]|^[. ]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.I
)
_LONGEST_FILE_NAME = 200


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`. Any other leading apostrophe is part of the name."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def escape_heading(concept: str) -> str:
    """Put an apostrophe before a concept that would be read as the video, step or time."""
    return f"'{concept}" if _KEY.fullmatch(concept) else concept


def unescape_heading(heading: str) -> str:
    """Undo `escape_heading`."""
    return heading[1:] if heading.startswith("'") and _KEY.fullmatch(heading) else heading


def escape_word(text: str) -> str:
    """Percent-encode white space, which separates the fields of a TREC run."""
    return _UNSAFE_IN_RUN.sub(_percent, text)


def unescape_word(text: str) -> str:
    """Undo `escape_word`."""
    return _ESCAPED_IN_RUN.sub(lambda match: unquote(match[0]), text) if "%" in text else text


def recording_name(video: str) -> str:
    """Return `a` for `C:\\audio\\a.wav`, and an id that is no media file as it is."""
    if not MEDIA_SUFFIX.search(video):
        return video
    return MEDIA_SUFFIX.sub("", re.split(r"[/\\]", video)[-1]) or video


def file_stems(videos: Sequence[str]) -> list[str]:
    """Name one file for each video, safe and distinct on every file system."""
    names = [recording_name(video) for video in videos]
    if len(set(names)) < len(names):
        names = list(videos)
    folded = [unicodedata.normalize("NFC", name).casefold() for name in names]
    uses = Counter(folded)
    stems = []
    for name, key in zip(names, folded, strict=True):
        unsafe = _UNSAFE_IN_FILE_NAME if uses[key] == 1 else re.compile(r"[^a-z0-9_-]")
        stem = unsafe.sub(_percent, name) or "%"
        if len(stem.encode()) > _LONGEST_FILE_NAME:
            stem = f"{stem[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:32]}"
        stems.append(stem)
    return stems


def _percent(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())
