"""The formats that can be read, one a module, and the choice among them."""

from cdmcf._core.errors import some_of, suggest
from cdmcf.io._headings import KEY_HEADINGS, ROLES, plain
from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._sheets.header import Expected
from cdmcf.io._sheets.sheet import Sheet
from cdmcf.io.formats import (
    audacity,
    batdetect,
    birdclef,
    birdnet,
    boris,
    boxes,
    classes,
    crowsetta,
    dcase,
    durations,
    hawkears,
    kaleidoscope,
    lists,
    long,
    perch,
    raven,
    trec,
    wide,
)
from cdmcf.io.options import Content, Options

# First lines are tried in this order, and so are the general formats, which come last.
FORMATS = {
    form.name: form
    for form in (
        trec.RUN,
        trec.QRELS,
        birdnet.BIRDNET,
        birdnet.BIRDNET_AUDACITY,
        birdnet.BIRDNET_PI,
        hawkears.HAWKEARS,
        audacity.AUDACITY,
        raven.RAVEN,
        kaleidoscope.KALEIDOSCOPE,
        perch.PERCH,
        batdetect.BATDETECT,
        boxes.BOXES,
        boris.BORIS,
        crowsetta.CROWSETTA,
        dcase.DCASE,
        dcase.FEW_SHOT,
        birdclef.BIRDCLEF,
        classes.CLASSES,
        durations.DURATIONS,
        lists.LISTS,
        long.LONG,
        wide.WIDE,
    )
}
_DECLARED = [
    (role, set(words.split())) for f in FORMATS.values() for role, words in f.columns.items()
]
HEADINGS = frozenset().union(*ROLES.values(), *(words for _, words in _DECLARED))
KEYS = KEY_HEADINGS.union(*(words for role, words in _DECLARED if role in ("video", "start")))


def allowed(name: str | None) -> list[Format]:
    """The format of this name, or all."""
    if name is not None and name not in FORMATS:
        raise ValueError(
            f"no format is named {name!r}{suggest(name, FORMATS)}; choose from {', '.join(FORMATS)}"
        )
    return [FORMATS[name]] if name else list(FORMATS.values())


def expected(content: Content, options: Options) -> Expected:
    """What marks the start of a table that is read with these options."""
    named = {plain(heading) for headings in options.named.values() for heading in headings}
    forms = allowed(options.format_of(content))
    if content == "score" and len(forms) > 1:
        forms.remove(classes.CLASSES)
    lines = [(form.name, line) for form in forms for line in form.headless]
    blank = birdnet.BIRDNET_AUDACITY if content == "score" else audacity.AUDACITY
    keys = KEYS | (named - HEADINGS)
    return Expected(HEADINGS | named, keys, lines, (blank.name, blank.headless[0]))


def recognise(sheet: Sheet, content: Content, options: Options) -> Columns:
    """Give the columns their roles, in the format that was asked for or else the one that fits."""
    name = sheet.format or options.format_of(content)
    forms = allowed(name) if name else _candidates(sheet, content, options)
    for form in forms:
        columns = Columns(sheet, content, options, form)
        if form.arrange(columns):
            return columns
    # A table with rows of concepts says best what it lacks.
    has_names = "concept" in columns.roles or columns.candidates("concept")
    cure = f"name the column with --{content if has_names else 'concept'}-column"
    if sheet.format:
        cure = "these are labels" if content == "score" else "these are scores"
    elif not has_names:
        cure += ", or the one concept of all rows with --concept-name"
    read_as = f", read as {forms[0].name}," if len(forms) == 1 else ""
    raise ValueError(
        f"{sheet.path}{read_as} has no column of {content}s for a concept (it has "
        f"{some_of(sheet.headings, shown=12)}); {cure}"
    )


def _candidates(sheet: Sheet, content: Content, options: Options) -> list[Format]:
    present = {plain(sheet.headings[column]) for column in options.kept(sheet.headings)}
    signed = [f for f in FORMATS.values() if any(present.issuperset(s.split()) for s in f.signs)]
    signed = [form for form in signed if not any(form.name in other.narrows for other in signed)]
    if len(signed) > 1:
        raise ValueError(
            f"{sheet.path} could be {' or '.join(form.name for form in signed)}; choose with "
            f"--{content}-format"
        )
    return signed or [form for form in FORMATS.values() if form.is_general]
