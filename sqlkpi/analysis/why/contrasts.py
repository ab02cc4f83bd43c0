"""Turns a rate, an amount or traffic into one form: two counts for each cell.

Where nothing happened, every cell's counts divide between the periods in the same way. For a KPI
they are Mantel-Haenszel weights, which hold each cell against itself, so a change of mix does not
show in them.
"""

from dataclasses import dataclass, replace

import numpy as np

from sqlkpi.analysis.why.grid import Grid
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.stats.arrays import Floats, divide
from sqlkpi.stats.noise import RESTLESS, slice_residuals

# Below this share of the positive amounts, negative ones are stray refunds.
_STRAY = 0.05
_LIFT = 30
_NOISELESS = 1e-9


@dataclass(frozen=True)
class Contrast:
    counts: Floats
    """Periods by cells."""
    even: float
    """The later period's part of the counts, if nothing changed."""
    variance: Floats
    """For each cell, what sampling alone adds to the variance of a change."""
    slices: list[tuple[Floats, Floats]]
    """For each period, `slice_residuals`. Their variances match `variance` but for `scale`."""
    swings: list[Floats]
    """The same residuals, with what all cells share left in."""
    scale: float = 1.0
    """The least variance that a count has. Known for counts; measured for amounts."""
    freedom: float = np.inf
    """Behind `scale`."""
    other_scales: tuple[Floats, ...] = ()
    """The counts again, for other ideas of an equal change: in proportion, and in points."""

    def information(self, counts: Floats | None = None) -> Floats:
        both: Floats = (self.counts if counts is None else counts).sum(axis=0)
        return both * self.even * (1 - self.even)


@dataclass(frozen=True)
class Amounts:
    """The KPI's numerator and denominator, by cells and slices."""

    total: Floats
    base: Floats
    lift: float
    """Added to the KPI, so that no total is negative. It leaves differences as they are."""


def amounts_of(grid: Grid) -> Amounts:
    total, base = grid.sums["dev"], grid.sums["base"]
    is_sum = grid.kpi.kind is KpiKind.SUM
    if is_sum:
        base = np.outer(np.ones(len(total)), grid.lengths)
    sides = grid.by_period(total)
    if not grid.kpi.centre and -sides.clip(max=0).sum() <= _STRAY * sides.clip(min=0).sum():
        return Amounts(total, base, 0.0)
    if is_sum:
        base = base * grid.sums["n"].sum(axis=1, keepdims=True)
    lift = _lift(grid, total, base)
    return Amounts(total + lift * base, base, lift)


def _lift(grid: Grid, total: Floats, base: Floats) -> float:
    levels = divide(grid.by_period(total), grid.by_period(base))
    return max(_LIFT * float(divide(np.abs(total).sum(), base.sum())), -2 * float(levels.min()))


def traffic_contrast(grid: Grid) -> Contrast:
    base = grid.sums["base"]
    steady = np.outer(np.ones(len(base)), grid.lengths)
    contrast = _contrast(grid, base, steady)
    if grid.kpi.kind is KpiKind.RATIO:
        contrast = _measured(grid, contrast, base, steady, grid.sides("base_sq"))
    return _clustered(grid, contrast, 1.0)


def kpi_contrast(grid: Grid, amounts: Amounts) -> Contrast:
    kind, total, base = grid.kpi.kind, amounts.total, amounts.base
    contrast = _contrast(grid, total, base)
    if kind is KpiKind.SUM:
        # A sum moves with the number of rows, and one unit's rows come and go together.
        return _clustered(grid, _measured(grid, contrast, total, base, grid.sides("dev_sq")), 1.0)
    in_points = like_for_like(grid, total + _lift(grid, total, base) * base, base)[0]
    if kind is KpiKind.RATE:
        contrast = replace(_as_odds(grid, contrast), other_scales=(contrast.counts, in_points))
    else:
        level = divide(grid.sides("dev"), grid.sides("base"))
        squares = grid.sides("dev_sq") - 2 * level * grid.sides("dev_base")
        squares = (squares + level**2 * grid.sides("base_sq")).clip(0)
        contrast = _measured(grid, contrast, total, base, squares)
        contrast = replace(contrast, other_scales=(in_points,))
    return _clustered(grid, contrast, grid.correlation)


