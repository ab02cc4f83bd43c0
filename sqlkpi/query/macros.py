"""`drill_down` and `information_gain`, chained from the same steps as the views."""

from collections.abc import Mapping

from sqlglot import exp

from sqlkpi.query.gain import GAIN_COLUMNS, gain_query
from sqlkpi.query.lookups import inline_table
from sqlkpi.query.macro_text import COLUMN, KEY, NAME, OUTCOME, POSITION, ROWS, SHOWN_NAME, Marks
from sqlkpi.query.names import as_own, cast, is_present, literal, own, own_table, when
from sqlkpi.query.rollup import ESTIMATE, node_steps
from sqlkpi.query.rows import Rows, one_if
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import SPREAD, summed, terms_of
from sqlkpi.query.views import NODE_NAMES, Level, estimate_columns, level_of, node_names
from sqlkpi.spec.kpi import Kpi, KpiKind

Spellings = Mapping[str, int | None]
"""Each word that a text outcome may hold: 1 for yes, 0 for no, None for a blank."""

_NOT_A_NUMBER = (
    "drill_down needs an outcome of numbers, true/false or yes/no. For classes, make a view "
    "with a condition such as status = 'won' AS won, and name that."
)


def drill_down(spellings: Spellings) -> str:
    marks = Marks()
    steps, keys = _outcomes(marks, spellings), marks.each(KEY)
    refusal = exp.Anonymous(this="error", expressions=[literal(_NOT_A_NUMBER)])
    sums = _sums()
    cells = steps.from_last(
        marks.each(_as(_nan_as_missing(), KEY)), *map(as_own, sums.values(), sums)
    )
    cells.where(when(_is_kind("classes"), refusal, exp.true()), copy=False)
    steps.add("cells", cells.group_by(marks.each(POSITION), copy=False))

    depth = marks.each(
        exp.paren(literal(1) - exp.Grouping(expressions=[KEY.copy()])), joined_by=" + "
    )
    rolled = steps.from_last(as_own(depth, "depth"), keys.copy(), *summed(list(sums)))
    rolled.set("group", exp.Group(expressions=[exp.Rollup(expressions=[keys.copy()])]))
    steps.add("rolled_up", rolled)
    level = Level(*map(marks.each, level_of(POSITION, NAME, KEY)))
    steps.add("nodes", steps.from_last(exp.Star(), *node_names([level])))

    trees = []
    for kind in (KpiKind.RATE, KpiKind.MEAN):
        # The ids stand in for the keys: all that a node's share needs is to know its siblings.
        own_steps = Steps().add("picked", _of_kind("nodes", kind.value))
        own_steps.add("nodes", own_steps.from_last(exp.Star()))
        node_steps(own_steps, kind, ["parent_id", "node_id"])
        columns = [own("depth"), keys.copy(), *map(own, (*ESTIMATE, *NODE_NAMES))]
        trees.append(own_steps.finish(own_steps.from_last(*columns)).subquery(copy=False))
    steps.add("either", exp.union(*trees, distinct=False, copy=False))

    query = steps.from_last(
        as_own(cast(own("depth"), "INT"), "depth"),
        marks.each(_as(KEY, SHOWN_NAME)),
        *estimate_columns(is_whole=True),
        *map(own, NODE_NAMES),
    )
    # Qualified, or a dimension that the user named dim_2 would be meant.
    key = exp.Column(this=KEY.this.copy(), table=own("either").this)
    order = marks.each(own("depth") >= POSITION, exp.Ordered(this=key, nulls_first=False))
    return marks.macro("drill_down", steps.finish(query.order_by(order, copy=False)))


def information_gain(spellings: Spellings) -> str:
    marks = Marks()
    steps, sums = _outcomes(marks, spellings), _sums()
    sums["n"] = _ROWS.total(one_if(is_present(own("class")).or_(is_present(own("number")))))
    place = {"node": literal(0), "dimension": NAME, "value": cast(_nan_as_missing(), "TEXT")}
    place["class"] = own("class")
    by_one = steps.from_last(*map(as_own, (place | sums).values(), place | sums))
    by_one.group_by(*(literal(at + 1) for at in range(len(place))), copy=False)
    stacked = exp.Subquery(this=marks.each(by_one, joined_by=" UNION ALL "))
    steps.add("value_sums", exp.select("*").from_(stacked, copy=False))

    steps.add("class_counts", _of_kind("value_sums", "rate", "classes"))
    steps.apply("class_shares").apply("entropy").apply("information_gain")
    steps.add("value_moments", _of_kind("value_sums", "mean"))
    steps.apply("residuals").apply("variance_reduction")
    gains = (
        exp.select(*map(own, GAIN_COLUMNS)).from_(own_table(name))
        for name in ("information_gain", "variance_reduction")
    )
    steps.add("either", exp.union(*gains, distinct=False, copy=False))
    return marks.macro("information_gain", gain_query(steps))


_ROWS = Rows(own_table("outcomes"), weight=own("copies"))


def _outcomes(marks: Marks, spellings: Spellings) -> Steps:
    """Ends in `outcomes`: the rows counted by `dim_1`, `dim_2`, ... and the outcome."""
    # Named from outside, or a misspelt column could be taken for one of these aliases.
    names = [marks.each(KEY).this, own("outcome").this]
    picked = exp.select(marks.each(COLUMN), OUTCOME.copy()).from_(ROWS.copy())
    keyed = exp.Subquery(this=picked, alias=exp.TableAlias(this=own("keyed").this, columns=names))
    counts = exp.select("*", as_own(exp.Count(this=exp.Star()), "copies")).from_(keyed)
    counts.set("group", exp.Group(all=True))
    words = inline_table("words", ("word", "meaning"), spellings.items())
    steps = Steps().add("outcome_counts", counts).add("spellings", exp.select("*").from_(words))
    return steps.apply("macros/readings").apply("macros/outcome_kind").apply("macros/outcomes")


def _sums() -> dict[str, exp.Expr]:
    level, spread = (terms_of(Kpi("", KpiKind.MEAN, own(name))) for name in ("number", "distance"))
    terms = {name: level[name] for name in ("n", "total", "base")}
    terms |= {name: spread[name] for name in SPREAD}
    return {name: _ROWS.total(term) for name, term in terms.items()}


def _of_kind(relation: str, *kinds: str) -> exp.Select:
    kind = exp.select(own("kind")).from_(own_table("outcome_kind")).subquery()
    return exp.select("*").from_(own_table(relation)).where(kind.isin(*kinds))


def _is_kind(kind: str) -> exp.Expr:
    return own("kind").eq(literal(kind))


def _nan_as_missing() -> exp.Expr:
    """For a key of any type."""
    is_float = exp.Typeof(this=KEY.copy()).isin("FLOAT", "DOUBLE")
    return when(is_float.and_(cast(KEY, "TEXT").isin("nan", "-nan")), exp.Null(), KEY)


def _as(node: exp.Expr, mark: exp.Column) -> exp.Expr:
    return as_own(node, mark.name)
