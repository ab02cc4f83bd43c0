"""The KPI and its interval for each planned node, by the same SQL as a tree's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from sqlglot import exp

from sqlkpi.analysis import estimates
from sqlkpi.analysis.explorer.planning import Plan, PlannedSplit
from sqlkpi.cells.question import Question
from sqlkpi.query.conditions import dimension_key, value_condition
from sqlkpi.query.groupings import positions
from sqlkpi.query.names import as_own, cast, first_of, literal, own, when
from sqlkpi.query.rollup import tree_steps
from sqlkpi.results.base import count
from sqlkpi.results.explorer import ROOT, Figures
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension


class _Numbering(NamedTuple):
    """Tells which node a row is in by a number with a digit for each dimension.

    The digit is 0 for a value that no node here has, as it is in "other".
    """

    digits: dict[str, exp.Expr]
    number: exp.Expr
    """In terms of the digits' names."""
    nodes: dict[int, int]
    """By number."""


def from_sums(question: Question, plan: Plan) -> list[Figures]:
    # Small nodes of a rate often have the same sums.
    distinct = list(dict.fromkeys(plan.sums))
    measured = estimates.from_sums(question.kpi.kind, distinct, question.reader.engine)
    found = dict(zip(distinct, map(Figures._make, measured), strict=True))
    return [found[sums] for sums in plan.sums]


def from_rows(question: Question, plan: Plan) -> list[Figures]:
    """Where sums do not add up: one query for all the splits of one set by one dimension."""
    alike: dict[tuple[int, int], list[PlannedSplit]] = {}
    for split in plan.splits:
        alike.setdefault((plan.masks[split.parent], split.dimension), []).append(split)
    found: dict[int, Figures] = {}
    # Those with "other" nodes need their query anyway, and may spare the rest theirs.
    for splits in sorted(alike.values(), key=lambda each: all(s.other is None for s in each)):
        wanted = (node for split in splits for node in (*split.children, split.other))
        if any(node is not None and node not in found for node in wanted):
            found |= _measure(question, _numbering(question.dimensions, plan, splits))
    found = found or _measure(question, _Numbering({}, literal(0), {}))
    return [found[node] for node in range(len(plan.sums))]


def _numbering(
    dimensions: Sequence[Dimension], plan: Plan, splits: Sequence[PlannedSplit]
) -> _Numbering:
    children = [child for split in splits for child in split.children]
    digits: dict[int, dict[Any, int]] = {}
    spelt: dict[int, exp.Expr] = {}
    place = 1
    for at in positions(plan.masks[children[0]]):
        values = dict.fromkeys(plan.keys[child][at] for child in children)
        digits[at] = {value: (digit + 1) * place for digit, value in enumerate(values)}
        key = dimension_key(dimensions[at])
        branches = [(value_condition(key, v), literal(digit)) for v, digit in digits[at].items()]
        spelt[at] = cast(first_of(branches, literal(0)), "BIGINT")
        place *= len(values) + 1

    def number(node: int) -> int:
        return sum(digits[at][plan.keys[node][at]] for at in positions(plan.masks[node]))

    nodes = {number(child): child for child in children}
    names = {at: f"_sqlkpi_digit_{at}" for at in spelt}
    which: exp.Expr = reduce(add, map(own, names.values()))
    others = {number(split.parent): split.other for split in splits if split.other is not None}
    if others:
        above: list[exp.Expr] = [own(n) for at, n in names.items() if at != splits[0].dimension]
        is_shown = exp.In(this=exp.paren(which), expressions=list(map(literal, nodes)))
        which = when(is_shown, which, reduce(add, above) if above else literal(0))
    return _Numbering({names[at]: each for at, each in spelt.items()}, which, nodes | others)


def _measure(question: Question, numbering: _Numbering) -> dict[int, Figures]:
    rows, nodes = question.rows(keep=False), numbering.nodes
    digits = (as_own(rows.value(each), name) for name, each in numbering.digits.items())
    rows = replace(rows, origin=rows.select(exp.Star(), *digits).subquery("numbered"), filters=())
    numbered = [Dimension("node", cast(numbering.number, "BIGINT"), ColumnType.INTEGER)]
    steps = tree_steps(rows, question.kpi, numbered, question.unit)
    query = steps.finish(steps.from_last(*map(own, ("depth", "dim_1", *Figures._fields))))
    return {
        nodes[number] if depth else ROOT: Figures(count(n), *rest)
        for depth, number, n, *rest in question.reader.engine.fetch(query)
        if not depth or number in nodes
    }
