"""The tables that every engine is given, and what counts as the same answer."""

import datetime as dt
import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

ODD_VALUES = ["100%", "%s", "${x}", "back\\slash", "it's", "a", "B", "b", "", " ", "é", "\n", None]
LONG_NAME = "a very long name " + "x" * 46


def _visits(count=6000):
    """Four weeks across the clock change of 2026-03-29. Tablets in Pune drop in the last."""
    draw = random.Random(7)
    start = dt.datetime(2026, 3, 9, tzinfo=dt.UTC)
    rows = []
    for number in range(count):
        moment = start + dt.timedelta(minutes=draw.randrange(28 * 24 * 60))
        region = draw.choice(["Pune", "Pune", "delhi", "Mumbai", "agra", None])
        device = draw.choice(["Desktop", "mobile", "Tablet"])
        age = draw.randint(18, 80)
        rate = {"Desktop": 0.15, "mobile": 0.3, "Tablet": 0.6}[device] + 0.2 * (age >= 50)
        if (region, device) == ("Pune", "Tablet") and moment >= start + dt.timedelta(21):
            rate = 0.05
        converted = draw.random() < rate
        tries = draw.randint(0, 4)
        rows.append(
            {
                "visit_id": number,
                "visitor": f"v{draw.randrange(count // 3)}",
                "moment": moment,
                "clock": moment.replace(tzinfo=None),
                "day": moment.date(),
                "region": region,
                "device": device,
                "age": age,
                "score": draw.choice([math.nan, None, *[draw.gauss(0, 3)] * 8]),
                "fee": Decimal(draw.choice(["0.10", "2.50", "19.99"])),
                "is_new": draw.random() < 0.4,
                "converted": None if number % 97 == 0 else int(converted),
                "bought": converted,
                "answer": "Yes" if converted else "no",
                "plan": draw.choice(["pro", "Team"]) if converted else "free",
                "tries": tries,
                "wins": sum(draw.random() < rate for _ in range(tries)),
                "spend": Decimal(draw.randrange(10_000) * converted).scaleb(-2),
            }
        )
    return pa.Table.from_pylist(rows)


def _awkward():
    values = ODD_VALUES * 3
    names = ['Odd `name` "%s"', "select", "n", "depth", "${v}", "geo.region", LONG_NAME]
    columns = {name: values[at:] + values[:at] for at, name in enumerate(names)}
    columns["single"] = pa.array([0.1, 0.5, math.nan] * len(ODD_VALUES), pa.float32())
    columns["Won?"] = [at % 5 < 2 for at in range(len(values))]
    return pa.table(columns)


VISITS = _visits()
TABLES = {"visits": VISITS, "awkward": _awkward(), "nothing": VISITS.slice(0, 0)}


def approximately(value):
    """Counts exactly, floats to 1e-9."""
    match value:
        case dict():
            return {key: approximately(each) for key, each in value.items()}
        case list() | tuple():
            return [approximately(each) for each in value]
        case float():
            return pytest.approx(value, rel=1e-9, abs=1e-12)
    return value
