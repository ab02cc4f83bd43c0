"""The cells that a tree is fitted to."""

import math
from dataclasses import dataclass

import numpy as np

from sqlkpi.cells.ranges import roundest
from sqlkpi.model.outcomes import Floats, Ints, Outcome, added_up, means
from sqlkpi.spec.column import ColumnType, names_a_label
from sqlkpi.spec.dimension import Dimension

NO_NUMBER = -1
"""The position of a missing number."""
COMMON = 1 / 50
"""A label with this share of the rows is taken at face value."""


@dataclass(frozen=True)
class Axis:
    """What the positions along one dimension stand for: groups of labels, numbers, or ranges."""

    dimension: Dimension
    groups: tuple[tuple[object, ...], ...] = ()
    other: int | None = None
    """The group that labels in no group were counted in."""
    numbers: Floats | None = None
    """In order. None where the positions are the ranges of `dimension.edges`."""
    missing: int | None = None
    """Where missing numbers were counted: NO_NUMBER, or in with a range. None if there are none."""
    trust: Floats | None = None
    """For merged labels, `trust_in` each group."""

    def edge(self, position: int) -> float:
        """The number from which a value is at `position` or above."""
        if self.numbers is None:
            return (self.dimension.edges or ())[position - 1]
        below, above = map(float, self.numbers[position - 1 : position + 1])
        return edge_between(below, above, self.dimension.type)


@dataclass(frozen=True)
class Cells:
    """In an order of their own, whatever order the engine gave them in."""

    outcome: Outcome
    axes: tuple[Axis, ...]
    positions: Ints
    """A row for each axis, a column for each cell."""
    parts: Ints
    """See `model.holdout`."""
    tallies: Floats
    tilt: Floats | float = 0.0
    """Leans the draw of held-out rows towards those that merging did not look at."""


def is_ordered(dimension: Dimension) -> bool:
    return dimension.type.is_number and not names_a_label(dimension.name)


def edge_between(below: float, above: float, number_type: ColumnType) -> float:
    """A short number near the middle, with `below < edge <= above`."""
    if not math.isfinite(above - below):
        return above if math.isfinite(above) else max(2 * abs(below), 1) if below > -math.inf else 0
    if number_type is ColumnType.INTEGER:
        return (int(below) + int(above)) // 2 + 1
    margin = (above - below) * 0.4
    edge = roundest(below + margin, above - margin)
    # Against a 32-bit column, an engine rounds the edge to 32 bits too.
    with np.errstate(over="ignore"):
        is_apart = edge > below and float(np.float32(edge)) != below
    return edge if is_apart else above


def smoothed(outcome: Outcome, tallies: Floats) -> tuple[Floats, float]:
    """How far each value's means are from the overall ones, less what noise would explain.

    Also the strength of that pull in rows, from how much more the values differ than by chance.
    """
    sizes, whole = outcome.size(tallies), tallies.sum(0)
    n, freedom = float(sizes.sum()), np.count_nonzero(sizes) - 1
    excess = outcome.totals(tallies) - sizes[:, None] * means(outcome, whole)
    variance, room = outcome.variance(whole).sum(), n - sizes @ sizes / n - freedom
    strength = n
    if variance > 0 and room > 0:
        spread = ((excess**2).sum(1) / np.where(sizes > 0, sizes, 1)).sum() / variance
        real = (spread - freedom - math.sqrt(2 * freedom)) / room
        strength = min(max(1 / real - 1, 1), n) if real > 0 else n
    return excess / (sizes + strength)[:, None], strength


def trust_in(sizes: Floats, strength: float) -> Floats:
    """How much of each label's difference from the rest would show again in new rows.

    Labels are put in order by their own outcomes, so a cut between rare ones looks better than it
    is. A common label is left alone, as it may matter in some segment though not overall.
    """
    return np.where(sizes < COMMON * sizes.sum(), sizes / (sizes + strength), 1)


def along(cells: Cells, axis: int, tallies: Floats) -> Floats:
    """The tallies of each group of labels."""
    return added_up(tallies, cells.positions[axis], len(cells.axes[axis].groups))
