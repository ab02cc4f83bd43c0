"""The outcome along each dimension alone, from which its values are merged."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlglot import exp

from sqlkpi.cells.question import Question
from sqlkpi.cells.ranges import MOST_VALUES, fine_buckets
from sqlkpi.model.cells import is_ordered
from sqlkpi.model.holdout import HELD_OUT, SHARE, Holdout
from sqlkpi.model.outcomes import Floats, Outcome
from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.lookups import comparable
from sqlkpi.query.names import as_own, double, own
from sqlkpi.query.sums import grouped_by
from sqlkpi.spec.dimension import Dimension

_MOST_LABELS = 20_000
_MOST_NUMBERS = 1_000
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

    def stretches(key: exp.Expr) -> exp.Select:
        ends = [end(this=rows.value(value)) for end in (exp.Min, exp.Max)]
        query = grouped_by(rows, {"stretch": key}, terms)
        return query.select(*map(as_own, ends, ("low", "high")), copy=False)

    found = []
    if dimension.edges is not None:
        found = reader.engine.fetch(stretches(dimension_key(dimension)))
    elif seen <= _MOST_NUMBERS:
        found = reader.engine.fetch(stretches(value).limit(_MOST_NUMBERS + 1))
    is_many = dimension.edges is None and not 0 < len(found) <= _MOST_NUMBERS
    if is_many and (buckets := fine_buckets(reader, dimension.expression, terms)):
        found = reader.engine.fetch(buckets)
    found.sort(key=lambda row: (row[-1] is None, row[-1]))
    sums = np.array([row[1:-2] for row in found], dtype=float)
    values = [None if row[-1] is None else row[-2:] for row in found]
    return Profile(dimension, values, outcome.tallies(sums))
