"""Cells summed by several sets of keys at once. Each set is a view."""

from collections.abc import Mapping, Sequence
from functools import reduce

from sqlglot import exp

from sqlkpi.query.names import as_own, literal, own
from sqlkpi.query.sums import Terms


def by_views(
    cells: exp.Expr,
    keys: Sequence[str],
    views: Mapping[int, Sequence[str]],
    sums: Terms,
    having: exp.Expr | None = None,
) -> exp.Select:
    """The cells summed by each set of keys in `views`, under its `view_id`."""
    used = [key for key in keys if any(key in view for view in views.values())]
    totals = (as_own(exp.Sum(this=term.copy()), name) for name, term in sums.items())
    shown = [*(own(key) if key in used else as_own(exp.Null(), key) for key in keys), *totals]
    if not used:
        [only] = views
        whole = exp.select(as_own(literal(only), "view_id"), *shown).from_(cells.copy())
        return whole.having(having, copy=False)
    flags: list[exp.Expr] = [
        exp.Mul(this=exp.Grouping(expressions=[own(key)]), expression=literal(1 << at))
        for at, key in enumerate(used)
    ]
    ids = [
        exp.If(
            this=literal(sum(1 << at for at, key in enumerate(used) if key not in view)),
            true=literal(view_id),
        )
        for view_id, view in views.items()
    ]
    rolled = reduce(lambda left, right: exp.Add(this=left, expression=right), flags)
    query = exp.select(as_own(rolled, "rolled"), *shown, copy=False)
    sets = [exp.Tuple(expressions=list(map(own, view))) for view in views.values()]
    query.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=sets)]))
    query.from_(cells.copy(), copy=False).having(having, copy=False)
    # In a query of its own: DuckDB would copy every GROUPING into every branch of the CASE.
    view_id = as_own(exp.Case(this=own("rolled"), ifs=ids), "view_id")
    numbered = exp.select(view_id, *map(own, (*keys, *sums)), copy=False)
    return numbered.from_(query.subquery("by_sets", copy=False), copy=False)


def over(function: exp.Expr, *partition: exp.Expr) -> exp.Window:
    return exp.Window(this=function, partition_by=[each.copy() for each in partition])


def place_in_view(size: exp.Expr, keys: Sequence[str]) -> exp.Window:
    """1 for the largest. The keys settle ties, so that the engine's order does not."""
    order = [exp.Ordered(this=size.copy(), desc=True, nulls_first=False)]
    order += [exp.Ordered(this=own(key), nulls_first=False) for key in keys]
    window = over(exp.RowNumber(), own("view_id"))
    window.set("order", exp.Order(expressions=order))
    return window
