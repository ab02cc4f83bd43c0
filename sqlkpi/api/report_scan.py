"""The one scan of the source from which all of a report's parts are answered."""

from sqlglot import exp

from sqlkpi.cells.dimensions import By, may_be_cut, parse_dimensions, typed_dimensions
from sqlkpi.cells.kpi_form import kpi_form, parse_kpi
from sqlkpi.cells.question import Question, ask
from sqlkpi.cells.ranges import MOST_VALUES
from sqlkpi.cells.reader import Reader
from sqlkpi.query.conditions import dimension_key
from sqlkpi.spec.kpi import KpiKind


def ask_once(
    reader: Reader, kpi: str, by: By | None, bins: int | None, day: exp.Expr | None
) -> Question:
    """As `ask`, and leaves cells by day and the dimensions where those are fewer than the rows."""
    when = [] if day is None else [day]
    if by is not None:
        _keep_with_outcome(reader, kpi, by, bins, when)
    question = ask(reader, kpi, by, bins=bins, also=[] if reader.time is None else [reader.time])
    if question.kpi.kind not in (KpiKind.AGGREGATE, KpiKind.CLASSES) and question.has_few_cells():
        values = [*map(dimension_key, question.dimensions), *when]
        reader.cells(values, list(question.terms.values()))
    return question


def _keep_with_outcome(
    reader: Reader, kpi: str, by: By, bins: int | None, when: list[exp.Expr]
) -> None:
    """With the outcome among the keys, settling what kind of KPI it is needs no scan either."""
    expressions = parse_dimensions(reader, by)
    reader.use(parse_kpi(reader, kpi), *expressions.values(), reader.time)
    form, dimensions = kpi_form(reader, kpi), typed_dimensions(reader, expressions)
    if form.is_aggregate or reader.unit is not None:
        return
    values = [*(each.expression for each in dimensions), *form.inputs]
    numbers = [each.expression for each in dimensions if may_be_cut(each, bins)]
    numbers += [each for each in form.inputs if reader.type_of(each).is_number]
    if all(count <= MOST_VALUES for count in reader.head_values(numbers)):
        reader.cells([*values, *when])
