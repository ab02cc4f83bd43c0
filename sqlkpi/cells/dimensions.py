"""`--by`, resolved against a source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi import limits
from sqlkpi.cells.ranges import DEFAULT_BINS, MOST_VALUES, find_edges
from sqlkpi.cells.reader import Reader, require_row_level
from sqlkpi.errors import LimitError, UsageError
from sqlkpi.query.names import cast, column, count_distinct, nan_as_missing
from sqlkpi.query.parse import columns_in, parse_expression, split_list
from sqlkpi.spec.column import SQL_TYPES, ColumnType, names_a_label
from sqlkpi.spec.dimension import Dimension

By = str | Sequence[str]


def parse_dimensions(reader: Reader, by: By) -> dict[str, exp.Expr]:
    texts = split_list(by, reader.names)
    if len(texts) > limits.DIMENSIONS:
        raise LimitError(f"--by takes at most {limits.DIMENSIONS:,} dimensions.")
    expressions: dict[str, exp.Expr] = {}
    for text in texts:
        node = parse_expression(text, reader.names, "--by")
        require_row_level(node, "--by")
        name = node.alias_or_name if isinstance(node, exp.Alias | exp.Column) else text
        if name in expressions:
            raise UsageError(f"--by names {name!r} twice.")
        expressions[name] = node.unalias().copy()
    return expressions


def typed_dimensions(reader: Reader, expressions: Mapping[str, exp.Expr]) -> list[Dimension]:
    dimensions = []
    for name, node in expressions.items():
        found = reader.type_of(node)
        if found is ColumnType.NESTED:
            node, found = cast(node, "TEXT"), ColumnType.TEXT
        elif found is ColumnType.FLOAT and not isinstance(node, exp.Column):
            node = nan_as_missing(node)
        elif found.is_time:
            node, found = _as_python_can_hold(reader, node, found)
        dimensions.append(Dimension(name, node, found))
    return dimensions


def _as_python_can_hold(
    reader: Reader, time: exp.Expr, found: ColumnType
) -> tuple[exp.Expr, ColumnType]:
    """Keys go back into conditions, and Python has neither infinite dates nor nanoseconds."""
    relation = reader.use(time)
    times = [c for c in map(relation.columns.__getitem__, columns_in(time)) if c.type.is_time]
    can_be_infinite = reader.engine.dialect == "duckdb" and not relation.is_read_from_text
    if can_be_infinite and any(_reaches_infinity(reader, column(each.name)) for each in times):
        return cast(time, "TEXT"), ColumnType.TEXT
    if found is not ColumnType.DATE and any("_NS" in each.sql_type for each in times):
        return cast(time, SQL_TYPES[found]), found
    return time, found


def _reaches_infinity(reader: Reader, time: exp.Column) -> bool:
    def look() -> bool:
        rows = reader.rows([time])
        ends = (cast(end(this=rows.value(time)), "TEXT") for end in (exp.Min, exp.Max))
        return not {"infinity", "-infinity"}.isdisjoint(reader.fetch_one(rows.select(*ends)))

    return reader.remembered("infinite", [time], look)


def may_be_cut(dimension: Dimension, bins: int | None) -> bool:
    return dimension.type.is_number and bins != 0 and not names_a_label(dimension.name)


def spans_few_values(reader: Reader, number: exp.Expr) -> bool:
    ends = reader.storage(number).ends(number)
    return ends is not None and ends[1] - ends[0] < MOST_VALUES


def starts_with_many_values(reader: Reader, number: exp.Expr) -> bool:
    if spans_few_values(reader, number):
        return False
    return reader.widened(number).head_values([number])[0] > MOST_VALUES


def has_many_values(reader: Reader, numbers: Sequence[exp.Expr]) -> list[bool]:
    """The head can prove it. Only what it leaves open is counted in full."""

    def count(new: Sequence[exp.Expr]) -> list[bool]:
        wide = [number for number in new if not spans_few_values(reader, number)]
        unkept = [number for number in wide if not reader.has_cells([number])]
        counts = dict(zip(unkept, reader.head_values(unkept), strict=True))
        if unsure := [number for number in wide if counts.get(number, 0) <= MOST_VALUES]:
            rows = reader.rows(unsure)
            exact = reader.fetch_one(rows.select(*(count_distinct(rows.value(n)) for n in unsure)))
            counts.update(zip(unsure, exact, strict=True))
        return [counts.get(number, 0) > MOST_VALUES for number in new]

    return reader.remembered_each("many values", numbers, count)


def cut_numbers(
    reader: Reader, dimensions: Sequence[Dimension], n: exp.Expr, bins: int | None
) -> tuple[Dimension, ...]:
    """Numbers with many values become ranges that hold about equal sums of `n`."""
    if bins is not None and bins not in range(limits.BINS + 1):
        raise LimitError(f"--bins takes a number from 0 to {limits.BINS:,}.")
    if not reader.filters:
        has_many_values(reader, [each.expression for each in dimensions if may_be_cut(each, bins)])

    def cut(dimension: Dimension) -> Dimension:
        number, count = dimension.expression, bins or DEFAULT_BINS
        wide = reader.widened(number, n)
        if not has_many_values(wide, [number])[0]:
            return dimension
        edges = wide.remembered(count, [number, n], lambda: find_edges(wide, number, n, count))
        return replace(dimension, edges=edges)

    return tuple(cut(each) if may_be_cut(each, bins) else each for each in dimensions)
