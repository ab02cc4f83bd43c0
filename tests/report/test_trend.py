import datetime as dt

import pandas as pd
import pytest

import sqlkpi
from sqlkpi.render.html.charts import trend_chart
from tests.engines.tables import approximately


def report_of(frame, kpi="converted", **options):
    return (
        sqlkpi.open(frame, kpi=kpi, time="day").report(by="device", model=False, **options).result
    )


def test_each_week_equals_what_pandas_counts(visits):
    weeks = visits.groupby(pd.to_datetime(visits.day).dt.to_period("W")).converted
    expected = [
        (week.start_time.date(), len(won), pytest.approx(won.mean())) for week, won in weeks
    ]
    points = report_of(visits).trend.points
    assert [point[:3] for point in points] == expected
    assert all(point.complete and point.ci_low < point.kpi < point.ci_high for point in points)


def test_periods_that_the_data_only_partly_covers_are_marked(visits):
    trend = report_of(visits, week_start="thursday").trend
    assert [point.complete for point in trend.points] == [False, True, True, True, False]
    assert trend.points[0].start == dt.date(2026, 2, 26)
    assert [dot.style for dot in trend_chart(trend).dots].count("unfinished") == 2


def test_a_distinct_count_is_taken_in_each_period(visits):
    points = report_of(visits, "count(distinct person)", period="day").trend.points
    assert [point.kpi for point in points] == visits.groupby("day").person.nunique().tolist()


def test_as_of_gives_the_report_of_the_data_up_to_that_day(visits):
    past = visits[visits.day < dt.date(2026, 3, 18)]
    redone, original = report_of(visits, as_of="2026-03-18"), report_of(past)
    assert redone.overall.n == len(past)
    for name, part in original.parts().items():
        assert redone.parts()[name].to_dict() == approximately(part.to_dict())
    assert not redone.trend.points[-1].complete


def test_a_week_in_which_the_data_stopped_stays_incomplete(visits):
    stopped = visits[visits.day < dt.date(2026, 3, 25)]
    assert not report_of(stopped, as_of="2026-03-30").trend.points[-1].complete


def test_in_an_export_by_week_each_date_is_a_whole_week(visits):
    weekly = visits.assign(day=[day - dt.timedelta(day.weekday()) for day in visits.day])
    assert [point.complete for point in report_of(weekly).trend.points] == [True] * 4


def test_days_follow_the_time_zone():
    times = pd.to_datetime(["2026-03-02 23:30"] * 10 + ["2026-03-04 01:00"] * 10, utc=True)
    frame = pd.DataFrame({"day": times, "device": ["a", "b"] * 10, "converted": [0, 1] * 10})
    trend = report_of(frame, period="day", timezone="Asia/Kolkata").trend
    assert [point.start.day for point in trend.points] == [3, 4]


def test_the_line_breaks_where_a_period_is_missing(visits):
    gap = visits[~visits.day.between(dt.date(2026, 3, 9), dt.date(2026, 3, 15))]
    assert trend_chart(report_of(gap).trend).paths["line"].count("M") == 1


def test_a_date_at_the_end_of_the_calendar_is_no_failure(visits):
    sentinel = visits.head(20).assign(day=dt.date(9999, 12, 31))
    report = sqlkpi.open(
        pd.concat([visits, sentinel]), "count(distinct person)", time="day"
    ).report(by="device")
    assert len(report.result.trend.points) == 4
    assert "Week by week" in report._repr_html_()
