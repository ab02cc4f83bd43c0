"""How much counts vary when nothing is happening, measured from the counts themselves.

A `ratio` is a variance over the one that sampling alone would give. Its `freedom` is the degrees
of freedom behind it, which is infinite for one that is known.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr

from sqlkpi.stats.arrays import Floats, divide

# A period this many times as restless as the other holds an event, not noise.
RESTLESS = 8.0
_KNOWN = 1e9
_LEAST_FREEDOM = 3
_ALPHA_FOR_ONE_PERIOD, _ALPHA_FOR_PAIRS = 0.1, 0.2
_MOST_ODD = 3
_HABIT = 5
_FEWEST_CELLS = 8
_FEWEST_COUNTS = 3.0
# The mean and the variance of a squared normal value capped at 4.
_CAP, _CAPPED_MEAN, _CAPPED_VARIANCE = 4.0, 0.9205, 1.2345


@dataclass(frozen=True)
class Noise:
    ratio: Floats
    freedom: Floats

    def p_value(self, gain: Floats) -> Floats:
        """Two-sided, for a gain in deviance."""
        t = np.sqrt(np.maximum(gain, 0)) / np.sqrt(np.maximum(self.ratio, 1e-300))
        tail: Floats = stdtr(self.freedom, -t)
        return 2 * tail

    def raised_to(self, measured: "Noise") -> "Noise":
        """The larger of the two. Only the part that `measured` adds brings its own doubt."""
        ratio = np.maximum(self.ratio, measured.ratio)
        added = 1 - self.ratio / ratio
        doubt = (1 - added) ** 2 / self.freedom + added**2 / measured.freedom.clip(1)
        return Noise(ratio, 1 / doubt.clip(1 / _KNOWN))

    def __getitem__(self, which: object) -> "Noise":
        return Noise(self.ratio[which], self.freedom[which])  # type: ignore[call-overload]


def known(ratio: Floats) -> Noise:
    return Noise(ratio, np.full(ratio.shape, _KNOWN))


def slice_residuals(
    counts: Floats, exposure: Floats, *, common: bool = True
) -> tuple[Floats, Floats]:
    """For one period's cells by slices: the distance from a steady rate, and its variance.

    With `common`, what all cells share in a slice is taken out first.
    """
    whole = counts.sum(axis=1, keepdims=True)
    level = np.ones(counts.shape[1])
    for _ in range(5 if common else 1):
        share = divide(exposure * level, (exposure * level).sum(axis=1, keepdims=True))
        level = level * divide(counts.sum(axis=0), (whole * share).sum(axis=0))
    return counts - whole * share, whole * share * (1 - share)


def slice_noise(periods: list[tuple[Floats, Floats]], *, in_step: bool) -> Noise:
    """Each segment's noise, from its residuals and their variances in each period's slices.

    The periods are pooled unless one is restless. `in_step` says that slices match in turn, as
    weekdays do: a pattern that both periods share is then not noise.
    """
    first, second = (_measured(*period) for period in periods)
    noise = _pooled(first, second)
    for calm, other in ((first, second), (second, first)):
        is_calm = (calm.freedom >= _LEAST_FREEDOM) & (other.ratio > RESTLESS * calm.ratio)
        noise = _either(is_calm, calm, noise)
    if in_step:
        paired = _paired(periods)
        is_calm = (paired.freedom >= _LEAST_FREEDOM) & (noise.ratio > 5 * paired.ratio)
        noise = _either(is_calm, paired, noise)
    return noise


def p_value_among_slices(
    gain: Floats, periods: list[tuple[Floats, Floats]], *, in_step: bool
) -> Floats:
    """For a gain in deviance, by t-tests against each measure that `slice_noise` chooses from.

    One of them is often calm by luck, so the tests share alpha (Bonferroni).
    """
    first, second = (_measured(*period) for period in periods)
    others = [(first, _ALPHA_FOR_ONE_PERIOD), (second, _ALPHA_FOR_ONE_PERIOD)]
    others += [(_paired(periods), _ALPHA_FOR_PAIRS)] if in_step else []
    pooled = _pooled(first, second)
    found, left = np.ones(gain.shape), np.ones(gain.shape)
    for noise, part in others:
        counts = (noise.freedom >= _LEAST_FREEDOM) & (noise.freedom < pooled.freedom)
        found = np.where(counts, np.minimum(found, noise.p_value(gain) / part), found)
        left -= part * counts
    # Without any freedom the slices say nothing against a change.
    return np.where(pooled.freedom > 0, np.minimum(found, pooled.p_value(gain) / left), 0)


def _pooled(first: Noise, second: Noise) -> Noise:
    freedom = first.freedom + second.freedom
    squares = first.ratio * first.freedom + second.ratio * second.freedom
    return Noise(divide(squares, freedom), freedom)


def _paired(periods: list[tuple[Floats, Floats]]) -> Noise:
    sizes = [variance.sum(axis=1, keepdims=True) for _, variance in periods]
    gap = periods[0][0] * sizes[1] - periods[1][0] * sizes[0]
    return _measured(gap, periods[0][1] * sizes[1] ** 2 + periods[1][1] * sizes[0] ** 2)


def _measured(residuals: Floats, variances: Floats) -> Noise:
    freedom = np.maximum((variances > 0).sum(axis=1) - 1.0, 0)
    return Noise(divide((residuals**2).sum(axis=1), variances.sum(axis=1)), freedom)


def _either(condition: np.ndarray, then: Noise, otherwise: Noise) -> Noise:
    return Noise(
        np.where(condition, then.ratio, otherwise.ratio),
        np.where(condition, then.freedom, otherwise.freedom),
    )


def calmer(first: Noise, second: Noise) -> Noise:
    """The first, unless it is clearly the more restless."""
    return _either((second.freedom >= 2) & (first.ratio > 3 * second.ratio), second, first)


def shared_noise(own: Noise, size: Floats) -> Noise:
    """Segments of one view, smoothed as 1 + slope x size: shocks matter more where counts are
    large. A segment far above the others does not lift them. With enough slices to show that it
    is always so, it keeps its own noise; with few, it may be where something began."""
    is_usual = np.ones(size.shape, bool)
    line = _line(own, size)
    for _ in range(_MOST_ODD):
        oddness = np.where(is_usual & (size > _FEWEST_COUNTS), own.ratio / line.ratio, 0)
        odd = int(oddness.argmax())
        if oddness[odd] < 1 or line.ratio[odd] < 1.5:
            break
        is_other = is_usual & (np.arange(len(size)) != odd)
        others = _line(Noise(own.ratio, own.freedom * is_other), size)
        freedom = known(np.ones(1)).raised_to(others[[odd]]).freedom.clip(max=1e3)[0]
        chance = fdtrc(own.freedom[odd], freedom, own.ratio[odd] / others.ratio[odd])
        level = 0.01 if own.freedom[odd] < _HABIT else 0.0001
        if not chance < level or not (own.freedom * is_other).any():
            break
        is_usual, line = is_other, others
    is_above = (size > _FEWEST_COUNTS) & (own.freedom >= _HABIT) & (own.ratio > 2 * line.ratio)
    is_above[is_above] = (
        chdtrc(own.freedom[is_above], (own.freedom * own.ratio / line.ratio)[is_above]) < 1e-3
    )
    return _either(is_above, own, line)


def _line(own: Noise, size: Floats) -> Noise:
    slope = 0.0
    for _ in range(8):
        pull = own.freedom * size / (1 + slope * size) ** 2
        last, slope = slope, max(float(pull @ (own.ratio - 1) / (pull @ size + 1e-300)), 0)
        if abs(slope - last) <= 0.02 * slope:
            break
    weight = pull * size + 1e-100
    # Segments sum to the whole, so one of them tells nothing new.
    segments = max(weight.sum() ** 2 / (weight @ weight) - 1, 1)
    return Noise(
        1 + slope * size, np.full(size.shape, weight @ own.freedom / weight.sum() * segments)
    )


def cell_shock(misfit: Floats, size: Floats, fitted: int, picked: int) -> float:
    """The variance of shifts that are each cell's own, where the cells clearly show any.

    `misfit` would average 1 + shock x size. It is capped, so a few odd cells count for little.
    """
    misfit, size = misfit[size >= _FEWEST_COUNTS], size[size >= _FEWEST_COUNTS]
    if len(size) - fitted < _FEWEST_CELLS:
        return 0.0
    misfit = misfit * len(size) / max(len(size) - fitted - picked, len(size) / 4)

    def surplus(shock: float) -> float:
        weight = np.minimum(size, np.quantile(size, 0.9)) / (1 + shock * size)
        capped = np.minimum(misfit / (1 + shock * size), _CAP) - _CAPPED_MEAN
        return float(weight @ capped / np.sqrt(_CAPPED_VARIANCE * weight @ weight))

    if surplus(0) < 2:
        return 0.0
    low, high = np.log(1e-3 / size.max()), np.log((misfit / size).max())
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if surplus(np.exp(middle)) > 0 else (low, middle)
    return float(np.exp(high))
