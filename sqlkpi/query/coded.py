"""Queries over coded cells: `code_0`, `code_1`, ... hold a small number for each value."""

from collections.abc import Mapping, Sequence
from functools import reduce

from sqlglot import exp

from sqlkpi.query.conditions import all_of, dimension_key, value_condition
from sqlkpi.query.gain import gain_sums, score_values
from sqlkpi.query.lookups import inline_table
from sqlkpi.query.names import (
    as_own,
    cast,
    first_of,
    is_missing,
    is_present,
    literal,
    or_zero,
    own,
    own_table,
    stacked,
    when,
)
from sqlkpi.query.rows import Rows
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import Terms, grouped_by, key_names, summed, with_pairs
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import Kpi

CODED = "coded_cells"

# A CASE tries its branches in turn, so past this many a join is quicker.
_MOST_BRANCHES = 16


def code(axis: int) -> exp.Column:
    return own(f"code_{axis}")


def as_code(number: exp.Expr, most: int) -> exp.Expr:
    """In the smallest type, as a wide table has as many cells as rows."""
    return cast(number, "TINYINT" if most < 2**7 else "SMALLINT" if most < 2**15 else "INT")


def values_query(rows: Rows, dimension: Dimension, terms: Terms, most: int) -> exp.Select:
    """Any `most` of the values, each with its `n`."""
    query = grouped_by(rows, {"value": dimension_key(dimension)}, {"n": terms["n"]})
    return query.having(rows.total(terms["n"]) > 0, copy=False).limit(most, copy=False)


def leading_values_query(
    rows: Rows, dimension: Dimension, terms: Terms, largest: int, unusual: int
) -> exp.Select:
    """The `largest` values and the `unusual` ones that are furthest from the overall KPI.

    Each has its `n` and the number of values in all.
    """
    sums = {name: terms[name] for name in ("n", "dev", "base")}
    steps = Steps().add("value_sums", grouped_by(rows, {"value": dimension_key(dimension)}, sums))
    steps.apply("value_ranks")
    is_kept = exp.or_(own("by_size") <= largest, own("by_excess") <= unusual)
    query = steps.from_last(*map(own, ("value", "n", "n_values"))).where(is_kept, copy=False)
    return steps.finish(query)


def coded_query(
    rows: Rows,
    dimensions: Sequence[Dimension],
    keys: Sequence[Sequence[object]],
    last_codes: Sequence[int],
    terms: Terms,
    unit: exp.Expr | None,
    *,
    regroup: bool,
) -> exp.Select:
    """A key's code is its place in its dimension's `keys`. All others take the last code.

    With `regroup` or a unit, rows with the same codes become one cell.
    """
    names = key_names(len(dimensions))
    selected = [*map(as_own, map(rows.value, map(dimension_key, dimensions)), names)]
    selected += [as_own(rows.term(term), name) for name, term in terms.items()]
    sums = list(terms)
    if unit is None:
        keyed = rows.select(*selected)
    else:
        keyed = with_pairs(rows.select(*selected, as_own(rows.value(unit), "unit")))
        sums.append("pairs")
    query = exp.Select().from_(keyed.subquery("keyed_rows", copy=False), copy=False)
    for axis, (dimension, name) in enumerate(zip(dimensions, names, strict=True)):
        if dimension.edges is None:
            found = _looked_up(query, name, keys[axis], literal(last_codes[axis]))
        else:
            found = exp.Coalesce(this=own(name), expressions=[literal(last_codes[axis])])
        query.select(as_own(as_code(found, last_codes[axis]), code(axis).name), copy=False)
    if unit is None and not regroup:
        return query.select(*(as_own(or_zero(own(name)), name) for name in sums), copy=False)
    query.select(*(as_own(or_zero(each.this), each.alias) for each in summed(sums)), copy=False)
    return query.group_by(*(literal(at + 1) for at in range(len(names))), copy=False)


