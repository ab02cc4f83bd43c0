"""Two periods side by side, as SQL."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from zoneinfo import ZoneInfo

from sqlglot import exp

from sqlkpi.query.conditions import all_of
from sqlkpi.query.names import as_own, cast, first_of, grouped, is_present, literal, own, when
from sqlkpi.query.periods import local_time
from sqlkpi.query.rows import Rows, one_if
from sqlkpi.query.sums import Terms, summed
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.period import DAY, TICK, Period

SIDES = ("before", "after")


@dataclass(frozen=True)
class Clock:
    """The time column. Tests compare it, unchanged, with constants: a scan can skip on those."""

    time: exp.Expr
    type: ColumnType
    timezone: str

    def during(self, *periods: Period) -> exp.Expr:
        first, *others = sorted(periods, key=lambda period: period.start)
        last = max(period.end for period in periods)
        tests = [self._since(first.start), self._until(last)]
        reached = first.end
        for period in others:
            if period.start > reached:
                tests.append(exp.or_(self._until(reached), self._since(period.start)))
            reached = max(reached, period.end)
        return all_of(tests)

    def apart(self, period: Period, other: Period) -> exp.Expr:
        """Holds in `period` and not in `other`."""
        return self._until(period.end) if period.start < other.start else self._since(period.start)

    def position(self, slices: Sequence[Period], first: int = 0) -> exp.Expr:
        """Which of the slices, given in order, holds the row. One of them must."""
        if len(slices) == 1:
            return literal(first)
        middle = len(slices) // 2
        earlier = self.position(slices[:middle], first)
        later = self.position(slices[middle:], first + middle)
        return when(self._until(slices[middle].start), earlier, later)

    def days(self, rows: Rows) -> exp.Select:
        """The first and the last moment of each day that has rows."""
        local = rows.value(local_time(self.time, self.type, self.timezone))
        ends = (cast(end(this=local.copy()), "TIMESTAMPNTZ") for end in (exp.Min, exp.Max))
        query = rows.select(*ends).where(is_present(rows.value(self.time)), copy=False)
        return query.group_by(cast(local, "DATE"), copy=False)

    def _since(self, moment: dt.datetime) -> exp.Expr:
        return exp.GTE(this=grouped(self.time), expression=self._constant(moment))

    def _until(self, moment: dt.datetime) -> exp.Expr:
        return exp.LT(this=grouped(self.time), expression=self._constant(moment))

    def _constant(self, moment: dt.datetime) -> exp.Expr:
        if self.type is ColumnType.DATE:
            return literal((moment - TICK + DAY).date())
        if self.type is ColumnType.TIMESTAMPTZ:
            return literal(moment.replace(tzinfo=ZoneInfo(self.timezone)).astimezone(dt.UTC))
        return literal(moment)


def side_names(sums: Sequence[str]) -> list[str]:
    """`n_before`, `n_after`, `total_before`, ..."""
    return [f"{name}_{side}" for name in sums for side in SIDES]


def paired_cells(
    rows: Rows, keys: Terms, terms: Terms, sides: Sequence[exp.Expr], *, group: bool = True
) -> exp.Select:
    """The rows grouped by `keys`, with each term's sum in each period.

    Without `group`, each row is a cell of its own.
    """
    parts = [
        when(rows.value(side), rows.term(term), literal(0))
        for term in terms.values()
        for side in sides
    ]
    sums = (exp.Sum(this=each) if group else each for each in parts)
    whole = (exp.Coalesce(this=each, expressions=[literal(0)]) for each in sums)
    query = rows.select(
        *(as_own(rows.value(key), name) for name, key in keys.items()),
        *map(as_own, whole, side_names(list(terms))),
    )
    if keys and group:
        query.group_by(*map(literal, range(1, len(keys) + 1)), copy=False)
    return query


def by_views(
    cells: exp.Expr, keys: Sequence[str], views: Mapping[int, Sequence[str]], sums: Terms
) -> exp.Select:
    """The cells summed by each set of keys in `views`, under its `view_id`."""
    used = [key for key in keys if any(key in view for view in views.values())]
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
    query = exp.select(
        as_own(exp.Case(this=rolled, ifs=ids), "view_id"),
        *(own(key) if key in used else as_own(exp.Null(), key) for key in keys),
        *(as_own(exp.Sum(this=term.copy()), name) for name, term in sums.items()),
        copy=False,
    )
    sets = [exp.Tuple(expressions=list(map(own, view))) for view in views.values()]
    query.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=sets)]))
    return query.from_(cells.copy(), copy=False)


def over(function: exp.Expr, *partition: exp.Expr) -> exp.Window:
    return exp.Window(this=function, partition_by=[each.copy() for each in partition])


def place_in_view(size: exp.Expr, keys: Sequence[str]) -> exp.Window:
    """1 for the largest. The keys settle ties, so that the engine's order does not."""
    order = [exp.Ordered(this=size.copy(), desc=True, nulls_first=False)]
    order += [exp.Ordered(this=own(key), nulls_first=False) for key in keys]
    window = over(exp.RowNumber(), own("view_id"))
    window.set("order", exp.Order(expressions=order))
    return window


def largest_values(
    cells: exp.Expr, keys: Sequence[str], sums: Sequence[str], most: int
) -> exp.Select:
    """`view_id`, the keys and `sums` for each key's largest values and its missing one.

    Then come its number of values, and how many of them are in both periods.
    """
    values = by_views(
        cells, keys, dict(enumerate([key] for key in keys)), {s: own(s) for s in sums}
    )
    size, view = own("n_before") + own("n_after"), own("view_id")
    is_shared = one_if(exp.and_(own("n_before") > 0, own("n_after") > 0))
    ranked = exp.select(
        exp.Star(),
        as_own(over(exp.Count(this=exp.Star()), view), "n_values"),
        as_own(over(exp.Sum(this=is_shared), view), "n_shared"),
        as_own(place_in_view(size, keys), "place"),
    )
    ranked.from_(values.subquery("value_sums", copy=False), copy=False).where(size > 0, copy=False)
    is_missing_value = all_of(own(key).is_(exp.Null()) for key in keys)
    query = exp.select(*map(own, ("view_id", *keys, *sums, "n_values", "n_shared")))
    query.from_(ranked.subquery("ranked", copy=False), copy=False)
    return query.where(exp.or_(own("place") <= most, is_missing_value), copy=False)


def with_unit_pairs(
    unit_cells: exp.Select, keys: Sequence[str], sums: Sequence[str], leans: Mapping[int, float]
) -> exp.Select:
    """Sums the units away, and adds `pairs`: each row's other rows of the same unit.

    A pair within one period adds to the variance of a change, and a pair across the two takes
    from it. `leans` gives the rows of each `slice` their signed part in the change.
    """
    lean = first_of([(own("slice").eq(at), literal(each)) for at, each in leans.items()])
    leaning = exp.select(exp.Star(), as_own(lean, "lean")).from_(unit_cells.subquery("unit_cells"))
    of_unit = over(exp.Sum(this=own("n") * own("lean")), own("unit"))
    pairs = own("n") * own("lean") * (of_unit - own("lean"))
    paired = exp.select(
        exp.Star(), as_own(when(is_present(own("unit")), pairs, literal(0)), "pairs")
    ).from_(leaning.subquery("leaning", copy=False))
    query = exp.select(*map(own, keys), *summed([*sums, "pairs"]))
    query.from_(paired.subquery("paired", copy=False), copy=False)
    return query.group_by(*map(own, keys), copy=False)
