import datetime as dt

import numpy as np
import pandas as pd
import pytest

import sqlkpi
from sqlkpi.stats.noise import p_value_among_slices, slice_residuals
from sqlkpi.stats.shifts import deviance

WEEKS = slice(0, 7), slice(7, 14)
IS_WEEKEND = np.arange(14) % 7 >= 5


def p_values(rates, trials):
    random = np.random.default_rng(0)
    visits = np.full((trials, 14), 10_000.0)
    orders = random.poisson(visits * rates(random, visits.shape)).astype(float)
    gain = deviance(np.stack([orders[:, week].sum(axis=1) for week in WEEKS]), np.array(0.5))
    weeks = [slice_residuals(orders[:, week], visits[:, week], common=False) for week in WEEKS]
    return p_value_among_slices(gain, weeks, in_step=True)


@pytest.mark.parametrize("swing", [0.05, 0.1, 0.2])
@pytest.mark.parametrize("alpha", [0.05, 0.01])
def test_daily_swings_pass_for_a_change_at_most_alpha_of_the_time(swing, alpha):
    found = p_values(lambda random, shape: random.lognormal(-3, swing, shape), 20_000)
    assert alpha / 2 < (found <= alpha).mean() <= alpha * 1.1


@pytest.mark.parametrize(
    "factors",
    [
        np.where(IS_WEEKEND, 0.5, 1) * np.where(np.arange(14) >= 7, 0.8, 1),
        np.where(np.arange(14) >= 11, 0.4, 1),
    ],
    ids=["under a weekly pattern", "that begins on Friday"],
)
def test_a_drop_is_not_taken_for_noise(factors):
    assert (p_values(lambda _random, _shape: 0.05 * factors, 1_000) <= 0.05).mean() > 0.9


def test_a_week_that_is_calm_by_luck_does_not_set_the_noise():
    # A t-test of these days gives 0.4, though against the first week alone the rise is clear.
    orders = [400, 420, 380, 425, 375, 415, 385, 530, 330, 500, 340, 480, 350, 490]
    days = [dt.date(2026, 3, 2) + dt.timedelta(at) for at in range(14)]
    table = pd.DataFrame({"day": days, "shop": "a", "orders": orders, "visits": 10_000})
    with sqlkpi.open(table, "sum(orders) / sum(visits)", time="day") as visits:
        assert not visits.why(["shop"]).significant
