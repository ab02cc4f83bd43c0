"""A model as SQL: the rows of a relation, each with its probability, prediction and leaf."""

from collections.abc import Container, Mapping, Sequence

from sqlglot import exp

from sqlkpi.query.leaves import is_quicker_looked_up, looked_up_leaf, walked_leaf
from sqlkpi.query.lookups import comparable, inline_table, label_position
from sqlkpi.query.names import as_own, cast, column, named, own
from sqlkpi.query.rows import Rows
from sqlkpi.query.steps import Steps
from sqlkpi.spec.column import free_names, require_name
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.model import DEFAULT_THRESHOLD, SCORE_COLUMNS, TreeModel

_ROW = "_sqlkpi_row"


def scored_query(
    model: TreeModel,
    relation: exp.Select,
    *,
    keep: Sequence[str] | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    readings: Mapping[str, exp.Expr] | None = None,
    in_order: bool = False,
    rows: int = 0,
    with_dictionary: Container[exp.Expr] = (),
) -> exp.Select:
    """`relation` selects each of its columns by name, as a `Relation.query` does.

    `keep` picks among them. `readings` says how to get each of the model's columns from the
    relation's (see `model.conforming`); without it they are found by name. `in_order` is for
    engines whose rows have an order, which joins would lose. For many `rows`, the query may be
    one that is quicker to run and harder to read, more so for dimensions `with_dictionary`.
    """
    names = relation.named_selects
    if readings is None:
        readings = {name: column(require_name(name, names)) for name in model.columns}
    kept = list(names if keep is None else keep)
    carried = [f"column_{at + 1}" for at in range(len(kept))]
    inputs = [f"input_{at + 1}" for at in range(len(model.inputs))]

    values = exp.Select().from_(relation.subquery("source"), copy=False)
    values.select(*map(as_own, map(column, kept), carried), copy=False)
    for each, name in zip(model.inputs, inputs, strict=True):
        values.select(as_own(read_dimension(each.dimension, readings), name), copy=False)
    if in_order:
        values.select(as_own(exp.Window(this=exp.RowNumber()), _ROW), copy=False)
        carried.append(_ROW)
    steps = Steps().add("_sqlkpi_values", values)

    positions = steps.from_last(*map(own, carried))
    for each, name in zip(model.inputs, inputs, strict=True):
        found: exp.Expr = own(name)
        if not each.is_number:
            has_dictionary = each.dimension.expression in with_dictionary
            found = label_position(positions, found, each, name, has_dictionary)
        positions.select(as_own(found, name), copy=False)
    steps.add("_sqlkpi_positions", positions)
    leaves = steps.from_last(*map(own, carried))
    is_looked_up = is_quicker_looked_up(model, rows)
    leaf = looked_up_leaf(leaves, model, inputs) if is_looked_up else walked_leaf(model, inputs)
    steps.add("_sqlkpi_leaves", leaves.select(leaf.as_("leaf", copy=False), copy=False))

    shown = map(named, map(own, carried), free_names(kept, SCORE_COLUMNS))
    prediction = cast(own("prediction"), "DOUBLE") if model.is_regression else own("prediction")
    scored = steps.from_last(
        *shown,
        as_own(cast(own("probability"), "DOUBLE"), "probability"),
        as_own(prediction, "prediction"),
        own("leaf"),
    )
    scores = [(at, model.probability(at), model.prediction(at, threshold)) for at in model.leaves]
    table = inline_table("scores", ("node", "probability", "prediction"), scores)
    scored.append("joins", exp.Join(this=table, on=own("leaf").eq(own("node")), side="LEFT"))
    return steps.finish(scored.order_by(own(_ROW), copy=False) if in_order else scored)


def filtered_in_order(rows: Rows, names: Sequence[str]) -> exp.Select:
    """For a filter with a subquery. That is a join, which may give the subquery's order."""
    number = as_own(exp.Window(this=exp.RowNumber()), _ROW)
    numbered = Rows(rows.origin).select(exp.Star(), number).subquery("source", copy=False)
    return Rows(numbered, rows.filters).select(*map(column, names)).order_by(own(_ROW), copy=False)


def read_dimension(dimension: Dimension, readings: Mapping[str, exp.Expr]) -> exp.Expr:
    """A model's dimension, in the columns of the rows being scored."""

    def read(node: exp.Expr) -> exp.Expr:
        is_known = isinstance(node, exp.Column) and node.name in readings
        return readings[node.name].copy() if is_known else node

    return comparable(dimension).transform(read)
