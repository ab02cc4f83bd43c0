"""The outcome along each dimension alone, from which its values are merged."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlglot import exp

from sqlkpi.cells.question import Question
from sqlkpi.cells.ranges import MOST_VALUES, fine_buckets
from sqlkpi.engines.base import Row
from sqlkpi.model.cells import is_ordered
from sqlkpi.model.holdout import HELD_OUT, SHARE, Holdout
from sqlkpi.model.outcomes import Floats, Outcome
from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.lookups import comparable
from sqlkpi.query.names import cast, double, literal, own
from sqlkpi.query.sums import grouped_by
from sqlkpi.spec.dimension import Dimension

_MOST_LABELS = 20_000
_MOST_NUMBERS = 2_000
_FEWEST_STRETCHES = 40
_STRETCHES_PER_E = 30
_LARGEST = 1e300
# More than the rank of any double, so that the sign alone tells the side of zero.
_MIDDLE = 1000 * _STRETCHES_PER_E
_MOST_SHARED_CELLS = 20_000


@dataclass(frozen=True)
class Profile:
    dimension: Dimension
    values: list[Any]
    """Labels, or each stretch of numbers as its lowest and highest, in order. None is last."""
    tallies: Floats
    held: Floats | None = None
    """Rows among the tallies to hold out, which merging must not look at."""


def sums_of(question: Question, outcome: Outcome) -> dict[str, exp.Expr]:
    return {name: question.terms[name] for name in outcome.sums}


def profiles_of(
    question: Question, outcome: Outcome, holdout: Holdout, rng: np.random.Generator
) -> list[Profile]:
    counts = question.reader.head_values([each.expression for each in question.dimensions])
    _share_scans(question, outcome, counts)
    return [
        _numbers(question, outcome, dimension, count)
        if is_ordered(dimension)
        else _labels(question, outcome, dimension, holdout, rng)
        for dimension, count in zip(question.dimensions, counts, strict=True)
    ]


def _share_scans(question: Question, outcome: Outcome, counts: list[int]) -> None:
    """Dimensions that seem to have few values are counted together, and the engine keeps that."""
    batches: list[list[int]] = [[]]
    for at in sorted(range(len(counts)), key=counts.__getitem__):
        if math.prod(counts[each] + 1 for each in (*batches[-1], at)) > _MOST_SHARED_CELLS:
            batches.append([])
        batches[-1].append(at)
    for batch in batches:
        if len(batch) > 1:
            values = [question.dimensions[at].expression for at in batch]
            question.reader.cells(
                values, [question.terms["n"], *sums_of(question, outcome).values()]
            )


def _labels(
    question: Question,
    outcome: Outcome,
    dimension: Dimension,
    holdout: Holdout,
    rng: np.random.Generator,
) -> Profile:
    profile = _commonest(question, outcome, dimension)
    if len(profile.values) <= MOST_VALUES:
        return profile
    # Many labels, merged by their outcomes, would carry the held-out outcomes into the tree.
    if holdout.part is not None:
        return _commonest(question, outcome, dimension, holdout.part.neq(HELD_OUT))
    held = outcome.draw(profile.tallies, SHARE, rng)
    return Profile(dimension, profile.values, profile.tallies, held)


def _commonest(
    question: Question, outcome: Outcome, dimension: Dimension, only: exp.Expr | None = None
) -> Profile:
    terms = {"size": question.terms["n"], **sums_of(question, outcome)}
    value = comparable(dimension)
    rows = question.reader.rows([value, *([only] if only else [])], list(terms.values()))
    counts = grouped_by(rows, {"label": value}, terms)
    if only is not None:
        counts.where(rows.value(only), copy=False)
    query = exp.select("*").from_(counts.subquery("counts")).order_by(own("size").desc())
    found = question.reader.engine.fetch(query.limit(_MOST_LABELS + 1))
    # Labels that tie for the last place all go, as engines break ties differently.
    fewest = found[-1][1] if len(found) > _MOST_LABELS else 0
    found = sorted((r for r in found if r[1] > fewest), key=lambda r: (r[0] is None, r[0]))
    sums = np.array([row[2:] for row in found], dtype=float).reshape(-1, len(outcome.sums))
    return Profile(dimension, [row[0] for row in found], outcome.tallies(sums))


def _numbers(question: Question, outcome: Outcome, dimension: Dimension, seen: int) -> Profile:
    reader, terms, value = question.reader, sums_of(question, outcome), double(dimension.expression)
    rows = reader.rows([value], list(terms.values()))

    def stretches(key: exp.Expr, ends: Callable[[Any], tuple[float, float]]) -> list[Row]:
        query = grouped_by(rows, {"stretch": key}, terms).limit(_MOST_NUMBERS + 1, copy=False)
        found = reader.engine.fetch(query)
        return [(at, *sums, *((None, None) if at is None else ends(at))) for at, *sums in found]

    found = []
    if dimension.edges is not None:
        starts = (-math.inf, *dimension.edges)
        found = stretches(dimension_key(dimension), lambda at: (starts[at], starts[at]))
    elif seen <= _MOST_NUMBERS:
        found = stretches(value, lambda number: (number, number))
    if not 0 < len(found) <= _MOST_NUMBERS:
        found = stretches(_magnitude(value), _magnitude_ends)
        # Numbers that are far from zero, such as years, need stretches that start at the lowest.
        is_fine = _FEWEST_STRETCHES <= len(found) <= _MOST_NUMBERS
        if not is_fine and (buckets := fine_buckets(reader, dimension.expression, terms)):
            found = reader.engine.fetch(buckets)
    found = [row for row in found if any(row[1:-2])]
    found.sort(key=lambda row: (row[-1] is None, row[-1]))
    sums = np.array([row[1:-2] for row in found], dtype=float)
    values = [None if row[-1] is None else row[-2:] for row in found]
    return Profile(dimension, values, outcome.tallies(sums))


def _magnitude(value: exp.Expr) -> exp.Expr:
    """As `fine_buckets` makes, but in one light scan: from zero, and with ends known beforehand."""
    size = exp.Least(
        this=exp.Abs(this=value.copy()), expressions=[literal(_LARGEST)], ignore_nulls=True
    )
    rank = exp.Floor(this=exp.Ln(this=size + literal(1 / _LARGEST)) * _STRETCHES_PER_E) + _MIDDLE
    return cast(exp.Sign(this=value.copy()) * exp.paren(rank), "INT")


def _magnitude_ends(key: int) -> tuple[float, float]:
    low, high = (math.exp((abs(key) - _MIDDLE + end) / _STRETCHES_PER_E) for end in (0, 1))
    return (low, high) if key > 0 else (-high, -low) if key else (0.0, 0.0)
