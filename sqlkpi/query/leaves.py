"""Finds each row's leaf from its inputs: by walking the tree, or by looking it up."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.lookups import looked_up, numbered
from sqlkpi.query.names import is_missing, is_present, literal, own
from sqlkpi.spec.model import Input, Split, TreeModel

# An engine works out each test of a CASE for a batch of rows, so many leaves are slow to walk.
_MOST_WALKED = 48
_MOST_LOOKED_UP = 250_000


def walked_leaf(model: TreeModel, inputs: Sequence[str]) -> exp.Expr:
    """`inputs` name the columns with each number's value and each label's position.

    Only the smaller side of a split is nested, so that the deepest tree nests a few levels.
    """
    sizes = [1] * len(model.nodes)
    for at, node in reversed(list(enumerate(model.nodes))):
        if node.split is not None:
            sizes[at] = sizes[node.split.left] + sizes[node.split.right]

    def descend(at: int) -> exp.Expr:
        branches = []
        while (split := model.nodes[at].split) is not None:
            is_left = sizes[split.left] <= sizes[split.right]
            near, at = (split.left, split.right) if is_left else (split.right, split.left)
            test = _goes(model, split, own(inputs[split.input]), is_left)
            branches.append(exp.If(this=test, true=descend(near)))
        return exp.Case(ifs=branches, default=literal(at)) if branches else literal(at)

    return descend(0)


def is_quicker_looked_up(model: TreeModel, rows: int) -> bool:
    combinations = math.prod(map(_width, model.inputs))
    return len(model.leaves) > _MOST_WALKED and combinations <= min(rows / 4, _MOST_LOOKED_UP)


def looked_up_leaf(query: exp.Select, model: TreeModel, inputs: Sequence[str]) -> exp.Expr:
    """The same leaf, from a table of every combination of positions that is joined to `query`."""
    import numpy as np

    widths = list(map(_width, model.inputs))
    grid = np.unravel_index(np.arange(math.prod(widths)), widths)
    leaves: dict[int, int] = {}
    waiting = [(0, np.arange(math.prod(widths)))]
    while waiting:
        at, cells = waiting.pop()
        if (split := model.nodes[at].split) is None:
            leaves |= dict.fromkeys(cells.tolist(), at)
            continue
        positions = grid[split.input][cells]
        is_left = positions < split.cut
        if model.inputs[split.input].is_number:
            is_left[positions == widths[split.input] - 1] = split.missing_left
        waiting += [(split.left, cells[is_left]), (split.right, cells[~is_left])]
    cell = numbered(list(map(_position, model.inputs, inputs)), widths)
    return looked_up(query, cell, leaves, "combination")


def _width(each: Input) -> int:
    """A number's last position is for a missing one."""
    edges = each.dimension.edges
    return len(each.groups) if edges is None else len(edges) + 2


def _position(each: Input, name: str) -> exp.Expr:
    if not each.is_number:
        return own(name)
    position = dimension_key(replace(each.dimension, expression=own(name)))
    return exp.Coalesce(this=position, expressions=[literal(_width(each) - 1)])


def _goes(model: TreeModel, split: Split, value: exp.Expr, left: bool) -> exp.Expr:
    edges = model.inputs[split.input].dimension.edges
    if edges is not None and split.cut > len(edges):
        return is_present(value) if left else is_missing(value)
    cut = literal(split.cut if edges is None else edges[split.cut - 1])
    test: exp.Expr = (exp.LT if left else exp.GTE)(this=value, expression=cut)
    if edges is not None and split.missing_left == left:
        return exp.Or(this=test, expression=is_missing(value))
    return test
