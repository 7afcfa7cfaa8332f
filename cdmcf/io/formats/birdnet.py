"""BirdNET's tables, which list only the scores above a cut.

Those for Raven and Kaleidoscope are read as such.
"""

import re

import numpy as np
import pandas as pd

from cdmcf.io._headings import plain
from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._sheets.header import Headless
from cdmcf.io.formats import long
from cdmcf.io.formats.audacity import SPAN, TIME, WORDS

WINDOW = 3.0
# A species' two names in one cell.
SPECIES_PAIR = re.compile(r"([A-Z][a-z]+\s[a-z-]+|[^,_]+(?=(?:,\s|_)\w[^,_]*$))(?:,\s|_)(.+)")


def _arrange(columns: Columns) -> bool:
    if not long.arrange(columns):
        return False
    # A name is the common one, or both.
    if columns.sheet.format or plain(columns.heading("concept")) == "species_name":
        codes, texts = columns.sheet.coded(columns.roles["concept"])
        pairs = [SPECIES_PAIR.fullmatch(text) for text in texts]
        names = [(p[1], p[2]) if p else ("", text) for p, text in zip(pairs, texts, strict=True)]
        scientific, common = np.array(names, object).reshape(-1, 2)[codes].T
        columns.derive("scientific name", "Scientific name", scientific)
        columns.derive("concept", "Common name", common)
    return True


def _arrange_audacity(columns: Columns) -> bool:
    if not columns.options.format_of(columns.content) and _is_combined(columns):
        columns.refuse(
            "seems to combine several recordings, and names none; read BirdNET's file for each "
            f"recording, or if this is one, give --{columns.content}-format birdnet-audacity"
        )
    return _arrange(columns)


def _is_combined(columns: Columns) -> bool:
    """Say whether some species' rows are in no order that one recording's could have."""
    sheet, roles = columns.sheet, columns.roles
    if any(path.stem == "BirdNET_AudacityLabels" for path in sheet.paths):
        return True
    start = sheet.seconds(roles["start"])
    as_text = pd.factorize(sheet.texts(roles["start"]), sort=True)[0]  # as old versions sort
    orders = pd.DataFrame(np.c_[start, -start, as_text, -sheet.numbers(3)])
    goes_back = orders.groupby([sheet.owners, sheet.coded(2)[0]]).diff() < 0
    return bool(goes_back.groupby(sheet.owners).any().all(axis=1).any())


BIRDNET = Format(
    "birdnet",
    _arrange,
    signs=("common_name confidence", "scientific_name confidence", "species_name confidence"),
    narrows=("birdclef",),
    columns={"video": "input"},
    unused="min_conf species_list label",
    missing="zero",
    window=WINDOW,
)
BIRDNET_AUDACITY = Format(
    "birdnet-audacity",
    _arrange_audacity,
    headless=(Headless(rf"{SPAN}{WORDS}.+(?P=separator){TIME}", "start end species confidence"),),
    missing="zero",
    window=WINDOW,
)
# Its times are those of the day, so each day is a recording.
BIRDNET_PI = Format(
    "birdnet-pi",
    _arrange,
    signs=("date time com_name confidence",),
    columns={"video": "date"},
    unused="file_name",
    missing="zero",
    window=WINDOW,
)
