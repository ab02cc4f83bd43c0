"""Whether the KPI as a whole moved by more than noise."""

import numpy as np

from sqlkpi.analysis.why.contrasts import Amounts, Contrast
from sqlkpi.analysis.why.grid import Grid
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.stats.noise import Noise, divide, known, slice_noise, slice_residuals
from sqlkpi.stats.shifts import deviance


def sampling_variance(grid: Grid, amounts: Amounts, contrast: Contrast) -> float:
    """Of the KPI over one unit of its base."""
    level = float(amounts.total.sum() / amounts.base.sum())
    ratio = float(divide(contrast.variance.sum(), contrast.information().sum()))
    ratio = max(ratio, contrast.scale)
    return abs(level) * ratio * (1 - level if grid.kpi.kind is KpiKind.RATE else 1)


def overall_p_value(
    grid: Grid, amounts: Amounts, contrast: Contrast, shock: float | None = 0.0
) -> float:
    """For a sum, of the change per day. With `shock` None, only sampling counts as noise."""
    total, base = (each.sum(axis=0, keepdims=True) for each in (amounts.total, amounts.base))
    level = float(total.sum() / base.sum())
    ratio = float(divide(sampling_variance(grid, amounts, contrast), level))
    if not ratio > 0:
        return 1.0
    noise = Noise(np.array([ratio]), np.array([min(contrast.freedom, 1e9)]))
    if shock:
        size = contrast.information()
        noise = noise.raised_to(
            known(noise.ratio * (1 + shock * size @ size / size.sum() / contrast.scale))
        )
    if grid.has_slices and shock is not None:
        slices = [slice_residuals(total[:, s], base[:, s], common=False) for s in grid.spans]
        noise = noise.raised_to(slice_noise(slices, in_step=grid.is_in_step))
    exposure = grid.by_period(base)
    gain = deviance(grid.by_period(total).clip(0), exposure[1] / exposure.sum())
    return float(noise.p_value(gain)[0])
