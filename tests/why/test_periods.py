import datetime as dt

import numpy as np
import pandas as pd
import pytest

import sqlkpi
from sqlkpi.spec.period import NoPeriodsError


def timed(start, end, step="D", zone=None):
    times = pd.date_range(start, end, freq=step, tz=zone)
    return pd.DataFrame({"at": times, "page": np.resize(["a", "b"], len(times))})


def why(rows, kpi="count(*)", **asked):
    with sqlkpi.open(rows, kpi, time="at") as data:
        return data.why(**asked)


def said(answer, words):
    return any(words in note for note in answer.notes)


@pytest.mark.parametrize(
    ("rows", "asked", "after", "is_left_out"),
    [
        (timed("2026-02-01", "2026-03-15"), {}, "2026-03-09..2026-03-15", False),
        (timed("2026-02-01", "2026-03-14"), {}, "2026-03-02..2026-03-08", True),
        (timed("2026-02-01", "2026-03-15 23:00", "h"), {}, "2026-03-09..2026-03-15", False),
        (timed("2026-02-01", "2026-03-15 14:00", "h"), {}, "2026-03-02..2026-03-08", True),
        (timed("2026-02-02", "2026-03-09", "7D"), {}, "2026-03-09..2026-03-15", False),
        (
            timed("2026-02-01", "2026-03-14"),
            {"week_start": "Sunday"},
            "2026-03-08..2026-03-14",
            False,
        ),
        (timed("2026-01-01", "2026-03-15"), {"period": "month"}, "2026-02-01..2026-02-28", True),
        (timed("2026-02-01", "2026-03-15"), {"period": "day"}, "2026-03-15..2026-03-15", False),
        (
            timed("2026-02-01", "2026-03-15"),
            {"as_of": "2026-03-08"},
            "2026-02-23..2026-03-01",
            False,
        ),
        (
            timed("2026-02-01", "2026-03-15"),
            {"as_of": dt.date(2026, 3, 9)},
            "2026-03-02..2026-03-08",
            False,
        ),
    ],
)
def test_the_last_complete_period(rows, asked, after, is_left_out):
    answer = why(rows, **asked)
    assert answer.period_after == after
    assert said(answer, "unfinished, so it is not compared") == is_left_out
    assert not said(answer, "incomplete")


def test_the_days_before_a_day_are_not_counted():
    answer = why(timed("2026-02-01", "2026-03-15 23:00", "h"), period="day")
    assert (answer.before, answer.after) == (24, 24)


def test_a_day_has_23_hours_where_the_clocks_change():
    rows = timed("2026-03-26", "2026-03-31", "h", "UTC")
    asked = {"before": "2026-03-28", "after": "2026-03-29"}
    assert why(rows, timezone="Europe/Berlin", **asked).change == -1
    assert why(rows, **asked).change == 0
    assert (
        why(timed("2026-03-26", "2026-03-31", "h"), timezone="Europe/Berlin", **asked).change == 0
    )


def test_ranges_include_both_ends():
    rows = timed("2026-03-02", "2026-03-05", "h")
    answer = why(
        rows, before="2026-03-03 01:00..2026-03-03 04:00", after="2026-03-03 22:00..2026-03-04"
    )
    assert (answer.before, answer.after) == (4, 26)
    assert why(rows, before="2026-03-04", after="2026-03-02..2026-03-03").change == 24


def test_an_unfinished_period_is_never_compared_silently():
    rows = timed("2026-02-01", "2026-03-12")
    assert said(why(rows, as_of="2026-03-16"), "no rows on 3 of its 7 days")
    assert said(why(rows, after="2026-03-09..2026-03-15"), "2026-03-13, 2026-03-14")
    hours = timed("2026-02-01", "2026-03-15 09:00", "h")
    assert said(why(hours, as_of="2026-03-16"), "stop early on 2026-03-15")


@pytest.mark.parametrize(
    ("rows", "asked"),
    [
        (timed("2026-03-03", "2026-03-15"), {}),
        (timed("2026-03-02", "2026-03-15").iloc[:0], {}),
        (timed("2026-03-02", "2026-03-15"), {"as_of": "2027-01-01"}),
        (timed("2026-03-02", "2026-03-15"), {"before": "2025-03-02", "after": "2026-03-09"}),
    ],
)
def test_no_two_periods(rows, asked):
    with pytest.raises(NoPeriodsError):
        why(rows, **asked)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"before": "2026-03-02"}, "needs --after"),
        ({"before": "2026-03-02..2026-03-09", "after": "2026-03-09"}, "overlap"),
        ({"before": "2026-03-08..2026-03-02", "after": "2026-03-09"}, "ends before"),
        ({"before": "last week", "after": "2026-03-09"}, "cannot read"),
        ({"as_of": "2026-02-30"}, "cannot read"),
        ({"period": "weak"}, "'week'"),
        ({"alpha": 0}, "--alpha"),
        ({"kpi": "count(distinct page)"}, "does not add up"),
        ({"kpi": "page"}, "holds classes"),
    ],
)
def test_wrong_calls(asked, words):
    with pytest.raises(sqlkpi.UsageError, match=words):
        why(timed("2026-03-02", "2026-03-15"), **asked)