def like_for_like(grid: Grid, total: Floats, base: Floats) -> tuple[Floats, float]:
    """Each period's totals as if every cell had the same traffic in both; and `even`."""
    exposure = grid.by_period(base)
    overall = exposure.sum(axis=1, keepdims=True) / exposure.sum()
    other_side = divide(exposure, exposure.sum(axis=0))[::-1] / overall[::-1]
    return grid.by_period(total).clip(0) * other_side, float(overall[1, 0])


def _contrast(grid: Grid, total: Floats, base: Floats) -> Contrast:
    counts, even = like_for_like(grid, total, base)
    slices = [slice_residuals(total[:, span].clip(0), base[:, span]) for span in grid.spans]
    swings = [slice_residuals(total[:, s].clip(0), base[:, s], common=False)[0] for s in grid.spans]
    return Contrast(counts, even, counts.sum(axis=0) * even * (1 - even), slices, swings)


def _as_odds(grid: Grid, contrast: Contrast) -> Contrast:
    total, n = grid.sums["total"], grid.sums["n"]
    failing = 1 - divide(grid.sides("total"), grid.sides("n"))
    slices = []
    for span, (residuals, variances) in zip(grid.spans, contrast.slices, strict=True):
        trials = n[:, span].sum(axis=1, keepdims=True)
        failures = trials - total[:, span].sum(axis=1, keepdims=True)
        slices.append((residuals, variances * divide(failures, (trials - 1).clip(0)).clip(0, 1)))
    odds = replace(contrast, counts=contrast.counts * failing[::-1].clip(0), slices=slices)
    return replace(odds, variance=odds.information())


def _measured(
    grid: Grid, contrast: Contrast, total: Floats, base: Floats, row_squares: Floats
) -> Contrast:
    """Amounts have no variance by law. Slices give one that is the same for rows and for their
    daily totals; without slices the rows give it, and without rows the other cells do."""
    information = contrast.information()
    if grid.has_slices:
        squares, expected, freedom = _slice_squares(contrast.slices)
    else:
        rows = grid.sides("n")
        squares = row_squares * (rows > 1)
        expected = grid.by_period(total).clip(0) * divide(rows - 1, rows).clip(0)
        freedom = float((rows - 1).clip(0).sum())
    scale = float(divide(squares.sum(), expected.sum()))
    change = contrast.counts[1] * (1 - contrast.even) - contrast.counts[0] * contrast.even
    if freedom < 2:
        if np.array_equal(total, np.rint(total)):
            return contrast
        unlike = change - information * divide(change.sum(), information.sum())
        misfit = divide(unlike**2, information)[information > 0]
        # The median of a squared normal value is 0.455.
        scale, freedom = float(np.median(misfit)) / 0.455 if misfit.size else 0, misfit.size / 3
    variance = information * divide(squares.sum(axis=0), expected.sum(axis=0))
    if expected.any():
        # One large order in a cell with nothing to hold it against is all noise.
        is_lone = (expected == 0) & (grid.by_period(total) > 0)
        is_lone = is_lone[expected.sum(axis=1) > 0].any(axis=0)
        variance = np.where(is_lone, np.maximum(variance, change**2), variance)
    floor = _NOISELESS * float(information.mean()) + 1e-300
    return replace(contrast, variance=variance, scale=max(scale, floor), freedom=max(freedom, 1))


def _slice_squares(slices: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats, float]:
    squares = np.stack([(residuals**2).sum(axis=1) for residuals, _ in slices])
    expected = np.stack([variances.sum(axis=1) for _, variances in slices])
    peaks = np.stack([residuals.max(axis=1) ** 2 for residuals, _ in slices])
    # A step within a period is an event. One high slice may be a large order, so that stays noise.
    calm = RESTLESS * divide(squares, expected)[::-1] * expected + peaks
    has_calm = np.stack([(v > 0).sum(axis=1) > 3 for _, v in slices])[::-1]
    freedom = sum(((v > 0).sum(axis=1) - 1).clip(0).sum() for _, v in slices)
    return np.where(has_calm, np.minimum(squares, calm), squares), expected, float(freedom)


def _clustered(grid: Grid, contrast: Contrast, correlation: float) -> Contrast:
    others = divide(grid.sides("pairs").sum(axis=0), grid.sides("n").sum(axis=0))
    usual = contrast.scale * contrast.information()
    return replace(contrast, variance=contrast.variance + correlation * others * usual)
