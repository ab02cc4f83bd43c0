"""The one scan of the source from which all of a report's parts are answered."""

from sqlglot import exp

from sqlkpi.cells.dimensions import By
from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.question import Question, ask
from sqlkpi.cells.reader import Reader
from sqlkpi.query.conditions import dimension_key
from sqlkpi.spec.kpi import KpiKind


def ask_once(
    reader: Reader, kept: KeptCells, kpi: str, by: By | None, bins: int | None, day: exp.Expr | None
) -> Question:
    """As `ask`, and leaves cells by day and the dimensions where those are fewer than the rows."""
    also = [] if reader.time is None else [reader.time]
    question = ask(reader, kpi, by, bins=bins, also=also, by_day=day)
    if question.kpi.kind not in (KpiKind.AGGREGATE, KpiKind.CLASSES) and question.has_few_cells():
        values, terms = list(map(dimension_key, question.dimensions)), list(question.terms.values())
        reader.cells(values if day is None else [*values, day], terms)
        if day is not None:
            kept.coarsen(reader.filters, [day], terms)
            kept.coarsen(reader.filters, values, terms)
    return question
