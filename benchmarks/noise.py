"""How often `gain` is fooled by data that holds nothing."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import sqlkpi
from sqlkpi.jobs.samples import teaching_sample

KPI = "will_convert"


def sparse(seed: int, values: int, skew: float, rate: float, rows: int = 10_000) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    shares = 1 / np.arange(1, values + 1) ** skew
    frame = pd.DataFrame({"device": random.integers(0, 3, rows), KPI: random.random(rows) < rate})
    for name in ("page_code", "city_code"):
        frame[name] = random.choice(values, rows, p=shares / shares.sum())
    return frame


def revenue(seed: int) -> pd.DataFrame:
    frame = sparse(seed, 200, 1, 0.03)
    return frame.assign(
        **{KPI: frame[KPI] * np.random.default_rng(seed).lognormal(3, 1, len(frame))}
    )


def repeat_visitors(seed: int) -> pd.DataFrame:
    random = np.random.default_rng([seed, 1])
    visitors = sparse(seed, 50, 1, 0.0, 3_000).assign(visitor_id=range(3_000))
    visitors["keenness"] = random.beta(0.2, 2, len(visitors))
    visits = visitors.loc[visitors.index.repeat(random.geometric(0.2, len(visitors)))]
    return visits.assign(**{KPI: random.random(len(visits)) < visits.pop("keenness")})


NOISE: dict[str, Callable[[int], pd.DataFrame]] = {
    "the teaching sample": teaching_sample,
    "2% rate, 200 even values": lambda seed: sparse(seed, 200, 0, 0.02),
    "2% rate, 2,000 skewed values": lambda seed: sparse(seed, 2_000, 1, 0.02),
    "0.2% rate, 300 skewed values": lambda seed: sparse(seed, 300, 1.5, 0.002),
    "revenue, 97% zeros, 200 values": revenue,
    "five visits a visitor": repeat_visitors,
}


def run(draws: int = 200) -> None:
    print(f"\nDraws of noise in which gain calls something significant, of {draws}")
    for name, make in NOISE.items():
        found = (sqlkpi.open(make(seed), kpi=KPI).gain().rows for seed in range(draws))
        fired = sum(any(row["significant"] for row in rows) for rows in found)
        print(f"  {name:<34}{fired / draws:6.1%}", flush=True)
    samples = (sqlkpi.open(teaching_sample(seed), kpi=KPI) for seed in range(draws))
    best = [sample.gain(rank_by="gain").rows[0]["dimension"] for sample in samples]
    print(f"Plain gain picks the 10-value column in {best.count('geonetwork_region') / draws:.1%}")


if __name__ == "__main__":
    run()
