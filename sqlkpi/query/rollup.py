"""The KPI tree as one GROUP BY ROLLUP query."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from sqlglot import exp

from sqlkpi.query.conditions import dimension_key, key_label
from sqlkpi.query.dialects import prepared
from sqlkpi.query.names import (
    as_own,
    column,
    double,
    grouped,
    is_missing,
    literal,
    named,
    own,
    when,
)
from sqlkpi.query.parse import columns_in
from sqlkpi.query.rows import ONE, Rows, one_if
from sqlkpi.query.steps import Steps, from_step
from sqlkpi.query.sums import SPREAD, cells_query, key_names, keyed_rows, summed, terms_of
from sqlkpi.query.weighting import weighted
from sqlkpi.spec.column import free_names
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import Kpi, KpiKind

ESTIMATE = ("n", "kpi", "ci_low", "ci_high", "share", "lift", "entropy")
TREE_COLUMNS = ("depth", *ESTIMATE)


def node_sums(kind: KpiKind, by_unit: bool = False) -> list[str]:
    """The sums from which a node's estimate follows."""
    if kind is KpiKind.SUM:
        return ["n", "total"]
    if kind is KpiKind.RATE and not by_unit:
        return ["n", "total"]
    return ["n", "total", "base", *SPREAD]


def rollup_query(
    rows: Rows, kpi: Kpi, dimensions: Sequence[Dimension], unit: exp.Expr | None = None
) -> exp.Select:
    """The tree as users see it: `depth`, a column for each dimension, then ESTIMATE."""
    names = free_names([dimension.name for dimension in dimensions], TREE_COLUMNS)
    keys = [own(name) for name in key_names(len(dimensions))]
    shown = map(named, map(key_label, dimensions, keys), names)
    steps = tree_steps(rows, kpi, dimensions, unit)
    return in_tree_order(steps, [own("depth"), *shown, *map(own, ESTIMATE)], len(dimensions))


def tree_steps(
    rows: Rows, kpi: Kpi, dimensions: Sequence[Dimension], unit: exp.Expr | None = None
) -> Steps:
    """Ends in `tree`: depth, dim_1, dim_2, ..., ESTIMATE, unlabelled and the node's sums."""
    keys, steps = key_names(len(dimensions)), Steps()
    if kpi.kind is KpiKind.AGGREGATE:
        _roll_up_rows(steps, rows, kpi, dimensions)
        return node_steps(steps, kpi.kind, keys)
    unit = None if kpi.kind is KpiKind.SUM else unit
    terms = terms_of(kpi)
    sums = [*node_sums(kpi.kind, unit is not None), "unlabelled"]
    terms = {name: terms[name] for name in sums}
    if unit is None and terms["total"] in rows.sums and len(rows.keys or ()) <= len(keys):
        steps.add("cells", keyed_rows(rows, dimensions, terms))  # They are grouped already.
    else:
        steps.add("cells", cells_query(rows, dimensions, terms, unit))
    if unit is None:
        steps.add("nodes", prepared(_rolled_up_cells, tuple(keys), tuple(sums)))
    else:
        by_unit = roll_up("cells", keys, [own("unit"), *summed(sums)], own("unit"))
        steps.add("unit_nodes", by_unit).add("nodes", _across_units(steps, keys))
    return node_steps(steps, kpi.kind, keys, by_unit=unit is not None)


def _rolled_up_cells(keys: Sequence[str], sums: Sequence[str]) -> exp.Select:
    return roll_up("cells", keys, summed(sums))


def roll_up(step: str, keys: Sequence[str], sums: list[exp.Expr], *also: exp.Expr) -> exp.Select:
    # One GROUPING a column: Spark takes no more.
    rolled = [exp.Grouping(expressions=[own(key)]) for key in keys]
    depth = literal(len(keys)) - exp.paren(reduce(add, rolled)) if keys else literal(0)
    query = from_step(step, as_own(depth, "depth"), *map(own, keys), *sums)
    levels = [exp.Rollup(expressions=list(map(own, keys)))] if keys else []
    if also or levels:
        query.set("group", exp.Group(expressions=[*also, *levels]))
    return query


