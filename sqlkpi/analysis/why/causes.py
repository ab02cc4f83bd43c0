"""From the grid to the causes worth naming."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sqlkpi.analysis.why.candidates import Candidates
from sqlkpi.analysis.why.contrasts import amounts_of, kpi_contrast, traffic_contrast
from sqlkpi.analysis.why.effects import Effects, level_effects, sum_effects, yardstick
from sqlkpi.analysis.why.grid import Grid
from sqlkpi.analysis.why.overall import overall_p_value, sampling_p_value, sampling_variance
from sqlkpi.analysis.why.search import Findings, search
from sqlkpi.analysis.why.splitting import cause_of, split
from sqlkpi.analysis.why.tallies import Tally
from sqlkpi.analysis.why.tidying import seat_of_change
from sqlkpi.query.conditions import WhereWriter
from sqlkpi.results.why import Cause
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.stats.arrays import Mask

_LEAST_EFFECT = 0.001
"""Of the KPI."""
_LEAST_PART = 0.02
"""Of the largest effect, or of the change."""


@dataclass(frozen=True)
class Account:
    p_value: float = 1.0
    causes: tuple[Cause, ...] = ()
    everywhere: bool = False


def account_for(grid: Grid, whole: Tally, dimensions: int, alpha: float, min_n: float) -> Account:
    kind, amounts = grid.kpi.kind, amounts_of(grid)
    contrast = kpi_contrast(grid, amounts)
    if not grid.axes:
        return Account(overall_p_value(grid, amounts, contrast))
    candidates = Candidates(grid, dimensions, min_n)
    variance = sampling_variance(grid, amounts, contrast)
    searches = 1 if kind is KpiKind.SUM else 2
    rate, mix = search(candidates, contrast, alpha / searches), Findings()
    p_value = overall_p_value(grid, amounts, contrast, rate.shock)
    if kind is not KpiKind.SUM:
        if not rate.suspects and (seat := seat_of_change(candidates, contrast, p_value / alpha)):
            rate = Findings((seat,), (p_value * candidates.rivals[seat.candidate] / searches,))
        mix = search(candidates, traffic_contrast(grid), alpha / searches, is_steady=False)

    def effects_with(masks: Mask) -> Effects:
        if kind is KpiKind.SUM:
            return sum_effects(grid, amounts, masks)
        return level_effects(grid, amounts, masks, candidates.masks(mix.suspects), variance)

    effects = effects_with(candidates.masks(rate.suspects))
    before, after = (whole.kpi(kind, side) or 0.0 for side in (0, 1))
    largest = np.abs([after - before, *effects.rate, *effects.mix]).max()
    size = yardstick(grid, (before + after) / 2, variance)
    least = max(_LEAST_EFFECT * size, _LEAST_PART * largest)
    where = WhereWriter(axis.values.dimension for axis in grid.axes)

    def named(label: Literal["rate", "mix"], found: Findings) -> Iterator[Cause]:
        for suspect, p, effect in zip(
            found.suspects, found.p_values, getattr(effects, label), strict=True
        ):
            if abs(effect) > least:
                tally, segment = (
                    grid.tally(candidates.masks([suspect])[0]),
                    candidates.segment(suspect),
                )
                shown = _sum_kind(tally, whole) if kind is KpiKind.SUM else label
                p = min(p * searches, 1.0)
                yield cause_of(shown, segment, where(segment), float(effect), tally, whole, kind, p)

    causes = sorted([*named("rate", rate), *named("mix", mix)], key=lambda c: -abs(c.effect))
    if sum(each.effect for each in causes) * (after - before) > (after - before) ** 2 / 2:
        # The causes are then much of what varies among slices, so the change is as sure as they.
        surest = min(each.p_value or 0.0 for each in causes)
        p_value = min(p_value, max(surest, sampling_p_value(grid, amounts, contrast)))
    # A cause that just fell short must not pass for a change everywhere.
    doubted = [*rate.suspects, *([rate.runner_up] if rate.runner_up else [])]
    common = (effects.common, effects_with(candidates.masks(doubted)).common)
    is_shared = all(each * (after - before) > (after - before) ** 2 / 2 for each in common)
    return Account(p_value, tuple(causes), is_shared and p_value <= alpha)


def _sum_kind(tally: Tally, whole: Tally) -> Literal["rate", "mix"]:
    """Whether it is the segment's rows or their amounts that moved most unlike the others'."""
    rest = Tally.of(list(np.subtract(whole, tally).ravel()))
    growth = [
        after / before if before * after > 0 else 1.0 for before, after in (rest.n, rest.total)
    ]
    n, total = (tally.n[0] * growth[0], tally.n[1]), (tally.total[0] * growth[1], tally.total[1])
    rate, mix = split(Tally(n, total, n), whole, KpiKind.SUM)
    return "rate" if abs(rate) > abs(mix) else "mix"
