"""A start, an end and a name on each line: Audacity's label tracks, and `.lab` files."""

from cdmcf.io._parsing.columns import Format
from cdmcf.io._sheets.header import Headless
from cdmcf.io.formats import long

TIME = r' *"?-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"? *'
SPAN = rf"{TIME}(?P<separator>[\t;,]){TIME}(?P=separator)"
WORDS = r"(?!\s*[-+.,;\de]*\s*(\t|$))"

_HEADINGS = "start end concept"
AUDACITY = Format(
    "audacity",
    long.arrange,
    headless=(
        Headless(rf"{SPAN}(\d*|{WORDS}[^\t]*)\t?", _HEADINGS),
        Headless(rf"{TIME}(?P<separator>\t){TIME}", _HEADINGS),
        # Long whole numbers would be samples, or HTK's units of 100 ns.
        Headless(rf"\d+(\.\d+)? +(\d+\.\d+|\d{{1,3}}) +{WORDS}.+", _HEADINGS, open_ended=True),
    ),
)
