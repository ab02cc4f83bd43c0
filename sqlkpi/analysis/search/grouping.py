"""Joins segments that differ only in one dimension's value, and whose KPI is alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlkpi.analysis.search.coding import Coded
from sqlkpi.analysis.search.scanning import Candidate
from sqlkpi.stats.arrays import Floats
from sqlkpi.stats.contrast import evidence

Measured = tuple[Candidate, Floats]
"""A segment and its sums."""

# Two are as quickly read apart, and say more that way.
_FEWEST_VALUES = 3
# With many rows any two values differ. A gap this small beside their effect is still no news.
_SMALL_GAP = 0.25


def grouped(coded: Coded, segments: Sequence[Measured], alpha: float) -> list[Measured]:
    """Each list takes the place of its first member."""
    found = list(segments)
    for axis in sorted({axis for each, _ in segments for axis in each.conditions}):
        groups: list[list[int]] = []
        for at in range(len(found)):
            fitting = (g for g in groups if _belongs(coded, axis, found, at, g, alpha))
            if group := next(fitting, None):
                group.append(at)
            else:
                groups.append([at])
        placed: dict[int, Measured] = {}
        for group in groups:
            members = [found[at] for at in group]
            if sum(len(each.conditions.get(axis, ())) for each, _ in members) >= _FEWEST_VALUES:
                members = [_joined(coded, axis, members)] if group[1:] else members
            placed |= zip(group, members, strict=False)
        found = [placed[at] for at in sorted(placed)]
    return found


def _belongs(
    coded: Coded, axis: int, found: Sequence[Measured], at: int, group: Sequence[int], alpha: float
) -> bool:
    (candidate, sums), first = found[at], found[group[0]][0]
    if candidate.crossing != first.crossing or axis not in first.crossing:
        return False
    if coded.axes[axis].ordered or candidate.z * first.z <= 0:
        return False
    if candidate.conditions | {axis: ()} != first.conditions | {axis: ()}:
        return False
    taken = {code for each in group for code in found[each][0].conditions[axis]}
    if taken.intersection(candidate.conditions[axis]):
        return False
    contrast, others = coded.contrast, np.sum([found[each][1] for each in group], axis=0)
    own, theirs = (contrast.level(each) - contrast.level(coded.whole) for each in (sums, others))
    is_close = abs(own - theirs) <= _SMALL_GAP * min(abs(own), abs(theirs))
    apart = evidence(contrast.z(sums, sums + others), coded.axes[axis].size)
    return bool(is_close or apart < -np.log(alpha))


def _joined(coded: Coded, axis: int, members: Sequence[Measured]) -> Measured:
    """Each value was significant by itself, so the list has the p-value of the least clear."""
    weakest = min((each for each, _ in members), key=lambda each: each.evidence)
    codes = tuple(sorted(code for each, _ in members for code in each.conditions[axis]))
    sums = np.sum([each for _, each in members], axis=0)
    return replace(
        weakest,
        conditions=weakest.conditions | {axis: codes},
        n=float(coded.contrast.of(sums, "n")),
        z=float(coded.contrast.z(sums, coded.whole)),
        excess=sum(each.excess for each, _ in members),
        rival=None,
    ), sums
