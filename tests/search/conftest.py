import numpy as np
import pytest

from benchmarks.search_cases import inside, visits, with_outcomes


@pytest.fixture(scope="package")
def shop():
    """Two planted segments, repeat visitors, and some missing values."""
    random = np.random.default_rng(3)
    frame = visits(random, 20_000, {"region": 20, "channel": 4, "device": 3})
    frame["age"] = np.where(
        random.random(len(frame)) < 0.05, np.nan, random.integers(18, 80, 20_000)
    )
    frame["visitor"] = random.integers(0, 9_000, len(frame))
    rate = np.full(len(frame), 0.15)
    rate[inside(frame, {"channel": "channel1", "age": {"min": 50, "max": None}})] = 0.6
    rate[inside(frame, {"channel": "channel0", "device": "device1"})] = 0.01
    frame = with_outcomes(random, frame, rate)
    return frame.astype(dict.fromkeys(["region", "channel", "device"], str))
