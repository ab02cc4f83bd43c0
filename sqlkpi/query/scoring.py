"""A model as SQL: the rows of a relation, each with its probability, prediction and leaf."""

from collections.abc import Mapping, Sequence
from functools import cache

from sqlglot import exp

from sqlkpi.query.lookups import comparable, inline_table, label_position
from sqlkpi.query.names import as_own, cast, column, is_missing, is_present, literal, named, own
from sqlkpi.query.steps import Steps
from sqlkpi.spec.column import free_names, require_name
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.model import DEFAULT_THRESHOLD, SCORE_COLUMNS, Split, TreeModel

_ROW = "_sqlkpi_row"


def scored_query(
    model: TreeModel,
    relation: exp.Select,
    *,
    keep: Sequence[str] | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    readings: Mapping[str, exp.Expr] | None = None,
    in_order: bool = False,
) -> exp.Select:
    """`relation` selects each of its columns by name, as a `Relation.query` does.

    `keep` picks among them. `readings` says how to get each of the model's columns from the
    relation's (see `model.conforming`); without it they are found by name. `in_order` is for
    engines whose rows have an order, which joins would lose.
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
        found = own(name) if each.is_number else label_position(positions, own(name), each, name)
        positions.select(as_own(found, name), copy=False)
    steps.add("_sqlkpi_positions", positions)
    leaf = exp.Alias(this=_leaf(model, inputs), alias=own("leaf").this)
    steps.add("_sqlkpi_leaves", steps.from_last(*map(own, carried), leaf))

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


def read_dimension(dimension: Dimension, readings: Mapping[str, exp.Expr]) -> exp.Expr:
    """A model's dimension, in the columns of the rows being scored."""

    def read(node: exp.Expr) -> exp.Expr:
        is_known = isinstance(node, exp.Column) and node.name in readings
        return readings[node.name].copy() if is_known else node

    return comparable(dimension).transform(read)


def _leaf(model: TreeModel, inputs: Sequence[str]) -> exp.Expr:
    """Only the smaller side of a split is nested, so that the deepest tree nests a few levels."""

    @cache
    def size(at: int) -> int:
        split = model.nodes[at].split
        return 1 if split is None else size(split.left) + size(split.right)

    def descend(at: int) -> exp.Expr:
        branches = []
        while (split := model.nodes[at].split) is not None:
            is_left = size(split.left) <= size(split.right)
            near, at = (split.left, split.right) if is_left else (split.right, split.left)
            test = _goes(model, split, own(inputs[split.input]), is_left)
            branches.append(exp.If(this=test, true=descend(near)))
        return exp.Case(ifs=branches, default=literal(at)) if branches else literal(at)

    for at in reversed(range(len(model.nodes))):
        size(at)
    return descend(0)


def _goes(model: TreeModel, split: Split, value: exp.Expr, left: bool) -> exp.Expr:
    edges = model.inputs[split.input].dimension.edges
    if edges is not None and split.cut > len(edges):
        return is_present(value) if left else is_missing(value)
    cut = literal(split.cut if edges is None else edges[split.cut - 1])
    test: exp.Expr = (exp.LT if left else exp.GTE)(this=value, expression=cut)
    if edges is not None and split.missing_left == left:
        return exp.Or(this=test, expression=is_missing(value))
    return test
