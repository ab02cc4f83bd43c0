"""Merges each dimension's values into groups, so that all their combinations are few enough.

Values are put in order (labels by their outcome), and the cut that tells most for the cells it
costs is made next, in whichever dimension it is.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sqlkpi.cells.ranges import roundest
from sqlkpi.model.cells import NO_NUMBER, Axis, edge_between, is_ordered, smoothed, trust_in
from sqlkpi.model.holdout import SHARE
from sqlkpi.model.outcomes import Floats, Outcome, added_up, means
from sqlkpi.model.profiles import Profile

_MOST_GROUPS = 64
# What the best of many cuts of noise scores, as a chi-square.
_NOISE = 8.0
# An even cut is worth this share of the best cut found, even where it tells nothing alone: a
# dimension may matter only together with another.
_EVEN_CUT = 0.003


class _Line:
    """A dimension's values in order, and the cuts made so far."""

    def __init__(self, outcome: Outcome, profile: Profile) -> None:
        self.profile, self.outcome = profile, outcome
        tallies = profile.tallies if profile.held is None else profile.tallies - profile.held
        sizes, whole = outcome.size(tallies), tallies.sum(0)
        apart = means(outcome, tallies) - means(outcome, whole)
        self.order = np.arange(len(sizes))
        if not is_ordered(profile.dimension):
            apart, strength = smoothed(outcome, tallies)
            # Too few rows to trust: these go with the labels never seen.
            is_rare = sizes < min(strength / 4, sizes.sum() / 200)
            apart[is_rare] = 0
            self._trusted = sizes[:, None] * np.column_stack(
                [np.ones(len(sizes)), np.where(is_rare, 1, trust_in(sizes, strength))]
            )
            scores = apart @ _main_direction(apart, sizes)
            self.order = np.argsort(scores, kind="stable")
            self.typical = int(np.abs(scores[self.order]).argmin())
        elif profile.values[-1] is None:
            # Missing numbers stand at the end that they are more like.
            lower = np.cumsum(sizes[:-1]) <= sizes[:-1].sum() / 2
            if apart[-1] @ (sizes[:-1] * (2 * lower - 1) @ apart[:-1]) > 0:
                self.order = np.roll(self.order, 1)
        spread = math.sqrt(outcome.variance(whole).sum()) or 1.0
        sums = np.column_stack([sizes, apart * sizes[:, None] / spread])[self.order]
        self._running = np.vstack([np.zeros(sums.shape[1]), np.cumsum(sums, 0)])
        self.cuts = [0, len(sizes)]

    def best_cut(self, even_worth: float) -> tuple[float, int]:
        places = np.setdiff1d(np.arange(self.cuts[-1]), self.cuts, assume_unique=True)
        if not len(places):
            return 0.0, 0
        cuts, running = np.array(self.cuts), self._running
        after = np.searchsorted(cuts, places)
        left = running[places] - running[cuts[after - 1]]
        right = running[cuts[after]] - running[places]
        told = np.maximum(_squares(left) + _squares(right) - _squares(left + right) - _NOISE, 0)
        evenness = 2 * np.minimum(left[:, 0], right[:, 0]) / running[-1, 0]
        worth = told + even_worth * evenness**2
        return float(worth.max()), int(places[worth.argmax()])

    def axis(self) -> tuple[Axis, Floats | None]:
        profile = self.profile
        if is_ordered(profile.dimension):
            return self._ranges([profile.values[at] for at in self.order]), None
        rarity = -self.outcome.size(profile.tallies)
        members = (self.order[start:end].tolist() for start, end in pairwise(self.cuts))
        groups = tuple(
            tuple(profile.values[at] for at in sorted(each, key=rarity.__getitem__))
            for each in members
        )
        positions = np.repeat(np.arange(len(groups)), np.diff(self.cuts))
        rows, trusted = added_up(self._trusted[self.order], positions, len(groups)).T
        trust = trusted / np.maximum(rows, 1e-9)
        axis = Axis(profile.dimension, groups, int(positions[self.typical]), trust=trust)
        if profile.held is None:
            return axis, None
        sums = [
            added_up(t[self.order], positions, len(groups)) for t in (profile.tallies, profile.held)
        ]
        overall = self.outcome.tilt(sums[0].sum(0)[None], sums[1].sum(0)[None], SHARE)
        return axis, self.outcome.tilt(sums[0], sums[1], SHARE) - overall

    def _ranges(self, values: Sequence[tuple[float, float] | None]) -> Axis:
        dimension, edges, is_missing_apart = self.profile.dimension, [], False
        for cut in self.cuts[1:-1]:
            below, above = values[cut - 1], values[cut]
            if below is None or above is None:
                is_missing_apart = True
            elif dimension.edges is not None:
                edges.append(next(edge for edge in dimension.edges if edge > below[1]))
            elif below[0] < below[1] and math.isfinite(above[1] - below[0]):
                # A stretch is a few percent wide, so anywhere in these two will do.
                edges.append(roundest(below[0], above[1]))
            else:
                edges.append(edge_between(below[1], above[0], dimension.type))
        edges = sorted(set(edges))
        missing = 0 if values[0] is None else len(edges) if values[-1] is None else None
        cut_up = replace(dimension, edges=tuple(edges))
        return Axis(cut_up, missing=NO_NUMBER if is_missing_apart else missing)


def merge(
    outcome: Outcome, profiles: Sequence[Profile], budget: int
) -> list[tuple[Axis, Floats | None]]:
    """The dimensions that earn a cut, each with the tilt of its groups (see `Cells.tilt`)."""
    lines = [_Line(outcome, each) for each in profiles if len(each.values) > 1]
    even_worth = max(_EVEN_CUT * max((line.best_cut(0)[0] for line in lines), default=0), _NOISE)
    offers = {line: line.best_cut(even_worth) for line in lines}
    cells = 1
    while offers:
        line = max(offers, key=lambda each: offers[each][0] / -math.log1p(-1 / len(each.cuts)))
        (worth, cut), groups = offers.pop(line), len(line.cuts) - 1
        if worth > 0 and groups < _MOST_GROUPS and cells // groups * (groups + 1) <= budget:
            cells = cells // groups * (groups + 1)
            line.cuts = sorted([*line.cuts, cut])
            offers[line] = line.best_cut(even_worth)
    return [line.axis() for line in lines if len(line.cuts) > 2]


def _squares(sums: Floats) -> Floats:
    return np.asarray((sums[:, 1:] ** 2).sum(1) / np.maximum(sums[:, 0], 1e-9))


def _main_direction(apart: Floats, sizes: Floats) -> Floats:
    """The mix of the classes' shares in which the labels differ most."""
    if apart.shape[1] <= 2:
        return np.asarray(np.eye(apart.shape[1])[-1])
    direction: Floats = np.linalg.eigh(apart.T * sizes @ apart)[1][:, -1]
    return direction if direction[np.abs(direction).argmax()] > 0 else -direction