def node_steps(steps: Steps, kind: KpiKind, keys: Sequence[str], *, by_unit: bool = False) -> Steps:
    """From `nodes` (depth, the keys, and `node_sums`) to `tree`."""
    if kind in (KpiKind.SUM, KpiKind.AGGREGATE):
        level = [as_own(own("total"), "kpi")]
        level += [as_own(double(exp.Null()), name) for name in ("ci_low", "ci_high")]
        steps.add("estimates", steps.from_last(exp.Star(), *level))
    elif kind is KpiKind.RATE and not by_unit:
        steps.apply("rates").apply("wilson_interval")
    else:
        if not by_unit:
            steps.add("row_nodes", steps.from_last(exp.Star(), as_own(own("n"), "draws")))
        steps.apply("variances", nodes=steps.last)
        if kind is KpiKind.RATE:
            steps.apply("clustered_rates").apply("wilson_interval", rates="clustered_rates")
        else:
            steps.apply("t_interval")
    if kind is KpiKind.RATE:
        steps.apply("node_entropy")
    return steps.add("tree", prepared(_tree, steps.last, tuple(keys), kind is KpiKind.RATE))


def _tree(step: str, keys: Sequence[str], has_entropy: bool) -> exp.Select:
    extra = [] if has_entropy else [as_own(double(exp.Null()), "entropy")]
    tree = from_step(step, exp.Star(), *_against_parent_and_root(keys), *extra)
    return tree.where(own("depth").eq(0).or_(own("n") > 0), copy=False)


def in_tree_order(steps: Steps, selected: list[exp.Expr], levels: int) -> exp.Select:
    """Each node before its children, and siblings by value with the missing one last."""
    order: list[exp.Expr] = []
    for level, key in enumerate(key_names(levels)):
        # Qualified, or a dimension that the user named dim_2 would be meant.
        order += [exp.GT(this=own("depth"), expression=literal(level)), column(key, steps.last)]
    query = steps.from_last(*selected)
    if order:
        query.order_by(*(exp.Ordered(this=each, nulls_first=False) for each in order), copy=False)
    return steps.finish(query)


def _against_parent_and_root(keys: Sequence[str]) -> list[exp.Expr]:
    parent = [when(own("depth") > level + 1, own(key)) for level, key in enumerate(keys[:-1])]
    # Siblings add up to their parent, so no join is needed.
    parent_n = exp.Window(this=exp.Sum(this=own("n")), partition_by=[own("depth"), *parent])
    root_kpi = exp.Window(this=exp.Max(this=when(own("depth").eq(0), own("kpi"))))
    return [
        as_own(own("n") / exp.Nullif(this=parent_n, expression=literal(0)), "share"),
        as_own(own("kpi") / exp.Nullif(this=root_kpi, expression=literal(0)), "lift"),
    ]


def _across_units(steps: Steps, keys: Sequence[str]) -> exp.Select:
    """Squares are taken of each unit's sums. A row without a unit is a unit of its own."""
    alone = is_missing(own("unit"))
    products = {
        "dev_sq": own("dev") * own("dev"),
        "dev_base": own("dev") * own("base"),
        "base_sq": own("base") * own("base"),
    }
    sums = summed(["n", "total", "base", "dev", "unlabelled"])
    sums += [as_own(exp.Sum(this=when(alone, own(k), v)), k) for k, v in products.items()]
    sums.append(as_own(exp.Sum(this=when(alone, own("n"), one_if(own("n") > 0))), "draws"))
    node = ["depth", *keys]
    return steps.from_last(*map(own, node), *sums).group_by(*map(own, node), copy=False)


def _roll_up_rows(steps: Steps, rows: Rows, kpi: Kpi, dimensions: Sequence[Dimension]) -> None:
    """An aggregate that does not add up is worked out from the rows of each node."""
    keys = key_names(len(dimensions))
    inputs = {name: f"input_{at + 1}" for at, name in enumerate(columns_in(kpi.outcome))}
    steps.add(
        "keyed_rows",
        rows.select(
            *map(as_own, map(dimension_key, dimensions), keys),
            *(as_own(column(name), alias) for name, alias in inputs.items()),
            as_own(rows.term(ONE), "weight"),
        ).where(grouped(rows.weight) > 0 if rows.weight else None),
    )
    renamed = Rows(rows.origin, keys={column(name): alias for name, alias in inputs.items()})
    aggregate = renamed.value(kpi.outcome)
    sums = {
        "n": double(exp.Sum(this=own("weight"))),
        "total": double(weighted(aggregate, own("weight")) if rows.weight else aggregate),
        "unlabelled": literal(0),
    }
    steps.add(
        "nodes", roll_up(steps.last, keys, [as_own(node, name) for name, node in sums.items()])
    )
