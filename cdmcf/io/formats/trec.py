"""TREC runs and relevance judgements. A topic is a concept, and `shot1_10` a step of `shot1`."""

from cdmcf.io._parsing.columns import Columns, Format
from cdmcf.io._sheets.header import Headless

_ID = r"(?=[^\s,;]+\s+Q?0\s)"  # what sets them apart from other tables
RUN_LINE = Headless(r"(\S+\s+){3}\d+\s+\S+\s+\S.*", "concept _ step rank score _", open_ended=True)
QRELS_LINES = (
    Headless(r"(\S+\s+){3}-?\d+", "concept _ step relevance"),
    Headless(r"(\S+\s+){4}-?\d+", "concept _ step stratum relevance"),
)


def _marked(*lines: Headless) -> tuple[Headless, ...]:
    return tuple(Headless(_ID + line.pattern, line.headings, line.open_ended) for line in lines)


def _arrange(columns: Columns) -> bool:
    found = columns.take("concept") and columns.take(columns.content)
    columns.free.clear()
    return found


# A run ranks only its best shots, and says nothing of the others.
RUN = Format("trec", _arrange, headless=_marked(RUN_LINE), missing="unobserved")
QRELS = Format("qrels", _arrange, headless=_marked(*QRELS_LINES))
