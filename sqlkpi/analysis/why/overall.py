"""Whether the KPI as a whole moved by more than noise."""

import numpy as np

from sqlkpi.analysis.why.contrasts import Amounts, Contrast
from sqlkpi.analysis.why.grid import Grid
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.stats.arrays import Floats, divide
from sqlkpi.stats.noise import Noise, known, p_value_among_slices, slice_residuals
from sqlkpi.stats.shifts import deviance


def sampling_variance(grid: Grid, amounts: Amounts, contrast: Contrast) -> float:
    """Of the KPI over one unit of its base."""
    level = float(amounts.total.sum() / amounts.base.sum())
    ratio = float(divide(contrast.variance.sum(), contrast.information().sum()))
    ratio = max(ratio, contrast.scale)
    return abs(level) * ratio * (1 - level if grid.kpi.kind is KpiKind.RATE else 1)


def overall_p_value(grid: Grid, amounts: Amounts, contrast: Contrast, shock: float = 0.0) -> float:
    """The change must stand out from sampling, from the cells' shocks, and from the slices.

    For a sum, it is the change per day.
    """
    sampled = sampling_p_value(grid, amounts, contrast, shock)
    if not grid.has_slices:
        return sampled
    total, base = (each.sum(axis=0, keepdims=True) for each in (amounts.total, amounts.base))
    slices = [slice_residuals(total[:, s], base[:, s], common=False) for s in grid.spans]
    among = p_value_among_slices(_gain(grid, amounts), slices, in_step=grid.is_in_step)
    return max(sampled, float(among[0]))


def sampling_p_value(grid: Grid, amounts: Amounts, contrast: Contrast, shock: float = 0.0) -> float:
    """`shock` is the variance of shifts that are each cell's own."""
    level = float(amounts.total.sum() / amounts.base.sum())
    ratio = float(divide(sampling_variance(grid, amounts, contrast), level))
    if not ratio > 0:
        return 1.0
    noise = Noise(np.array([ratio]), np.array([min(contrast.freedom, 1e9)]))
    if shock:
        size = contrast.information()
        noise = noise.raised_to(
            known(noise.ratio * (1 + shock * size @ size / size.sum() / contrast.scale))
        )
    return float(noise.p_value(_gain(grid, amounts))[0])


def _gain(grid: Grid, amounts: Amounts) -> Floats:
    total, base = (
        grid.by_period(each.sum(axis=0, keepdims=True)) for each in (amounts.total, amounts.base)
    )
    return deviance(total.clip(0), base[1] / base.sum())
