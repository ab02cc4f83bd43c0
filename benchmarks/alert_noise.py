"""How often alerts fire on ten simulated weeks in which nothing happens, and on a real drop.

python -m benchmarks.alert_noise [--trials 100]
"""

import argparse
import datetime as dt
import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

import sqlkpi
from sqlkpi.jobs.alerts import Watch
from sqlkpi.jobs.config import AlertTable, Measure
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.period import last_complete

FIRST_DAY, DAYS, RATE = dt.date(2026, 1, 5), 70, 0.04
AS_OF = FIRST_DAY + dt.timedelta(DAYS)
CONVERSION = "sum(orders) / sum(visits)"


@dataclass(frozen=True)
class World:
    label: str
    kpi: str = CONVERSION
    daily_swing: float = 0.0
    """How much each day's rate and traffic differ from the usual, beyond sampling."""
    weekly_swing: float = 0.0
    last_week: float = 1.0


WORLDS = (
    World("steady rate"),
    World("rate that swings 10% a day", daily_swing=0.1),
    World("total that swings 10% a day", "sum(orders)", daily_swing=0.1),
    World("rate that swings 5% a week", weekly_swing=0.05),
    World("rate that drops by 15%", last_week=0.85),
    World("rate that drops by 30%", last_week=0.7),
)


def simulate(world: World, seed: int) -> pd.DataFrame:
    """About 8,000 visits a day, with fewer at weekends."""
    random = np.random.default_rng(seed)
    cells = itertools.product(range(DAYS), "ABCD", "xyz")
    frame = pd.DataFrame(cells, columns=["day", "region", "device"])
    day = frame["day"].to_numpy()
    traffic, rate = np.exp(random.normal(0, world.daily_swing, (2, DAYS)))[:, day]
    frame["visits"] = random.poisson(750 * traffic * np.where(day % 7 < 5, 1, 0.6))
    rate *= np.exp(random.normal(0, world.weekly_swing, DAYS // 7))[day // 7]
    rate *= RATE * np.where(day >= DAYS - 7, world.last_week, 1)
    frame["orders"] = random.binomial(frame["visits"], rate)
    frame["day"] = pd.Timestamp(FIRST_DAY) + pd.to_timedelta(day, unit="D")
    return frame


def fired(world: World, seed: int) -> list[bool]:
    rules = [AlertTable(change="any")]
    if world.kpi == CONVERSION and not world.daily_swing + world.weekly_swing:
        rules.append(AlertTable(below=RATE))
    calendar, measure = Calendar(), Measure(kpi=world.kpi, by=("region", "device"))
    with sqlkpi.open(simulate(world, seed), world.kpi, time="day") as visits:
        kpi, period = visits.tree([]).result.kpi, last_complete(calendar, AS_OF)[1]
        watch = Watch(visits, measure, kpi, calendar, AS_OF, period, None, [])
        return [any(watch.check(rule)) for rule in rules]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    print(f"{'Alerts in ' + str(trials) + ' trials':<32}{'change':>8}{'below the usual rate':>24}")
    for world in WORLDS:
        change, *threshold = np.sum([fired(world, seed) for seed in range(trials)], axis=0)
        print(f"{world.label:<32}{change:>8}{''.join(map(str, threshold)):>24}", flush=True)


if __name__ == "__main__":
    main()
