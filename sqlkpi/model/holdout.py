"""Which rows are held out: by a seeded draw, by unit, or the latest.

The engine gives each cell a part: HELD_OUT, a fold from 1, or DRAWN where its rows are to be
divided here by a draw.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from sqlglot import exp

from sqlkpi.cells.question import Question
from sqlkpi.errors import UsageError, suggest
from sqlkpi.model.cells import Cells
from sqlkpi.model.outcomes import Floats
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import cast, grouped, literal, when
from sqlkpi.query.periods import local_time
from sqlkpi.query.sums import grouped_by
from sqlkpi.spec.model import SPLITS

HELD_OUT, DRAWN = 0, -1
FOLDS = 4
SHARE = 0.25

_DIGITS = "0123456789abcdef"
_PART_OF_DIGIT = (HELD_OUT,) * 4 + (1, 2, 3, 4) * 3


@dataclass(frozen=True)
class Holdout:
    words: str
    part: exp.Expr | None = None
    """Each row's part. None where all are DRAWN."""


def plan_holdout(question: Question, split: str | None) -> Holdout:
    reader, unit = question.reader, question.unit
    if split is not None and split not in SPLITS:
        raise UsageError(f"There is no --split {split!r}. {suggest(split, SPLITS)}")
    if split == "unit" and unit is None:
        raise UsageError("--split unit needs the visitor's column. Name it with --unit.")
    holdout = Holdout("a random quarter of the rows")
    if unit is not None and split != "rows":
        holdout = Holdout(f"a quarter of the values of {_name(unit)}", _part_of_unit(unit))
    if split == "time" or (split is None and reader.time is not None):
        time, time_type = reader.time_column()
        day = cast(local_time(time, time_type, "UTC"), "DATE")
        if (first := _first_held_out(question, day)) is not None:
            earlier = holdout.part or literal(DRAWN)
            part = when(grouped(day) >= literal(first), literal(HELD_OUT), earlier)
            return Holdout(f"the rows from {first} on", part)
        reader.note(f"{_name(time)} spans one day at most, so the rows are not held out by time.")
    return holdout


def held_out(cells: Cells, holdout: Holdout, rng: np.random.Generator) -> Floats:
    if holdout.part is None:
        return cells.outcome.draw(cells.tallies, SHARE, rng, cells.tilt)
    return np.asarray(cells.tallies * (cells.parts == HELD_OUT)[:, None])


def folds(cells: Cells, tallies: Floats, rng: np.random.Generator) -> list[Floats]:
    """Tallies that add up to `tallies`. A unit's rows stay together."""
    found, undrawn = [], tallies * (cells.parts == DRAWN)[:, None]
    for fold in range(1, FOLDS + 1):
        drawn = undrawn
        if fold < FOLDS:
            drawn = cells.outcome.draw(undrawn, 1 / (FOLDS - fold + 1), rng)
        undrawn = undrawn - drawn
        found.append(drawn + tallies * (cells.parts == fold)[:, None])
    found.append(tallies * (cells.parts == HELD_OUT)[:, None])
    return [fold for fold in found if cells.outcome.size(fold).any()]


def _part_of_unit(unit: exp.Expr) -> exp.Expr:
    """MD5 is the one hash that all engines share. Rows without a unit are not held out."""
    digest = exp.MD5(this=cast(unit, "TEXT"))
    digit = exp.Substring(this=digest, start=literal(1), length=literal(1))
    # One lookup: an engine may work out the operand of a CASE again for each branch.
    place = exp.StrPosition(this=literal(_DIGITS), substr=digit)
    parts = literal("".join(map(str, _PART_OF_DIGIT)))
    part = cast(exp.Substring(this=parts, start=place, length=literal(1)), "INT")
    return exp.Coalesce(this=part, expressions=[literal(DRAWN)])


def _first_held_out(question: Question, day: exp.Expr) -> object | None:
    n = question.terms["n"]
    days = grouped_by(question.reader.rows([day], [n]), {"held_day": day}, {"n": n})
    found = sorted(row for row in question.reader.engine.fetch(days) if row[0] and row[1] > 0)
    before = list(accumulate(size for _, size in found))
    starts = range(1, len(found))
    best = min(starts, key=lambda at: abs(before[at - 1] / before[-1] - 1 + SHARE), default=None)
    return None if best is None else found[best][0]


def _name(expression: exp.Expr) -> str:
    return expression.name if isinstance(expression, exp.Column) else to_sql(expression)
