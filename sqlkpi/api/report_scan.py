"""The one scan of the source from which all of a report's parts are answered."""

from sqlglot import exp

from sqlkpi.cells.dimensions import By, parse_dimensions, typed_dimensions
from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.kpi_form import kpi_form, parse_kpi
from sqlkpi.cells.question import Question, ask
from sqlkpi.cells.reader import Reader
from sqlkpi.cells.scans import has_few_cells, scan_once
from sqlkpi.query.conditions import dimension_key
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import KpiKind


def ask_once(
    reader: Reader, kept: KeptCells, kpi: str, by: By | None, bins: int | None, day: exp.Expr | None
) -> Question:
    """As `ask`, and leaves cells by day and the dimensions where those are fewer than the rows."""
    if by is not None and day is not None and reader.unit is None:
        _check_while_scanning(reader, kpi, by, bins, day)
    question = ask(reader, kpi, by, bins=bins, also=[] if reader.time is None else [reader.time])
    if question.kpi.kind not in (KpiKind.AGGREGATE, KpiKind.CLASSES) and question.has_few_cells():
        values, terms = list(map(dimension_key, question.dimensions)), list(question.terms.values())
        reader.cells(values if day is None else [*values, day], terms)
        if day is not None:
            kept.coarsen(reader.filters, [day], terms)
            kept.coarsen(reader.filters, values, terms)
    return question


def _check_while_scanning(
    reader: Reader, kpi: str, by: By, bins: int | None, day: exp.Expr
) -> None:
    """What `ask` does for a question without a time, with the day as one more dimension."""
    expressions = parse_dimensions(reader, by)
    reader.use(parse_kpi(reader, kpi), *expressions.values(), day)
    form, dimensions = kpi_form(reader, kpi), typed_dimensions(reader, expressions)
    if not form.is_aggregate and has_few_cells(reader, [each.expression for each in dimensions]):
        by_day = [*dimensions, Dimension("day", day, ColumnType.DATE)]
        scan_once(reader, form, by_day, bins, is_one_grouping=True)