def _looked_up(query: exp.Select, name: str, keys: Sequence[object], rest: exp.Expr) -> exp.Expr:
    if len(keys) <= _MOST_BRANCHES:
        tests = [(value_condition(own(name), key), literal(at)) for at, key in enumerate(keys)]
        return first_of(tests, rest) if tests else rest
    listed = [(key, at) for at, key in enumerate(keys) if key is not None]
    book = inline_table(f"{name}_codes", [f"{name}_key", f"{name}_code"], listed)
    query.join(book, on=own(name).eq(own(f"{name}_key")), join_type="left", copy=False)
    missing = [when(is_missing(own(name)), literal(keys.index(None)))] if None in keys else []
    return exp.Coalesce(this=own(f"{name}_code"), expressions=[*missing, rest])


def among(axis: int, codes: Sequence[int]) -> exp.Expr:
    """`codes` are in ascending order."""
    low, high = literal(codes[0]), literal(codes[-1])
    if len(codes) == 1:
        return exp.EQ(this=code(axis), expression=low)
    if codes[-1] - codes[0] + 1 == len(codes):
        return exp.Between(this=code(axis), low=low, high=high)
    return exp.In(this=code(axis), expressions=list(map(literal, codes)))


def within(conditions: Mapping[int, Sequence[int]]) -> exp.Expr:
    return all_of(among(axis, codes) for axis, codes in conditions.items())


def place(columns: Sequence[str], sizes: Sequence[int]) -> exp.Expr:
    """Where a row belongs in a flattened array of these sizes."""
    found: exp.Expr = cast(own(columns[0]), "INT")
    for name, size in zip(columns[1:], sizes[1:], strict=True):
        scaled = exp.Mul(this=exp.Paren(this=found), expression=literal(size))
        found = exp.Add(this=scaled, expression=own(name))
    return found


def weighted_count(conditions: Sequence[exp.Expr], weights: Sequence[exp.Expr]) -> exp.Expr:
    """The sum of the weights of the conditions that hold."""
    terms: list[exp.Expr] = [*map(when, conditions, weights, [literal(0)] * len(weights))]
    return reduce(lambda left, right: exp.Add(this=left, expression=right), terms)


def tally(
    part: int, key: exp.Expr, sums: Sequence[str], source: exp.Expr, where: exp.Expr | None = None
) -> exp.Select:
    """`part`, `place` and the sums: one of several groupings that share a query."""
    selected = [as_own(literal(part), "part"), as_own(key, "place"), *summed(sums)]
    query = exp.Select(expressions=selected).from_(source.copy(), copy=False)
    if where is not None:
        query.where(where, copy=False)
    return query.group_by(literal(2), copy=False)


def level_query(
    routed: exp.Select,
    bands: Mapping[int, exp.Expr],
    sums: Mapping[str, str],
    kpi: Kpi,
    rank_by: str,
    inflation: float,
) -> exp.Select:
    """For every node of a level at once: `dimension`, `node`, `code`, the gain, and the sums.

    `routed` has `node`, a code for each key of `bands`, and the columns that `sums` maps to.
    The gain is that of the bands, as a number's finest ranges would overstate it.
    """
    columns = list(dict.fromkeys(sums.values()))
    steps, parts = Steps().add("routed", routed), []
    for axis, band in bands.items():
        keys = {"dimension": literal(axis), "node": own("node"), "code": code(axis), "value": band}
        part = steps.from_last(*map(as_own, keys.values(), keys), *summed(columns))
        part.where(is_present(own("node")), copy=False)
        parts.append(part.group_by(own("node"), code(axis), copy=False))
    steps.add("code_sums", stacked(parts))
    place = ["node", "dimension", "value"]
    totals = [as_own(exp.Sum(this=own(sums[name])), name) for name in gain_sums(kpi)]
    steps.add("value_sums", steps.from_last(*map(own, place), *totals).group_by(*map(own, place)))
    gains = score_values(steps, kpi, inflation).from_last(
        own("node"), own("dimension"), as_own(own(rank_by), "score")
    )
    selected = [
        *map(own, ("dimension", "node", "code")),
        as_own(or_zero(own("score")), "score"),
        *map(own, columns),
    ]
    query = exp.Select(expressions=selected).from_(own_table("code_sums"), copy=False)
    query.join(gains.subquery("gains", copy=False), using=["node", "dimension"], copy=False)
    return steps.finish(query.where(own("n") > 0, copy=False))
