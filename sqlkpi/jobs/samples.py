"""Made-up visits with known effects, for the demo, the docs and data/."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FIRST_DAY = "2026-01-05"
WEEKS = 10

# Each value's share of visits, and how many times the base rate it converts at.
Effects = Mapping[str | None, tuple[float, float]]
_REGIONS: Effects = {
    "Mumbai": (26, 1.25),
    "Delhi": (21, 1.0),
    "Bengaluru": (16, 1.25),
    "Pune": (10, 1.0),
    "Chennai": (8, 1.0),
    "Hyderabad": (7, 1.0),
    "Kolkata": (5, 0.7),
    "Jaipur": (2.5, 0.7),
    "Kochi": (1.5, 1.0),
    None: (3, 1.0),
}
_DEVICES: Effects = {"Mobile": (58, 0.8), "Desktop": (34, 1.4), "Tablet": (8, 1.0)}
_CHANNELS: Effects = {
    "Organic Search": (33, 1.0),
    "Direct": (23, 1.5),
    "Paid Search": (16, 1.1),
    "Social": (13, 0.3),
    "Email": (8, 2.2),
    "Referral": (5, 1.0),
    None: (2, 1.0),
}
_PAGES: Effects = {
    "/": (35, 1.0),
    "/sale": (16, 1.4),
    "/shoes": (11, 1.0),
    "/bags": (7, 1.0),
    "/watches": (5, 1.0),
    **{f"/blog/{number}": (6 / number, 0.4) for number in range(1, 25)},
}
_BROWSERS = {
    "Mobile": {"Chrome": 55, "Safari": 35, "Samsung Internet": 8, "Firefox": 2},
    "Desktop": {"Chrome": 62, "Edge": 16, "Safari": 12, "Firefox": 10},
    "Tablet": {"Safari": 60, "Chrome": 35, "Samsung Internet": 5},
}
_BASE_RATE = 0.04


def shop_visits(rows: int = 300_000, seed: int = 0) -> pd.DataFrame:
    """Ten weeks of a shop's visits, one row each.

    Browsers convert alike. Email on a desktop does better than the two together would suggest.
    In the last week checkout half breaks in mobile Safari, and a campaign doubles Social's traffic.
    """
    random = np.random.default_rng(seed)
    weekday_traffic = np.tile([1.05, 1.05, 1.0, 1.0, 0.95, 0.9, 1.05], WEEKS)
    day = np.sort(random.choice(7 * WEEKS, rows, p=weekday_traffic / weekday_traffic.sum()))
    is_last_week = day >= 7 * (WEEKS - 1)
    visits = pd.DataFrame({"visit_id": np.arange(1, rows + 1)})
    visits["day"] = (pd.Timestamp(FIRST_DAY) + pd.to_timedelta(day, unit="D")).date
    rate = np.full(rows, _BASE_RATE)
    tables = {"region": _REGIONS, "device": _DEVICES, "channel": _CHANNELS, "landing_page": _PAGES}
    for name, effects in tables.items():
        drawn = _draw(random, [share for share, _ in effects.values()], rows)
        if name == "channel":
            drawn[is_last_week & (random.random(rows) < 0.2)] = list(effects).index("Social")
        visits[name] = np.array(list(effects), dtype=object)[drawn]
        rate *= np.array([effect for _, effect in effects.values()])[drawn]
    browser = np.empty(rows, dtype=object)
    for device, shares in _BROWSERS.items():
        on_it = (visits["device"] == device).to_numpy()
        browser[on_it] = np.array(list(shares))[_draw(random, list(shares.values()), on_it.sum())]
    visits.insert(4, "browser", browser)
    rate[(visits["channel"] == "Email") & (visits["device"] == "Desktop")] *= 1.5
    rate[is_last_week & (visits["device"] == "Mobile") & (browser == "Safari")] *= 0.35
    converted = random.random(rows) < rate
    visits["converted"] = converted.astype(int)
    visits["revenue"] = np.where(converted, random.lognormal(3.9, 0.6, rows).round(2), 0.0)
    return visits


def teaching_sample(seed: int = 0, rows: int = 100) -> pd.DataFrame:
    """Every column is drawn at random, so whatever seems to predict `will_convert` is noise."""
    random = np.random.default_rng(seed)
    regions = "Mumbai Delhi Bengaluru Pune Chennai Hyderabad Kolkata Jaipur Kochi Surat"
    values: dict[str, list[Any]] = {
        "device_category": ["Desktop", "Mobile", "Tablet", "Smart TV", "Console"],
        "browser": ["Chrome", "Safari", "Firefox", "Edge", "Opera"],
        "visit_source": ["Direct", "Search", "Social", "Email", "Referral"],
        "geonetwork_region": regions.split(),
        "will_convert": [0, 1],
    }
    return pd.DataFrame({name: random.choice(choices, rows) for name, choices in values.items()})


def _draw(random: np.random.Generator, shares: list[float], rows: int) -> NDArray[np.int64]:
    return random.choice(len(shares), rows, p=np.divide(shares, sum(shares)))
