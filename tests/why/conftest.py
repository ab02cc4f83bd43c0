import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_visits():
    """Two weeks of rows from Monday 2026-03-02. `chance` gives each row's rate."""

    def make(chance=lambda _rows: 0.1, count=40_000, seed=0):
        random = np.random.default_rng(seed)
        rows = pd.DataFrame(
            {
                "day": pd.Timestamp("2026-03-02")
                + pd.to_timedelta(random.integers(0, 14, count), "D"),
                "device": random.choice(["mobile", "desktop", "tablet"], count, p=[0.5, 0.3, 0.2]),
                "region": random.choice(["Pune", "Mumbai", "Delhi", "Goa"], count),
                "age": random.integers(18, 78, count),
            }
        )
        rows["is_after"] = rows.day >= "2026-03-09"
        rows["converted"] = (random.random(count) < chance(rows)).astype(int)
        rows["revenue"] = rows.converted * random.gamma(2, 25, count).round(2)
        return rows

    return make


@pytest.fixture(scope="session")
def dropped(make_visits):
    """Mobile visitors from Pune stop converting well in the second week."""

    def chance(rows):
        return np.where(
            rows.is_after & (rows.device == "mobile") & (rows.region == "Pune"), 0.05, 0.2
        )

    return make_visits(chance)
