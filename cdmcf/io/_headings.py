"""The formats that can be read, as data: which headings play which role."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from cdmcf.data.frames import STEP_NAMES, TIME_NAMES


@lru_cache(maxsize=1 << 15)
def plain(heading: str) -> str:
    """Return `begin_time_s` for `Begin Time (s)`: headings match in any case and punctuation."""
    return re.sub(r"\W+", "_", heading.casefold()).strip("_")


def _roles(**headings: str) -> dict[str, list[str]]:
    return {role: words.split() for role, words in headings.items()}


# The headings of each role, best first.
ROLES = _roles(
    video="video video_id video_name video_uid video_path video_file vid filename file_name "
    "filepath file_path begin_path begin_file "
    "audio_filename fname in_file audio_id recording_id clip_id file recording clip path",
    step=" ".join(("step", *STEP_NAMES)),
    start="start onset begin_time_s start_s start_sec start_seconds start_time start_time_s begin",
    end="end end_time_s end_s end_sec end_seconds end_time stop_time stop",
    # A start, if nothing else places the row.
    time=" ".join((*TIME_NAMES, "offset", "offset_s")),
    duration="duration duration_s",
    concept="concept common_name event_label species scientific_name species_code class_name "
    "class category label annotation event tag class_id",
    score="score confidence probability prob conf logit value",
    label="label present relevance target value",
    list="labels event_labels positive_labels primary_label birds tags concepts classes",
)
KEY_CURE = (
    "name its columns with --video-column and --step-column or --start-column; if pandas' unnamed "
    'index numbers the steps of one video, give --step-column ""'
)
KEY_ROLES = ("video", "step", "start", "end", "time", "duration")
NEVER_CONCEPTS = ("", "unnamed_0", "index_level_0", "row_id", "timestamp")
TIME_LIKE = re.compile(r"(^|_)(start|begin|end|stop|onset|offset|time|frames?|ms|secs?)(_|$)")
OTHER_NAMES = ("common_name", "scientific_name", "species_code")
SPACED_LISTS = ("birds", "tags")
NO_CONCEPT = ("", "nocall")
# A species and its other name in one cell, as BirdNET writes them for Audacity.
SPECIES_PAIR = re.compile(r"([A-Z][a-z]+\s[a-z-]+|[^,_]+(?=(?:,\s|_)\w[^,_]*$))(?:,\s|_)(.+)")
# What tools add to the name of a recording to name its table.
TOOL_SUFFIX = re.compile(r"(?<=.)([._]BirdNET[._].*|\.Table\.\d+\.selections|\.audacity)$", re.I)


@dataclass(frozen=True)
class Format:
    """A table with a header, recognised by the headings that it `needs`."""

    needs: tuple[str, ...] = ()
    roles: Mapping[str, list[str]] = field(default_factory=dict)  # in place of those in ROLES
    sparse: bool = False  # only scores above a cut have a row
    wide: bool = True  # a column with no role may be a concept


# With several recordings in one table, Raven's times run on, and `offset` restarts in each.
_RAVEN = _roles(offset="file_offset_s", step="", label="", list="")
FORMATS = (
    Format(("begin_time_s", "confidence"), _RAVEN, sparse=True, wide=False),
    Format(("begin_time_s", "selection"), _RAVEN, wide=False),
    Format(("common_name", "confidence"), sparse=True, wide=False),  # BirdNET's other tables
    Format(("scientific_name", "confidence"), sparse=True, wide=False),
    Format(("onset", "offset"), _roles(start="onset", end="offset", step="")),  # DCASE
    Format(("onset_s", "offset_s"), _roles(start="onset_s", end="offset_s", step="")),
    Format(  # BirdCLEF, whose row id is the recording and the end of the step
        ("row_id",),
        {
            "row_id": ["row_id"],
            "video": [heading for heading in ROLES["video"] if heading != "audio_id"],
            "end": [*ROLES["end"], "seconds"],
        },
    ),
    Format(("video", "step"), _roles(start="start", end="end")),
    Format(),
)
# Wide tables that hold both scores and labels tell them apart by these prefixes.
PREFIXES = {
    "score": re.compile(r"(?:pred|prob|score)[_ ]+(.+)", re.I),
    "label": re.compile(r"(?:true|label|target)[_ ]+(.+)", re.I),
}
TOTALS = re.compile(r"((grand )?totals?|sum|average|mean):?", re.I)


@dataclass(frozen=True)
class Headless:
    """A table with no header, recognised by its first line."""

    pattern: str
    headings: tuple[str, ...]
    spaced: bool = False  # any white space separates fields


_TIME = r'\s*"?-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"?\s*'
_SPAN = rf"{_TIME}(?P<separator>[\t;,]){_TIME}(?P=separator)"
_WORDS = r"(?!\s*[-+.,;\de]*\s*(\t|$))"
RUN = Headless(r"(\S+\s+){3}\d+\s+\S+\s+\S+", ("concept", "_", "shot", "_", "score", "_"), True)
QRELS = (
    Headless(r"(\S+\s+){3}-?\d+", ("concept", "_", "shot", "relevance"), True),
    Headless(r"(\S+\s+){4}-?\d+", ("concept", "_", "shot", "stratum", "relevance"), True),
)
HEADLESS = (
    *(Headless(rf"(?=[^\s,;]+\s+Q?0\s){f.pattern}", f.headings, True) for f in (RUN, *QRELS)),
    Headless(  # BirdNET for Audacity
        rf"{_SPAN}{_WORDS}.+(?P=separator){_TIME}", ("start", "end", "common_name", "confidence")
    ),
    Headless(rf"{_SPAN}(\d*|{_WORDS}[^\t]*)\t?", ("start", "end", "concept")),  # Audacity
)
HEADINGS = frozenset(
    heading
    for roles in (ROLES, *(f.roles for f in FORMATS))
    for v in roles.values()
    for heading in v
)
NUMBER_HEADINGS = frozenset([*ROLES["start"], *ROLES["end"], "offset", *ROLES["score"]])
KEY_HEADINGS = frozenset(
    {"row_id", "onset_s", *(heading for role in KEY_ROLES for heading in ROLES[role])}
)
