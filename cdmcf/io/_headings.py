"""The headings that mean the same in every format."""

import re
from functools import lru_cache
from itertools import product

from cdmcf.data.frames import STEP_NAMES, TIME_NAMES


@lru_cache(maxsize=1 << 15)
def plain(heading: str) -> str:
    """Return `begin_time_s` for `Begin Time (s)`: headings match in any case and punctuation."""
    words = re.sub(r"\W+", "_", heading.casefold()).strip("_")
    return words if words in _COMMON else _RUN_TOGETHER.get(words.replace("_", ""), words)


def containing(words: str) -> re.Pattern[str]:
    """A pattern that finds any of `words`, perhaps in the plural, as a word of a plain heading."""
    return re.compile(rf"(?:^|_)(?:{'|'.join(words.split())})s?\d*(?:_|$)")


_UNITS = ("", "_s", "_sec", "_secs", "_seconds", "_ms")


def _times(*stems: str) -> list[str]:
    owners = ("", "event_", "window_", "segment_", "clip_", "chunk_")
    forms = ("{}", "{}_time", "{}time", "{}_timestamp", "time_{}", "t_{}", "t{}")
    spellings = product(owners, forms, stems, _UNITS)
    return [owner + form.format(stem) + unit for owner, form, stem, unit in spellings]


# The headings of each role, best first.
_WORDS = {
    "video": "video video_id video_name video_uid video_path video_file vid filepath file_path "
    "filename file_name begin_path begin_file audio_filename audiofilename audio_file audio_path "
    "sound_file sound_files fname in_file audio_id recording_id file_id clip_id file recording "
    "clip path",
    "row_id": "row_id",
    "duration": "duration duration_s duration_sec duration_seconds duration_ms",
    "concept": "concept common_name com_name event_label species species_name scientific_name "
    "sci_name species_code species_ebird_code ebird_code class_name class category label "
    "annotation event tag behavior behaviour action activity phase trial_type object "
    " species_id class_id",
    "score": "score confidence confidence_score probability prob conf logit logits value",
    "label": "label present relevance target value",
    "list": "labels event_labels positive_labels primary_label birds tags concepts classes",
}
ROLES = {role: words.split() for role, words in _WORDS.items()} | {
    "step": ["step", *STEP_NAMES],
    "start": [*_times("start", "onset", "begin"), "t_min", "tmin"],
    "end": [*_times("end", "stop"), "t_max", "tmax"],
    "time": [*TIME_NAMES, "time_ms", "timestamp_ms"],  # a start, if nothing else places the row
    "offset": _times("offset"),  # an end beside an onset, and otherwise a start
}
_COMMON = dict.fromkeys(heading for headings in ROLES.values() for heading in headings)
_RUN_TOGETHER = {heading.replace("_", ""): heading for heading in _COMMON if "_" in heading[2:]}
_TIME_ROLES = ("start", "end", "time", "offset")
TIME_HEADINGS = frozenset(heading for role in _TIME_ROLES for heading in ROLES[role])
KEY_HEADINGS = TIME_HEADINGS.union(["row_id"], ROLES["video"], ROLES["step"], ROLES["duration"])
NUMBER_HEADINGS = frozenset([*ROLES["start"], *ROLES["end"], *ROLES["offset"], *ROLES["score"]])
ROW_NUMBERS = ("", "unnamed_0", "index_level_0", "row_id")
# A species' three names, in the order in which a table's attrs keep them.
SPECIES_NAMES = (
    ("common_name", "com_name"),
    ("scientific_name", "sci_name"),
    ("species_code", "species_ebird_code", "ebird_code"),
)
KEY_CURE = (
    "name its columns with --video-column and --step-column or --start-column; if pandas' unnamed "
    'index numbers the steps of one video, give --step-column ""'
)
PLACE_LIKE = containing(
    "indir dir directory folder site location station recorder device deployment dataset project"
)
ID_LIKE = containing(
    "file filename path recording rec audio video movie sound wav clip input source session take "
    "trial survey date day night camera plot point subject participant patient observation"
)
TIME_LIKE = containing("start begin end stop onset offset time frame ms sec second")
