"""Every segment of up to three conditions, as a set of the grid's cells."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from scipy.sparse import csc_array

from sqlkpi.analysis.why.grid import Grid
from sqlkpi.analysis.why.screening import MOST_CONDITIONS
from sqlkpi.spec.segment import Range, Segment
from sqlkpi.stats.arrays import Floats, Mask, distinct_columns

# Real noise has longer tails than the tests assume.
_MARGIN = 2.5

Conditions = tuple[tuple[int, int, int], ...]
"""For each axis in play: its position, and the lowest and the highest code that match."""


@dataclass(frozen=True)
class Suspect:
    conditions: Conditions
    candidate: int
    """The candidate it is, or the one from which its ranges grew."""
    witnesses: tuple[int, ...] = field(default=(), compare=False)
    """Candidates that passed the test, and that this one replaced as the better account."""

    def in_place_of(self, other: "Suspect") -> "Suspect":
        witnesses = {*other.witnesses, other.candidate} - {self.candidate}
        return replace(self, witnesses=tuple(sorted(witnesses)))


class Candidates:
    def __init__(self, grid: Grid, dimensions: int, min_n: float) -> None:
        """`dimensions` counts those that were screened out too: they were also tried."""
        self.grid = grid
        axes = range(len(grid.axes))
        orders = min(MOST_CONDITIONS, dimensions)
        self.views: list[slice] = []
        self._axes = [view for size in range(orders) for view in combinations(axes, size + 1)]
        which, firsts, rivals, is_named = [], [], [], []
        for view in self._axes:
            first, segment = distinct_columns(grid.codes[list(view)])
            start = self.views[-1].stop if self.views else 0
            self.views.append(slice(start, start + len(first)))
            which.append(start + segment)
            firsts.append(first)
            # Each number of conditions gets an equal part of alpha, and each view an equal part
            # of that. So a wide dimension does not make the narrow ones harder to convict.
            size = math.prod(grid.axes[axis].values.count for axis in view)
            if all(grid.axes[axis].kept is None for axis in view):
                size = len(first)
            rivals.append(np.full(len(first), orders * math.comb(dimensions, len(view)) * size))
            known = [grid.codes[axis, first] < len(grid.keys[axis]) for axis in view]
            is_named.append(np.all(known, axis=0))
        self._first = np.concatenate(firsts)
        self.rivals: Floats = np.concatenate(rivals) * _MARGIN
        """What a p-value is multiplied by, for the search."""
        self.order = np.repeat(list(map(len, self._axes)), list(map(len, firsts)))
        """Each candidate's number of conditions."""
        members = np.stack(which, axis=1)
        self.members = csc_array(
            (np.ones(members.size), members.ravel(), np.arange(0, members.size + 1, len(which))),
            shape=(len(self._first), len(members)),
        ).tocsr()
        n = self.members @ grid.sides("n").T
        self.is_allowed: Mask = np.concatenate(is_named) & ((n == 0) | (n >= min_n)).all(axis=1)
        self._min_n = min_n

    def total(self, by_cell: Floats) -> Floats:
        sums: Floats = self.members @ by_cell
        return sums

    def suspect(self, candidate: int) -> Suspect:
        view = next(a for a, at in zip(self._axes, self.views, strict=True) if candidate < at.stop)
        codes = self.grid.codes[:, self._first[candidate]]
        return Suspect(
            tuple((axis, int(codes[axis]), int(codes[axis])) for axis in view), candidate
        )

    def find(self, conditions: Conditions) -> Suspect | None:
        view = tuple(axis for axis, _, _ in conditions)
        if view not in self._axes:
            return None
        at = self.views[self._axes.index(view)]
        codes = self.grid.codes[list(view)][:, self._first[at]].T
        found = at.start + np.flatnonzero((codes == [low for _, low, _ in conditions]).all(axis=1))
        return Suspect(conditions, int(found[0])) if self.is_allowed[found].any() else None

    def masks(self, suspects: Sequence[Suspect]) -> Mask:
        """Suspects by cells."""
        codes = self.grid.codes
        masks = np.ones((len(suspects), codes.shape[1]), bool)
        for mask, suspect in zip(masks, suspects, strict=True):
            for axis, low, high in suspect.conditions:
                mask &= (codes[axis] >= low) & (codes[axis] <= high)
        return masks

    def stretched(self, suspect: Suspect) -> list[Suspect]:
        """The suspect with one of its ranges longer or shorter, or a range added or dropped."""
        found = [Suspect(each, suspect.candidate) for each in self._stretches(suspect.conditions)]
        n = self.masks(found) @ self.grid.sides("n").T
        is_allowed = ((n == 0) | (n >= self._min_n)).all(axis=1)
        return [each for each, is_so in zip(found, is_allowed, strict=True) if is_so]

    def _stretches(self, conditions: Conditions) -> Iterator[Conditions]:
        held = {axis: (low, high) for axis, low, high in conditions}
        for axis, keys in enumerate(self.grid.keys):
            if self.grid.axes[axis].values.dimension.edges is None:
                continue
            ranges = len(keys) - (None in keys)
            low, high = held.get(axis, (0, ranges - 1))
            others = [each for each in conditions if each[0] != axis]
            if high >= ranges or len(others) >= MOST_CONDITIONS:
                continue
            ends = [(each, high) for each in range(high + 1)]
            ends += [(low, each) for each in range(low, ranges)]
            yield from (tuple(sorted([*others, (axis, *end)])) for end in ends)
            if others:
                yield tuple(others)

    def segment(self, suspect: Suspect) -> Segment:
        segment = {}
        for axis, *ends in suspect.conditions:
            dimension, keys = self.grid.axes[axis].values.dimension, self.grid.keys[axis]
            low, high = (dimension.decode(keys[end]) for end in ends)
            if isinstance(low, Range) and isinstance(high, Range):
                low = Range(low.min, high.max)
            segment[dimension.name] = low
        return segment
