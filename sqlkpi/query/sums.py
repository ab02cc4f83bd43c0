"""The sums that make a cell. They add up, so any segment's are the sums of its cells'."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.names import (
    as_own,
    cast,
    first_of,
    grouped,
    is_missing,
    is_present,
    literal,
    own,
    when,
)
from sqlkpi.query.rows import ONE, Rows, one_if
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import Kpi, KpiKind

Terms = Mapping[str, exp.Expr]

SPREAD = ("dev", "dev_sq", "dev_base", "base_sq")


def terms_of(kpi: Kpi) -> dict[str, exp.Expr]:
    """What each row adds to each sum.

    n                labelled rows; trials, for a ratio that is a rate
    unlabelled       rows without an outcome
    total, base      the KPI is total / base; a SUM has no base
    dev              total, less the KPI's centre for each row
    dev_sq, dev_base, base_sq    squares and the cross product, for the variance
    class_0, ...     for CLASSES, rows of each class in place of all but the first two
    """
    outcome, base = kpi.outcome, kpi.base
    if kpi.kind is KpiKind.AGGREGATE:
        return {"n": ONE, "unlabelled": literal(0)}
    if kpi.kind is KpiKind.SUM:
        sums = {"total": outcome, "dev_sq": _times(outcome, outcome)}
        return {"n": ONE, "unlabelled": literal(0), **sums}
    n = one_if(is_present(outcome))
    counts = {"n": n, "unlabelled": one_if(is_missing(outcome))}
    if kpi.kind is KpiKind.CLASSES:
        for position, label in enumerate(kpi.classes):
            is_label = exp.EQ(this=grouped(outcome), expression=literal(label))
            counts[f"class_{position}"] = one_if(is_label)
        return counts
    if base is not None:
        n = base if kpi.kind is KpiKind.RATE else ONE
        counts = {"n": n, "unlabelled": literal(0)}
    if kpi.kind is KpiKind.RATE:
        spread = (outcome, outcome, outcome, n)
    elif base is not None:
        spread = (outcome, _times(outcome, outcome), _times(outcome, base), _times(base, base))
    else:
        dev = outcome
        if kpi.centre:
            dev = exp.Sub(this=grouped(outcome), expression=exp.paren(literal(kpi.centre)))
        spread = (dev, _times(dev, dev), dev, n)
    level = {"total": outcome, "base": n if base is None else base}
    return counts | level | dict(zip(SPREAD, spread, strict=True))


def key_names(count: int) -> list[str]:
    return [f"dim_{position + 1}" for position in range(count)]


def cells_query(
    rows: Rows, dimensions: Sequence[Dimension], terms: Terms, unit: exp.Expr | None = None
) -> exp.Select:
    """The rows grouped by `dim_1`, `dim_2`, ... (and `unit`), with the sum of each term."""
    keys = dict(zip(key_names(len(dimensions)), map(dimension_key, dimensions), strict=True))
    if unit is not None:
        keys["unit"] = unit
    return grouped_by(rows, keys, terms)


def keyed_rows(rows: Rows, dimensions: Sequence[Dimension], terms: Terms) -> exp.Select:
    """The columns of `cells_query`, for a step that groups them anyway."""
    keys = map(rows.value, map(dimension_key, dimensions))
    added = (as_own(rows.term(term), name) for name, term in terms.items())
    return rows.select(*map(as_own, keys, key_names(len(dimensions))), *added)


def grouped_by(rows: Rows, keys: Terms, terms: Terms) -> exp.Select:
    query = rows.select(
        *(as_own(rows.value(key), name) for name, key in keys.items()),
        *(as_own(rows.total(term), name) for name, term in terms.items()),
    )
    if keys:
        # By position: a name here could mean one of the source's columns instead.
        query.group_by(*(literal(at + 1) for at in range(len(keys))), copy=False)
    return query


def summed(names: Sequence[str]) -> list[exp.Expr]:
    return [as_own(exp.Sum(this=own(name)), name) for name in names]


def with_pairs(unit_cells: exp.Select) -> exp.Select:
    """Adds the sum `pairs`: for each row, how many other rows its unit has anywhere.

    A segment's variance is then 1 + correlation x pairs / n times that of independent rows.
    """
    unit_rows = exp.Window(this=exp.Sum(this=own("n")), partition_by=[own("unit")])
    others = exp.Greatest(this=unit_rows - 1, expressions=[literal(0)], ignore_nulls=True)
    pairs = own("n") * one_if(is_present(own("unit"))) * others
    return exp.select(exp.Star(), as_own(pairs, "pairs")).from_(unit_cells.subquery("unit_cells"))


def _times(left: exp.Expr, right: exp.Expr) -> exp.Expr:
    return exp.Mul(this=grouped(left), expression=grouped(right))


def only_visitor(visitors: Sequence[exp.Expr], n: exp.Expr) -> exp.Expr:
    """An aggregate: the visitor that all of a group's rows belong to, or NULL.

    Rows that add nothing to `n` are in none of the group's figures, so they hide nobody.
    """
    counts = exp.GT(this=grouped(n), expression=literal(0))
    branches: list[tuple[exp.Expr, exp.Expr]] = []
    for visitor in (when(counts, each) for each in visitors):
        first, last = (end(this=cast(visitor, "TEXT")) for end in (exp.Min, exp.Max))
        is_known = exp.Count(this=visitor).eq(exp.Count(this=when(counts, ONE)))
        branches.append((first.eq(last).and_(is_known), first))
    return first_of(branches) if branches else cast(exp.Null(), "TEXT")
