import datetime as dt

import numpy as np
import pandas as pd
import pytest

import sqlkpi
from sqlkpi.jobs.samples import shop_visits


@pytest.fixture(scope="package")
def visits():
    """Four weeks of skewed visits, with missing values and visitors who come back."""
    random, rows = np.random.default_rng(1), 3_000
    frame = pd.DataFrame(
        {
            "day": [
                dt.date(2026, 3, 2) + dt.timedelta(int(d)) for d in random.integers(0, 28, rows)
            ],
            "region": random.choice(
                ["North", "South", None, "East", "Isle", "Cape"],
                rows,
                p=[0.5, 0.3, 0.1, 0.07, 0.02, 0.01],
            ),
            "device": random.choice(
                ["Mobile", "Desktop", "Tablet", "TV"], rows, p=[0.6, 0.3, 0.07, 0.03]
            ),
            "age": random.integers(18, 80, rows),
            "person": random.integers(0, 700, rows),
            "pages": random.integers(1, 6, rows),
        }
    )
    chance = (
        0.1
        + 0.3 * (frame.device == "Desktop")
        + 0.55 * (frame.age > 60) * (frame.region == "North")
    )
    frame["converted"] = (random.random(rows) < chance).astype(int)
    frame["revenue"] = frame.converted * random.lognormal(3, 1, rows).round(2)
    return frame


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "visits.parquet"
    shop_visits().to_parquet(path)
    with sqlkpi.open(path, kpi="converted", time="day") as opened:
        yield opened


@pytest.fixture(scope="package")
def shop_report(shop):
    return shop.report(by="region,device,browser,channel,landing_page")


@pytest.fixture(scope="package")
def hostile():
    """Markup in every name and value, and a fall in the second week for the report to explain."""
    values = [
        "</script><script>window.hacked=1</script>",
        '"><img src=x onerror="window.hacked=1">',
        "<!--<script> {{ 7*7 }} | ``` [a](javascript:1) $x$",
    ]
    rows = [
        (dt.date(2026, 3, 2) + dt.timedelta(day), value, f"<i>{at % 2}</i>", int(at < converts))
        for day in range(14)
        for value in values
        for converts in [2 if value == values[0] and day >= 7 else 30]
        for at in range(40)
    ]
    return pd.DataFrame(
        rows, columns=["day", "<svg onload=hacked=1>", "</select><b id=x>", "<u>won"]
    )
