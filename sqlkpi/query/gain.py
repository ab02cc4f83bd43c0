"""Information gain and variance reduction, chained from the steps in sql/."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlkpi.query.dialects import prepared
from sqlkpi.query.names import (
    as_own,
    cast,
    double,
    first_of,
    grouped,
    literal,
    own,
    own_table,
    stacked,
)
from sqlkpi.query.rows import Rows
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import (
    SPREAD,
    cells_query,
    key_names,
    keyed_rows,
    summed,
    terms_of,
    with_pairs,
)
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import Kpi, KpiKind

GAIN_COLUMNS = ("dimension", "n_values", "gain", "gain_ratio", "adjusted_gain")
RANKINGS = ("adjusted_gain", "gain", "gain_ratio")

# Spark takes 64 grouping columns, and every engine slows down with the square of their number.
_BATCH = 32


def gain_sums(kpi: Kpi) -> list[str]:
    if kpi.kind is KpiKind.CLASSES:
        return ["n", *(f"class_{position}" for position in range(len(kpi.classes)))]
    return ["n", "total"] if kpi.kind is KpiKind.RATE else ["n", "base", *SPREAD]


def class_sums(kpi: Kpi) -> Mapping[int, exp.Expr]:
    if kpi.kind is KpiKind.RATE:
        return {0: own("n") - own("total"), 1: own("total")}
    return {position: own(name) for position, name in enumerate(gain_sums(kpi)[1:])}


def gain_query(steps: Steps, rank_by: str = "adjusted_gain") -> exp.Select:
    ranked = exp.Ordered(this=own(rank_by), desc=True, nulls_first=False)
    query = steps.from_last(*map(own, GAIN_COLUMNS))
    return steps.finish(query.order_by(ranked, "dimension", dialect="duckdb", copy=False))


def gain_steps(
    rows: Rows,
    kpi: Kpi,
    dimensions: Sequence[Dimension],
    unit: exp.Expr | None = None,
    inflation: float = 1.0,
) -> Steps:
    """Passes through `value_sums`, and ends in a step with GAIN_COLUMNS and `entropy`."""
    sums, steps = gain_sums(kpi), Steps()
    terms = {name: term for name, term in terms_of(kpi).items() if name in sums}
    is_0_or_1 = kpi.kind is KpiKind.RATE and not (kpi.base or rows.weight or unit)
    if is_0_or_1:
        # Counted and added as it is, which is quicker than making two doubles of each row.
        outcome = as_own(rows.value(kpi.outcome), "outcome")
        steps.add("keyed_rows", keyed_rows(rows, dimensions, {}).select(outcome, copy=False))
    elif unit is None:
        steps.add("keyed_rows", keyed_rows(rows, dimensions, terms))
    else:
        steps.add("keyed_rows", with_pairs(cells_query(rows, dimensions, terms, unit)))
        sums.append("pairs")
    names = tuple(dimension.name for dimension in dimensions)
    steps.add("value_sums", prepared(_value_sums, names, tuple(sums), is_0_or_1))
    return score_values(steps, kpi, inflation)


def score_values(steps: Steps, kpi: Kpi, inflation: float = 1.0) -> Steps:
    """From `value_sums`: node, dimension, value and `gain_sums`.

    Repeat visitors make `inflation` rows worth one. Scaling by it changes only the adjusted gain.
    """

    def scaled(node: exp.Expr, name: str) -> exp.Expr:
        return as_own(grouped(node) / literal(inflation) if inflation != 1 else node, name)

    def from_values(*nodes: exp.Expr) -> exp.Select:
        place = map(own, ("node", "dimension", "value"))
        return exp.select(*place, *nodes, copy=False).from_(own_table("value_sums"), copy=False)

    if kpi.kind not in (KpiKind.RATE, KpiKind.CLASSES):
        steps.add("value_moments", from_values(*(scaled(own(s), s) for s in gain_sums(kpi))))
        return steps.apply("residuals").apply("variance_reduction")
    counts = [
        from_values(as_own(literal(label), "class"), scaled(count, "n"))
        for label, count in class_sums(kpi).items()
    ]
    steps.add("class_counts", stacked(counts))
    return steps.apply("class_shares").apply("entropy").apply("information_gain")


def _value_sums(names: Sequence[str], sums: Sequence[str], is_0_or_1: bool) -> exp.Query:
    totals = summed(sums)
    if is_0_or_1:
        counts = (double(each(this=own("outcome"))) for each in (exp.Count, exp.Sum))
        totals = list(map(as_own, counts, sums))
    named = list(zip(key_names(len(names)), names, strict=True))
    return stacked(
        [_by_each(named[at : at + _BATCH], totals) for at in range(0, len(named), _BATCH)]
    )


def _by_each(named: Sequence[tuple[str, str]], totals: Sequence[exp.Expr]) -> exp.Select:
    """One scan counts by each dimension in turn."""
    name = first_of([(exp.Grouping(expressions=[own(key)]).eq(0), literal(n)) for key, n in named])
    texts = [cast(own(key), "TEXT") for key, _ in named]
    value = exp.Coalesce(this=texts[0], expressions=texts[1:]) if texts[1:] else texts[0]
    place = {"node": literal(0), "dimension": name, "value": value}
    query = exp.select(
        *map(as_own, place.values(), place), *(each.copy() for each in totals), copy=False
    )
    sets = exp.GroupingSets(expressions=[exp.Tuple(expressions=[own(key)]) for key, _ in named])
    query.set("group", exp.Group(expressions=[sets]))
    return query.from_(own_table("keyed_rows"), copy=False)
