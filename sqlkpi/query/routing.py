"""Sends coded cells down a tree by one lookup a level. DuckDB only.

A CASE with a branch for each node is left with a few rows a branch, and pays for every branch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from sqlglot import exp

from sqlkpi.query.calls import call
from sqlkpi.query.coded import code
from sqlkpi.query.names import as_own, cast, first_of, literal, own


@dataclass(frozen=True)
class Fork:
    axis: int
    children: Sequence["Fork | int | None"]
    """By code: a fork, on the last level the number of a node, or None to drop the cell."""


def with_nodes(cells: exp.Table, root: Fork) -> exp.Subquery:
    """The cells and `node`. On the way, that is where a fork's children start in a list."""
    query = exp.select(exp.Star(), as_own(literal(1), "node")).from_(cells.copy(), copy=False)
    forks = [root]
    while forks:
        children = [child for fork in forks for child in fork.children]
        below = {id(child): child for child in children if isinstance(child, Fork)}
        following = sorted(below.values(), key=lambda fork: fork.axis)
        starts = dict(zip(map(id, following), _starts(following), strict=False))
        targets = [starts[id(each)] if isinstance(each, Fork) else each for each in children]
        ends = {fork.axis: end for fork, end in zip(forks, _starts(forks)[1:], strict=True)}
        node = call("list_extract", _numbers(targets), own("node") + _own_code(ends))
        query = exp.select(exp.Star(replace=[as_own(node, "node")])).from_(
            query.subquery("above", copy=False), copy=False
        )
        forks = following
    return query.subquery("with_nodes", copy=False)


def _starts(forks: Sequence[Fork]) -> list[int]:
    return list(accumulate((len(fork.children) for fork in forks), initial=1))


def _own_code(ends: Mapping[int, int]) -> exp.Expr:
    """The code that a cell's fork looks at, given where each axis's forks end in the list."""
    *others, last = ends
    tests: list[tuple[exp.Expr, exp.Expr]] = [(own("node") < ends[at], code(at)) for at in others]
    return first_of(tests, code(last)) if tests else code(last)


def _numbers(numbers: Sequence[int | None]) -> exp.Expr:
    """As one text, which is far quicker to build and parse than as many literals."""
    text = ",".join("NULL" if each is None else str(each) for each in numbers)
    return cast(literal(f"[{text}]"), "INT[]")
