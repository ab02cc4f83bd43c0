"""Fetches cells to train on: every value apart where that gives few enough, else merged ones."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlglot import exp

from sqlkpi.cells.question import Question
from sqlkpi.errors import InputError
from sqlkpi.model.cells import NO_NUMBER, Axis, Cells, is_ordered
from sqlkpi.model.holdout import DRAWN, FOLDS, Holdout
from sqlkpi.model.merging import merge
from sqlkpi.model.outcomes import Floats, Ints, Outcome, outcome_of
from sqlkpi.model.profiles import profiles_of, sums_of
from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.lookups import comparable, label_position, numbered
from sqlkpi.query.names import as_own, grouped, literal, own
from sqlkpi.query.sums import grouped_by, key_names
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.model import Input

# Data this small is never merged.
_FEW_ROWS = 200_000
_MOST_CELLS = 50_000
_CELLS_PER_DIMENSION = 5_000
# Many dimensions lose most by merging, so where the rows alone bound the cells it is done finely.
_FEW_DIMENSIONS = 8
_MOST_WIDE_ROWS = 500_000
_FINELY = 2**36


def gather(
    question: Question, holdout: Holdout, most_cells: int | None, rng: np.random.Generator
) -> Cells:
    outcome, reader, n = outcome_of(question.kpi), question.reader, question.terms["n"]
    rows = reader.rows([], [n])
    # Rows that weigh less than one could make more cells than their sum says.
    lightest = exp.Min(this=exp.Nullif(this=rows.term(n), expression=literal(0)))
    is_weighed = reader.weight is not None
    size, least = reader.fetch_one(
        rows.select(rows.total(n), lightest if is_weighed else literal(1))
    )
    if not size > 0:
        raise InputError(f"No row has a value of {question.kpi.text} to learn from.")
    unmerged = most_cells or (_FEW_ROWS if size <= _FEW_ROWS else _MOST_CELLS)
    cells = _unmerged(question, outcome, holdout, unmerged, size)
    if cells is None:
        width = min(max(len(question.dimensions), 4), 40)
        budget = most_cells or _CELLS_PER_DIMENSION * width * 2 // max(len(outcome.sums) - 1, 2)
        profiles = profiles_of(question, outcome, holdout, rng)
        is_wide = width > _FEW_DIMENSIONS and size <= _MOST_WIDE_ROWS and least >= 1
        if most_cells is None and is_wide:
            budget = _FINELY
        cells = _merged(question, outcome, holdout, merge(outcome, profiles, budget))
    if not np.isfinite(cells.tallies).all():
        raise InputError(
            f"{question.kpi.text} is infinite in some rows. Leave them out with --where."
        )
    return cells


def _unmerged(
    question: Question, outcome: Outcome, holdout: Holdout, most: int, size: float
) -> Cells | None:
    reader, dimensions, terms = question.reader, question.dimensions, sums_of(question, outcome)
    keys = [comparable(d) if d.edges is None else dimension_key(d) for d in dimensions]
    keys += [holdout.part] if holdout.part else []
    values = list(map(dimension_key, dimensions))
    if not holdout.part and reader.storage(*values).array_scan(values):
        reader.cells(values, list(terms.values()))
    is_kept = reader.has_cells(keys, list(terms.values()))
    if keys and size > most and not is_kept and _head_has_more(question, keys, most):
        return None
    named = dict(zip(key_names(len(keys)), keys, strict=True))
    query = grouped_by(reader.rows(keys, list(terms.values())), named, terms)
    found = reader.engine.fetch(query.limit(most + 1, copy=False))
    if len(found) > most:
        return None
    # A value with only unlabelled or weightless rows is one that the model has not seen.
    found = [row for row in found if any(row[len(keys) :])]
    columns = list(zip(*found, strict=True))
    read = [_axis(dimension, columns[at]) for at, dimension in enumerate(dimensions)]
    parts = columns[len(dimensions)] if holdout.part else [DRAWN] * len(found)
    sums = np.array(columns[len(keys) :], dtype=float).T
    return _sorted(outcome, [axis for axis, _ in read], [*(at for _, at in read), parts], sums)


def _head_has_more(question: Question, keys: Sequence[exp.Expr], most: int) -> bool:
    """The first rows can prove that there are too many cells, at a fraction of a scan's cost."""
    names = [own(f"value_{at}") for at in range(len(keys))]
    for rows in (3 * most // 2, 16 * most):
        seen = exp.select(*names).distinct().from_(question.reader.head(keys, rows))
        counting = exp.select(exp.Count(this=exp.Star())).from_(seen.subquery("seen"))
        [cells] = question.reader.fetch_one(counting)
        if not most / 3 < cells <= most:
            break
    return bool(cells > most)


def _axis(dimension: Dimension, values: Sequence[Any]) -> tuple[Axis, Ints]:
    if not is_ordered(dimension):
        labels = sorted(set(values), key=lambda label: (label is None, label))
        positions = {label: at for at, label in enumerate(labels)}
        axis = Axis(dimension, tuple((label,) for label in labels))
        return axis, np.array([positions[value] for value in values])
    numbers = np.array(values, dtype=float)
    is_missing = np.isnan(numbers)
    axis = Axis(dimension, missing=NO_NUMBER if is_missing.any() else None)
    if dimension.edges is None:
        distinct = np.unique(numbers[~is_missing])
        axis, numbers = replace(axis, numbers=distinct), np.searchsorted(distinct, numbers) * 1.0
    return axis, np.where(is_missing, NO_NUMBER, numbers).astype(np.intp)


def _merged(
    question: Question,
    outcome: Outcome,
    holdout: Holdout,
    merged: Sequence[tuple[Axis, Floats | None]],
) -> Cells:
    reader, terms = question.reader, sums_of(question, outcome)
    axes = [axis for axis, _ in merged]
    values = [*(comparable(axis.dimension) for axis in axes), holdout.part or literal(DRAWN)]
    rows = reader.rows(values, list(terms.values()))
    query = rows.select()
    # One number for a cell, as engines group by a small integer far faster than by several.
    widths = [len(axis.groups) or len(axis.dimension.edges or ()) + 2 for axis in axes]
    stored = [] if rows.keys else [axis.dimension.expression for axis in axes if axis.groups]
    with_dictionary = reader.storage(*stored).with_dictionary(stored)
    keys = [
        _position(query, a, rows.value(values[at]), f"_sqlkpi_axis_{at}", with_dictionary)
        for at, a in enumerate(axes)
    ]
    widths, keys = [FOLDS + 2, *widths], [grouped(rows.value(values[-1])) + 1, *keys]
    cell = numbered(keys, widths)
    query.select(
        as_own(cell, "cell"), *map(as_own, map(rows.total, terms.values()), terms), copy=False
    )
    numbers, *columns = reader.engine.arrays(query.group_by(literal(1), copy=False))
    parts, *positions = np.unravel_index(numbers.astype(np.intp), widths)
    positions = [at - (not axis.groups) for axis, at in zip(axes, positions, strict=True)]
    cells = _sorted(outcome, axes, [*positions, parts - 1], np.column_stack(columns))
    tilts = [t[at] for (_, t), at in zip(merged, cells.positions, strict=True) if t is not None]
    return replace(cells, tilt=sum(tilts, 0.0))


def _position(
    query: exp.Select, axis: Axis, value: exp.Expr, name: str, with_dictionary: Container[exp.Expr]
) -> exp.Expr:
    """From 0, so a number's is one more than its place on the axis."""
    if axis.groups:
        labels = Input(axis.dimension, axis.groups, axis.other or 0)
        return label_position(
            query, value, labels, name, axis.dimension.expression in with_dictionary
        )
    position = dimension_key(replace(axis.dimension, expression=value))
    missing = literal(NO_NUMBER if axis.missing is None else axis.missing)
    return exp.Paren(this=exp.Coalesce(this=position, expressions=[missing]) + 1)


def _sorted(outcome: Outcome, axes: Sequence[Axis], keys: Sequence[Any], sums: Floats) -> Cells:
    """`keys` are the positions along each axis, then the parts."""
    table, tallies = np.array(keys, dtype=np.intp), outcome.tallies(sums)
    order = np.lexsort(table)
    order = order[outcome.size(tallies)[order] > 0]
    return Cells(outcome, tuple(axes), table[:-1, order], table[-1, order], tallies[order])
