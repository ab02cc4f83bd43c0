import pandas as pd
import pytest

import sqlkpi

DAYS = pd.date_range("2026-03-02", periods=14)
PERIODS = {"before": "2026-03-02..2026-03-08", "after": "2026-03-09..2026-03-15"}


def change(days):
    frame = pd.DataFrame({"day": days, "page": "a", "orders": range(14)})
    found = sqlkpi.open(frame, kpi="sum(orders)", time="day").why("page", **PERIODS)
    return found.before, found.after


@pytest.mark.parametrize(
    "days",
    [
        *map(DAYS.strftime, ["%Y-%m-%d", "%Y%m%d", "%Y-%m-%d 23:59:59", "%Y-%m-%dT22:00-01:00"]),
        DAYS.strftime("%Y%m%d").astype(int),
        DAYS.strftime("%Y%m%d23").astype(int),
    ],
)
def test_times_held_as_text_or_numbers(days):
    assert change(days) == (sum(range(7)), sum(range(7, 14)))


def test_a_spelling_that_may_read_both_ways_is_refused():
    with pytest.raises(sqlkpi.InputError, match="holds '02/03/2026'"):
        change(DAYS.strftime("%d/%m/%Y"))
