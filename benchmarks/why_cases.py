"""Two weeks of a generated shop, with planted causes or none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

KPI = "sum(orders) / sum(visits)"
BEFORE, AFTER = "2026-03-02..2026-03-08", "2026-03-09..2026-03-15"
SIZES = {"region": 10, "device": 3, "channel": 6, "browser": 4, "member": 2}
TRAFFIC = (50_000, 500_000, 5_000_000)
NOISES = ("binomial", "cell by day", "value by day", "whole day", "cell by week")
_WEEKDAYS = np.array([1.1, 1.1, 1.05, 1.0, 0.95, 0.85, 0.95])


@dataclass(frozen=True)
class Planted:
    kind: str
    segment: frozenset[tuple[str, str]]
    errors: float
    """How many standard errors it stands above the noise."""


@dataclass(frozen=True)
class Case:
    table: pd.DataFrame
    """A row for each day and cell, with `visits`, `orders` and `revenue`."""
    causes: tuple[Planted, ...]
    dimensions: list[str]


def make_case(seed, kinds=(), visits=500_000, noise="binomial", sizes=SIZES, everywhere=1.0):
    """`kinds` lists the causes to plant, each `rate` or `mix`. `visits` is for a week."""
    random = np.random.default_rng(seed)
    codes = np.indices(tuple(sizes.values())).reshape(len(sizes), -1)
    share, rate = _shop(random, codes, list(sizes.values()))
    traffic_factor, rate_factor = np.ones_like(share), np.full_like(share, everywhere)
    causes, used = [], []
    for kind in kinds:
        segment, inside = _segment(random, codes, sizes, share, used)
        factor = random.choice([0.4, 0.6, 1.5, 2.0] if kind == "rate" else [0.3, 0.5, 2.0, 3.0])
        (rate_factor if kind == "rate" else traffic_factor)[inside] *= factor
        errors = _errors(kind, factor, share * visits, rate, inside)
        causes.append(Planted(kind, segment, errors))
    is_after = (np.arange(14) >= 7)[:, None]
    expected = visits / 7 * np.tile(_WEEKDAYS, 2)[:, None] * share
    expected *= np.where(is_after, traffic_factor, 1) * _shocks(random, codes, noise)
    chance = rate * np.where(is_after, rate_factor, 1) * _shocks(random, codes, noise)
    n = random.poisson(expected)
    orders = random.binomial(n, chance.clip(0, 1))
    day, cell = np.nonzero(n)
    columns = {"day": np.datetime64("2026-03-02") + day}
    for (name, size), code in zip(sizes.items(), codes, strict=True):
        columns[name] = np.array([f"{name}_{at}" for at in range(size)], object)[code[cell]]
    columns |= {"visits": n[day, cell], "orders": orders[day, cell]}
    basket = 60 * np.exp(random.normal(0, 0.3, len(share)))
    columns["revenue"] = random.gamma(0.7 * columns["orders"], basket[cell] / 0.7).round(2)
    return Case(pd.DataFrame(columns), tuple(causes), list(sizes))


def _shop(random, codes, sizes):
    """Skewed shares in which neighbouring dimensions are correlated, and each cell's rate."""
    share, logit = np.zeros(codes.shape[1]), np.full(codes.shape[1], random.uniform(-3.5, -2))
    for at, size in enumerate(sizes):
        share -= random.uniform(0.6, 1.3) * np.log1p(codes[at])
        share += random.normal(0, 0.5, (size, sizes[at - 1]))[codes[at], codes[at - 1]]
        logit += random.normal(0, 0.4, size)[codes[at]]
    return np.exp(share) / np.exp(share).sum(), 1 / (1 + np.exp(-logit))


def _segment(random, codes, sizes, share, used):
    """Causes may overlap, but none lies inside another or covers all that another leaves."""
    names = list(sizes)
    while True:
        axes = random.choice(len(names), random.integers(1, 4), replace=False)
        cell = random.choice(len(share), p=share)
        inside = (codes[axes] == codes[axes, cell][:, None]).all(axis=0)
        is_apart = all(
            (inside & ~other).any() and (other & ~inside).any() and not (inside | other).all()
            for other in used
        )
        if 0.003 < share @ inside < 0.5 and is_apart:
            used.append(inside)
            values = ((names[at], f"{names[at]}_{codes[at, cell]}") for at in axes)
            return frozenset(values), inside


def _errors(kind, factor, visits, rate, inside):
    """For a rate, of the segment's orders. For a mix, of its effect on the overall rate."""
    orders = visits * rate
    if kind == "rate":
        return abs(factor - 1) * np.sqrt(orders @ inside / (1 + factor))
    moved = np.where(inside, factor, 1)
    effect = orders @ moved / (visits @ moved) - orders.sum() / visits.sum()
    return abs(effect) * visits.sum() / np.sqrt(2 * orders.sum())


def _shocks(random, codes, noise):
    """A factor for each day and cell."""
    cells = codes.shape[1]
    if noise == "cell by day":
        return np.exp(random.normal(0, 0.3, (14, cells)))
    if noise == "value by day":
        return np.exp(sum(random.normal(0, 0.06, (14, c.max() + 1))[:, c] for c in codes))
    if noise == "whole day":
        return np.exp(random.normal(0, 0.15, (14, 1)))
    if noise == "cell by week":
        return np.exp(random.normal(0, 0.15, (2, cells))).repeat(7, axis=0)
    return 1.0
