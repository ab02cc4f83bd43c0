"""What both searches ask of a source."""

from dataclasses import replace

from sqlkpi.analysis.choosing import usable
from sqlkpi.analysis.search.axes import FINE_BINS, with_round_edges
from sqlkpi.cells.dimensions import By
from sqlkpi.cells.question import Question, ask
from sqlkpi.cells.ranges import DEFAULT_BINS
from sqlkpi.cells.reader import Reader
from sqlkpi.spec.kpi import KpiKind


def ask_to_search(verb: str, reader: Reader, kpi: str, by: By | None, bins: int | None) -> Question:
    """Numbers are cut finely, unless the user says how."""
    question = ask(reader, kpi, by, bins=FINE_BINS if bins is None else bins)
    question.kpi.require(verb, KpiKind.RATE, KpiKind.MEAN, KpiKind.RATIO)
    if by is None:
        question = usable(question)[0]
    if bins is None:
        question = question.about(list(map(with_round_edges, question.dimensions)))
    return question


def ask_to_grow(
    reader: Reader, kpi: str, by: By | None, first: By | None, bins: int | None, alpha: float
) -> tuple[Question, int]:
    """The question, and how many of its dimensions are the levels that the user fixed."""
    is_merged = alpha < 1 or bins is not None
    question = ask_to_search("tree --auto", reader, kpi, by, bins if is_merged else DEFAULT_BINS)
    fixed = () if first is None else ask(reader, kpi, first, bins=bins).dimensions
    names = {each.name for each in fixed}
    free = [each for each in question.dimensions if each.name not in names]
    skipped = tuple(each for each in question.skipped if each.column not in names)
    return replace(question, dimensions=(*fixed, *free), skipped=skipped), len(fixed)
