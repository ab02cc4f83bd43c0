"""Generated visits with known segments, or none, for judging `segments` and `tree --auto`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

SIZES = {"region": 200, "channel": 8, "browser": 6, "page": 5, "plan": 4, "device": 3}


def skewed(random: np.random.Generator, values: int, rows: int, skew: float = 1.0) -> np.ndarray:
    shares = 1 / np.arange(1, values + 1) ** skew
    return random.choice(values, rows, p=shares / shares.sum())


def labelled(name: str, codes: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, [f"{name}{at}" for at in range(codes.max() + 1)])


def visits(random: np.random.Generator, rows: int, sizes: dict[str, int] = SIZES) -> pd.DataFrame:
    """Skewed dimensions, of which the browser goes with the device."""
    codes = {name: skewed(random, values, rows) for name, values in sizes.items()}
    if {"browser", "device"} <= codes.keys():
        codes["browser"] = np.where(random.random(rows) < 0.3, codes["device"], codes["browser"])
    return pd.DataFrame({name: labelled(name, each) for name, each in codes.items()})


def with_outcomes(random: np.random.Generator, frame: pd.DataFrame, rate: object) -> pd.DataFrame:
    """`revenue` is mostly 0, with a heavy tail; `pages` is a denominator for it."""
    converted = (random.random(len(frame)) < rate).astype(int)
    revenue = converted * random.lognormal(3, 1.3, len(frame))
    return frame.assign(
        converted=converted, revenue=revenue, pages=1 + random.poisson(3, len(frame))
    )


def inside(frame: pd.DataFrame, segment: dict) -> np.ndarray:
    """The rows of a segment, given as in JSON."""

    def matches(column: pd.Series, value: object) -> np.ndarray:
        if isinstance(value, list):
            return np.any([matches(column, each) for each in value], axis=0)
        if isinstance(value, dict):
            low = -np.inf if value["min"] is None else value["min"]
            high = np.inf if value["max"] is None else value["max"]
            return ((column >= low) & (column < high)).to_numpy()
        return (column.isna() if value is None else column == value).to_numpy()

    tests = [matches(frame[name], value) for name, value in segment.items()]
    return np.all([np.ones(len(frame), dtype=bool), *tests], axis=0)


@dataclass(frozen=True)
class Case:
    frame: pd.DataFrame
    by: list[str]
    kpi: str = "converted"
    unit: str | None = None
    planted: tuple[dict, ...] = ()
    truth: np.ndarray | None = None
    """Each row's true rate."""


def noise(shape: str, seed: int) -> Case:
    """The outcome has nothing to do with any dimension."""
    random = np.random.default_rng([seed, NOISES.index(shape)])
    rows = 20_000
    if "visitors" in shape:
        people = visits(random, 4_000)
        times = random.geometric(0.2, len(people))
        if shape == "a few very frequent visitors":
            times = np.minimum(random.zipf(1.9, len(people)), 2_000)
        who = np.repeat(np.arange(len(people)), times)
        frame = people.iloc[who].reset_index(drop=True).assign(visitor_id=who)
        frame["page"] = labelled("page", skewed(random, 5, len(frame)))
        frame = with_outcomes(random, frame, random.beta(0.2, 2.3, len(people))[who])
        frame["revenue"] *= random.lognormal(0, 1, len(people))[who]
        return Case(frame, [*SIZES], "revenue" if "revenue" in shape else "converted", "visitor_id")
    sizes = SIZES | {"region": 2_000} if shape == "2,000 skewed values" else SIZES
    frame = visits(random, rows, sizes).assign(age=random.integers(18, 80, rows))
    by = list(frame)
    rate = {"rate of 0.2%": 0.002, "rate of 40%": 0.4}.get(shape, 0.03)
    kpi = {"revenue": "revenue", "ratio": "sum(revenue) / sum(pages)"}.get(shape, "converted")
    return Case(with_outcomes(random, frame, rate), by, kpi)


NOISES = (
    *("rate of 3%", "rate of 0.2%", "rate of 40%", "2,000 skewed values", "revenue", "ratio"),
    *("repeat visitors", "a few very frequent visitors", "revenue of repeat visitors"),
)
PLANTS = ("one", "two", "beside main effects", "no marginal effect", "with a range", "revenue")


def planted(shape: str, seed: int, rows: int = 100_000) -> Case:
    """Segments of two or three conditions, each with 1% to 12% of the rows."""
    random = np.random.default_rng([seed, 100 + PLANTS.index(shape)])
    frame = visits(random, rows).assign(age=random.integers(18, 80, rows))
    score = np.full(rows, logit(0.06))
    segments: list[dict] = []
    if shape == "no marginal effect":
        names = ["a", "b", "c"][: random.integers(2, 4)]
        flips = random.integers(0, 2, (len(names), rows))
        frame = frame.assign(
            **{name: labelled(name, f) for name, f in zip(names, flips, strict=True)}
        )
        score += 0.8 * (flips.sum(axis=0) % 2)
        cells = frame.loc[flips.sum(axis=0) % 2 == 1, names].drop_duplicates()
        segments = cells.to_dict("records")
    effects = {"no marginal effect": [], "two": [1.2, -1.8]}.get(shape, [1.2])
    for effect in [1.8] if shape == "revenue" else effects:
        segments.append(_segment(random, frame, segments, has_range=shape == "with a range"))
        score += effect * inside(frame, segments[-1])
    if shape == "beside main effects":
        for main in ({"device": "device1"}, {"channel": "channel2"}):
            score += 0.7 * inside(frame, main)
            segments.append(main)
    kpi = "revenue" if shape == "revenue" else "converted"
    outcomes = with_outcomes(random, frame, expit(score))
    return Case(outcomes, list(frame), kpi, None, tuple(segments), expit(score))


def _segment(
    random: np.random.Generator, frame: pd.DataFrame, others: list[dict], *, has_range: bool
) -> dict:
    while True:
        row = frame.iloc[random.integers(len(frame))]
        names = random.choice(list(SIZES), random.integers(2, 4) - has_range, replace=False)
        segment = {str(name): row[name] for name in names}
        if has_range:
            low, high = [(None, 30), (60, None), (35, 50), (43, None)][random.integers(4)]
            segment["age"] = {"min": low, "max": high}
        rows = inside(frame, segment)
        if 0.01 <= rows.mean() <= 0.12 and not any(inside(frame, o)[rows].any() for o in others):
            return segment
