"""Moves the ends of ranges from the coarse stops of the scan to where the KPI changes."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from sqlkpi.analysis.search.axes import Axis
from sqlkpi.analysis.search.coding import Coded
from sqlkpi.analysis.search.scanning import Candidate
from sqlkpi.query.coded import code, within
from sqlkpi.stats.arrays import Floats, span_sums

# A cut with one more digit must raise z squared by this much to be preferred.
_DIGIT_COST = 2.0


def digit_costs(axis: Axis) -> Floats:
    """For each boundary of an ordered axis, what it costs in z squared to cut there."""
    if not axis.is_cut:
        return np.zeros(axis.ordered + 1)
    costs = []
    for at in range(axis.ordered + 1):
        digits = Decimal(str(axis.boundary(at) or 0)).normalize().as_tuple().digits
        costs.append(len(digits) - (digits[-1] == 5) / 2 if any(digits) else 0)
    return np.array([_DIGIT_COST * cost for cost in costs])


def sharpened(coded: Coded, candidates: Sequence[Candidate], min_n: float) -> list[Candidate]:
    """Each keeps the p-value of its coarse form, which is the one that was tested."""
    found = list(candidates)
    for slot in range(max(len(each.conditions) for each in found)):
        loose = {
            at: each.crossing[slot]
            for at, each in enumerate(found)
            if slot < len(each.crossing) and _is_loose(coded, each, each.crossing[slot])
        }
        if not loose:
            continue
        parts = []
        for part, (at, axis) in enumerate(loose.items()):
            others = {a: codes for a, codes in found[at].conditions.items() if a != axis}
            parts.append(coded.tally(part, code(axis), within(others)))
        tables = coded.tallies(parts, [coded.axes[axis].size for axis in loose.values()])
        for (at, axis), table in zip(loose.items(), tables, strict=True):
            found[at] = _sharpened(coded, found[at], axis, table, min_n)
    return found


def _is_loose(coded: Coded, candidate: Candidate, position: int) -> bool:
    axis, codes = coded.axes[position], candidate.conditions[position]
    is_range = codes[0] < axis.ordered and (axis.is_cut or len(codes) > 1)
    return is_range and len(axis.stops) <= axis.ordered


def _sharpened(
    coded: Coded, candidate: Candidate, position: int, table: Floats, min_n: float
) -> Candidate:
    axis, codes = coded.axes[position], candidate.conditions[position]

    def near(end: int) -> list[int]:
        at = bisect_left(axis.stops, end)
        stops = axis.stops[max(at - 1, 0) : at + 2]
        return [end] if end in (0, axis.ordered) else list(range(stops[0], stops[-1] + 1))

    low, high = (each.ravel() for each in np.meshgrid(near(codes[0]), near(codes[-1] + 1)))
    inside = span_sums(table, low, high)
    z = coded.contrast.z(inside, table.sum(axis=1, keepdims=True)) * np.sign(candidate.z)
    n, costs = coded.contrast.of(inside, "n"), digit_costs(axis)
    # An end that can be left open is, unless one of the many places to close it is clearly better.
    costs[1:-1] += 2 * np.log(axis.ordered)
    fit = np.where((low < high) & (n >= min_n) & (z > 0), z * z - costs[low] - costs[high], -np.inf)
    best = int(np.round(fit, 4).argmax())
    if not np.isfinite(fit[best]):
        return candidate
    conditions = candidate.conditions | {position: range(low[best], high[best])}
    return replace(candidate, conditions=conditions, n=float(n[best]))
