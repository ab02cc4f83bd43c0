"""When to keep cells. Each choice here changes how long an answer takes, never the answer."""

from collections.abc import Sequence

from sqlglot import exp

from sqlkpi.cells.dimensions import may_be_cut, spans_few_values, starts_with_many_values
from sqlkpi.cells.kpi import is_settled
from sqlkpi.cells.kpi_form import KpiForm
from sqlkpi.cells.reader import HEAD_ROWS, Reader
from sqlkpi.query.names import as_own, own, own_table
from sqlkpi.query.rows import Rows, one_if
from sqlkpi.spec.dimension import Dimension

# Past this many cells, grouping by every dimension at once costs more than it saves.
_MOST_CELLS = 100_000


def scan_once(
    reader: Reader,
    form: KpiForm,
    dimensions: Sequence[Dimension],
    bins: int | None,
    is_one_grouping: bool,
    day: exp.Expr | None,
) -> None:
    """Where values need checking, group by them raw: the checks and the answer share one scan."""
    unchecked = [] if is_settled(reader, form) else form.inputs
    numbers = [each.expression for each in dimensions if may_be_cut(each, bins)]
    numbers = [number for number in numbers if not spans_few_values(reader, number)]
    values = [*(each.expression for each in dimensions), *form.inputs]
    if form.is_sum or not (unchecked or numbers) or reader.has_cells(values):
        return
    numbers += [each for each in form.inputs if reader.type_of(each).is_number]
    if not reader.filters:
        reader.head_values(numbers)
    if any(starts_with_many_values(reader, number) for number in numbers):
        return
    if is_one_grouping or has_few_cells(reader, values):
        reader.cells(values if day is None else [*values, day])


def has_few_cells(reader: Reader, values: Sequence[exp.Expr]) -> bool:
    """A guess from the first rows. It picks between two ways to the same answer."""
    if len(values) <= 2 or reader.storage(*values).array_scan(values):
        return True
    keys = [own(f"value_{at}") for at in range(len(values))]
    seen = exp.select(as_own(exp.Count(this=exp.Star()), "times")).from_(reader.head(values))
    counts = [exp.Sum(this=one_if(own("times").eq(times))) for times in (1, 2)]
    counts.append(exp.Sum(this=own("times")))
    query = exp.select(*counts).from_(seen.group_by(*keys).subquery("seen"))
    found = reader.remembered("rare cells", values, lambda: reader.fetch_one(query))
    once, twice, rows = (float(count or 0) for count in found)
    # Chao's estimate of the cells not yet seen.
    return rows < HEAD_ROWS or once * once / (2 * twice + 1) < _MOST_CELLS / 4


def keep_earlier_cells(
    reader: Reader, values: Sequence[exp.Expr], terms: Sequence[exp.Expr]
) -> None:
    """A lone `gain` is quicker without cells. A second question within it suggests more to come."""
    if reader.has_cells(values, terms):
        return
    earlier = reader.facts.get("last scanned")
    reader.facts["last scanned"] = reader.filters, values, terms
    if earlier is None:
        return
    filters, keys, sums = earlier
    cells = Rows(own_table("cells"), keys=dict.fromkeys(keys, ""), sums=dict.fromkeys(sums, ""))
    further = set(reader.filters) - set(filters)
    if set(filters) <= set(reader.filters) and cells.covers([*values, *further], terms):
        reader.use(*keys)
        wider = reader.with_filters(filters)
        if has_few_cells(wider, keys):
            wider.cells(keys, sums)
