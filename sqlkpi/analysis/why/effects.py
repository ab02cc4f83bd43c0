"""How much of the change each suspect accounts for, and whether that is worth naming.

Where suspects overlap, the shared rows' change is divided in proportion to their shifts (the
logarithmic mean Divisia split), so the effects do not depend on the order they were found in.
"""

from dataclasses import dataclass

import numpy as np

from sqlkpi.analysis.why.contrasts import Amounts, like_for_like
from sqlkpi.analysis.why.grid import Grid
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.stats.arrays import Floats, Mask, distinct_columns, divide
from sqlkpi.stats.shifts import ShiftModel

_LEAST_MOVE = 0.02
"""Of the segment's own KPI."""
_LEAST_GAP = 0.05
"""Between the KPI of a segment whose traffic moved and that of the rest."""
_LEAST_GAP_ERRORS = 2.5


@dataclass(frozen=True)
class Effects:
    common: float
    """Of the shift that all segments share."""
    rate: Floats
    mix: Floats
    """Both are 0 for a suspect that matters too little to name."""


def yardstick(grid: Grid, level: float, variance: float) -> float:
    """What a change in a KPI near `level` is large or small against."""
    if grid.kpi.kind is KpiKind.RATE:
        return min(level, 1 - level)
    if grid.kpi.kind is KpiKind.MEAN:
        return min(abs(level), variance**0.5)
    return abs(level)


def sum_effects(grid: Grid, amounts: Amounts, masks: Mask) -> Effects:
    totals = grid.by_period(amounts.total).clip(0)
    model = ShiftModel(totals, masks)
    both = totals.sum(axis=0)
    shifts = model.shifts.copy()
    # The common shift also holds the difference in the periods' lengths.
    effects = shifts[1:] * (masks @ _log_mean(both * (1 - model.part), both * model.part))
    size = masks @ np.abs(grid.sides("total")).mean(axis=0)
    change = np.diff(grid.sides("total").sum(axis=1))[0]
    named = np.where(np.abs(effects) >= _LEAST_MOVE * size, effects, 0)
    return Effects(float(change - effects.sum()), named, np.zeros(0))


def level_effects(
    grid: Grid, amounts: Amounts, rate_masks: Mask, mix_masks: Mask, variance: float
) -> Effects:
    """`variance` is that of the KPI over one unit of its base."""
    counts, even = like_for_like(grid, amounts.total, amounts.base)
    rate_shifts = ShiftModel(counts, rate_masks).shifts - np.eye(len(rate_masks) + 1)[0] * _logit(
        even
    )
    traffic = ShiftModel(grid.sides("base").clip(0), mix_masks)
    first, group = distinct_columns(np.concatenate([rate_masks, mix_masks]))
    in_rate, in_mix, part = rate_masks[:, first], mix_masks[:, first], traffic.part[first]
    base, total = (
        np.stack([np.bincount(group, side) for side in grid.by_period(each)])
        for each in (amounts.base, amounts.total)
    )
    is_compared = (base > 0).all(axis=0)
    growth = np.exp((rate_shifts[0] + rate_shifts[1:] @ in_rate) * is_compared)
    before = divide(total.sum(axis=0), base[0] + base[1] * growth)
    shares = base / base.sum(axis=1, keepdims=True)
    moving = shares.mean(axis=0) * _log_mean(before, before * growth) * is_compared
    rate = rate_shifts[1:] * (in_rate @ moving)

    fitted = base.sum(axis=0) * np.stack([1 - part, part])
    weight = _log_mean(*(fitted / fitted.sum(axis=1, keepdims=True)))
    level = before * (1 + growth) / 2
    gap = level - divide(weight @ level, weight.sum())
    mix = traffic.shifts[1:] * (in_mix @ (weight * gap))

    offset = grid.kpi.centre - amounts.lift
    whole = yardstick(grid, float(total.sum() / base.sum()) + offset, variance)
    for at, inside in enumerate(in_rate):
        own = yardstick(grid, float(level[inside].mean()) + offset, variance)
        rate[at] *= abs(rate[at]) >= _LEAST_MOVE * min(own, whole) * (shares.mean(axis=0) @ inside)
    for at, inside in enumerate(in_mix):
        apart = divide(weight * gap @ inside, weight @ inside * (weight @ ~inside) / weight.sum())
        sizes = np.array([base[:, inside].sum(), base[:, ~inside].sum()])
        error = np.sqrt(variance * divide(1, sizes).sum())
        mix[at] *= abs(apart) >= max(_LEAST_GAP * whole, _LEAST_GAP_ERRORS * error)
    return Effects(float(rate_shifts[0] * moving.sum()), rate, mix)


def _logit(part: float) -> float:
    return float(np.log(part / (1 - part)))


def _log_mean(first: Floats, second: Floats) -> Floats:
    """What a change in the logarithm is multiplied by to give the change itself."""
    logs = np.log(second.clip(1e-300)) - np.log(first.clip(1e-300))
    return np.where(np.abs(logs) < 1e-9, first, divide(second - first, logs))
