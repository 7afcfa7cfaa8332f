"""The DCASE challenges' lists of events. With a header, DESED's is simply a long table."""

from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._sheets.header import Headless
from cdmcf.io.formats import long, wide
from cdmcf.io.formats.audacity import TIME, WORDS

_FILE, _NEXT = r"[^\t,;]*[^\t,;\d\s.][^\t,;]*(?P<separator>[\t,;])", "(?P=separator)"
_FIELD = r"(?:(?!(?P=separator)).)+"
_EVENT = rf"{TIME}{_NEXT}{TIME}{_NEXT}{WORDS}{_FIELD}"
_MEDIA = r"(?=[^\t,;]+\.(?i:wav|flac|mp3|ogg))"

DCASE = Format(
    "dcase",
    long.arrange,
    headless=(
        Headless(rf"{_FILE}{_EVENT}{_NEXT}?", "filename onset offset event_label"),
        Headless(rf"{_FILE}{_EVENT}{_NEXT}{TIME}", "filename onset offset event_label score"),
        Headless(rf"{_MEDIA}{_FILE}{_FIELD}{_NEXT}{_EVENT}", "filename scene onset offset event"),
        Headless(
            rf"{_MEDIA}{_FILE}{_FIELD}{_NEXT}{_EVENT}({_NEXT}{_FIELD}){{2}}",
            "filename scene onset offset event source original",
        ),
        Headless(rf"\S+ +\d+\.\d+ +\d+\.\d+ +{WORDS}\S+", "filename onset offset event_label"),
    ),
    unused="scene source original",
)


def _arrange_few_shot(columns: Columns) -> bool:
    """Each row is an event that is POS, NEG or UNK for each concept. Time between them is 0."""
    return wide.arrange(columns) or long.arrange(columns)


FEW_SHOT = Format(
    "dcase-few-shot",
    _arrange_few_shot,
    signs=("audiofilename starttime endtime",),
    has_intervals=True,
)
