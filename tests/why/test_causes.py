import duckdb
import numpy as np
import pandas as pd
import pytest

import sqlkpi
from benchmarks.why_cases import NOISES, make_case
from benchmarks.why_incidents import first_rate_cause
from benchmarks.why_planted import named, planted_case
from sqlkpi.analysis.why import screening

BY = ["device", "region"]
PUNE_MOBILE = {"device": "mobile", "region": "Pune"}
SMALL = {"region": 6, "device": 3, "member": 2}


def why(rows, kpi="converted", by=BY, *, weight=None, unit=None, **asked):
    with sqlkpi.open(rows, kpi, time="day", weight=weight, unit=unit) as visits:
        return visits.why(by, **asked)


def found(answer):
    return [(row["kind"], row["segment"]) for row in answer.rows]


def test_a_rate_cause_has_the_numbers_that_pandas_gives(dropped):
    answer = why(dropped)
    assert found(answer) == [("rate", PUNE_MOBILE)]
    inside = (dropped.device == "mobile") & (dropped.region == "Pune")
    rates = dropped[inside].groupby("is_after").converted.mean()
    shares = inside.groupby(dropped.is_after).mean()
    row = answer.rows[0]
    assert [row["kpi_before"], row["kpi_after"]] == pytest.approx(list(rates))
    assert [row["share_before"], row["share_after"]] == pytest.approx(list(shares))
    assert [answer.before, answer.after] == pytest.approx(
        list(dropped.groupby("is_after").converted.mean())
    )
    assert row["effect"] == pytest.approx(-0.15 / 8, rel=0.15)
    assert row["effect"] + answer.unexplained == pytest.approx(answer.change, abs=1e-15)
    assert answer.significant and not answer.everywhere


@pytest.mark.parametrize(
    "kpi", ["revenue", "sum(revenue)", "sum(converted)", "sum(revenue) / sum(age)", "revenue - 30"]
)
def test_every_kind_of_kpi_finds_it_and_its_sql_agrees(dropped, kpi, tmp_path):
    dropped.to_parquet(tmp_path / "visits.parquet")
    answer = why(tmp_path / "visits.parquet", kpi)
    assert found(answer) == [("rate", PUNE_MOBILE)]
    assert answer.rows[0]["effect"] < 0
    whole, cause = duckdb.sql(answer.sql).df().to_dict("records")
    assert [whole["kpi_before"], whole["kpi_after"]] == pytest.approx([answer.before, answer.after])
    for name in ("kpi_before", "kpi_after", "share_before", "share_after", "n_after"):
        assert cause[name] == pytest.approx(answer.rows[0][name])


def test_a_mean_far_from_zero(dropped):
    assert found(why(dropped, "1e9 + revenue")) == [("rate", PUNE_MOBILE)]


def test_a_count_names_the_traffic_that_went(make_visits):
    rows = make_visits()
    is_lost = rows.is_after & (rows.region == "Goa") & (rows.index % 2 == 0)
    answer = why(rows[~is_lost], "count(*)")
    assert found(answer) == [("mix", {"region": "Goa"})]
    assert answer.rows[0]["effect"] == pytest.approx(-is_lost.sum(), rel=0.1)


def test_traffic_is_a_cause_only_where_it_converts_differently(make_visits):
    rows = make_visits(lambda rows: np.where(rows.device == "tablet", 0.02, 0.2))
    more_tablets = pd.concat([rows, *[rows[rows.is_after & (rows.device == "tablet")]] * 2])
    answer = why(more_tablets)
    assert found(answer) == [("mix", {"device": "tablet"})]
    assert abs(answer.unexplained) < 0.2 * abs(answer.change)
    assert not why(rows[~(rows.is_after & (rows.region == "Goa") & (rows.index % 2 == 0))]).rows


def test_a_segment_in_one_period_only(make_visits):
    rows = make_visits()
    new = make_visits(lambda _rows: 0.01, 8_000, seed=1).query("is_after").assign(region="Agra")
    answer = why(pd.concat([rows, new]))
    assert found(answer) == [("mix", {"region": "Agra"})]
    assert (answer.rows[0]["kpi_before"], answer.rows[0]["share_before"]) == (None, 0)
    assert answer.rows[0]["effect"] == pytest.approx(-0.09 / 6, rel=0.15)
    assert "region = Agra is new" in repr(answer)


@pytest.mark.parametrize("fall", [lambda p: 0.7 * p, lambda p: p - 0.08, lambda p: p / (2 - p)])
def test_a_change_everywhere_blames_no_segment(make_visits, fall):
    def chance(rows):
        usual = rows.device.map({"mobile": 0.15, "desktop": 0.7, "tablet": 0.4})
        return np.where(rows.is_after, fall(usual), usual)

    answer = why(make_visits(chance, 100_000))
    assert answer.everywhere and not answer.rows
    assert answer.unexplained == answer.change


def test_a_trivial_effect_is_not_named(make_visits):
    cells = make_visits(count=2_000)[["day", "device", "region", "is_after"]].drop_duplicates()
    cells["visits"] = 10**10
    cells["orders"] = 10**9 - 4 * 10**6 * (cells.is_after & (cells.device == "mobile"))
    assert not why(cells, "sum(orders) / sum(visits)").rows


@pytest.mark.parametrize("kpi", ["converted", "sum(revenue)"])
def test_a_cause_that_starts_midweek(make_visits, kpi):
    def chance(rows):
        return np.where((rows.day >= "2026-03-13") & (rows.device == "mobile"), 0.02, 0.2)

    assert found(why(make_visits(chance), kpi, ["device"])) == [("rate", {"device": "mobile"})]


def test_a_cause_spans_several_ranges(make_visits):
    rows = make_visits(lambda rows: np.where(rows.is_after & (rows.age >= 60), 0.08, 0.2))
    answer = why(rows, by=[*BY, "age"])
    assert found(answer) == [("rate", {"age": {"min": 60, "max": None}})]


def test_rows_totals_weights_and_order_agree(dropped):
    keys = ["day", *BY]
    totals = dropped.groupby(keys, as_index=False).agg(
        orders=("converted", "sum"), visits=("converted", "size"), revenue=("revenue", "sum")
    )
    weighted = dropped.groupby([*keys, "converted"], as_index=False).size()
    weightless = weighted.head(50).assign(**dict.fromkeys(BY, "new"), size=0)
    pairs = [
        (why(dropped), why(pd.concat([weighted, weightless]), weight="size")),
        (why(dropped), why(totals, "sum(orders) / sum(visits)")),
        (why(dropped), why(weighted, weight="size")),
        (why(dropped), why(dropped.sample(frac=1, random_state=0))),
        (why(dropped, "revenue"), why(totals, "sum(revenue) / sum(visits)")),
        (why(dropped, "sum(revenue)"), why(totals, "sum(revenue)")),
    ]
    for first, second in pairs:
        assert found(first) == found(second)
        for name in ("effect", "p_value"):
            assert first.rows[0][name] == pytest.approx(second.rows[0][name], rel=1e-6, abs=0)


def test_periods_of_different_lengths(dropped):
    asked = {"before": "2026-03-02..2026-03-08", "after": "2026-03-09..2026-03-11"}
    assert found(why(dropped, **asked)) == [("rate", PUNE_MOBILE)]
    counted = why(dropped, "count(*)", **asked)
    assert not counted.rows and not counted.significant
    assert any("differ in length" in note for note in counted.notes)


def test_min_n_keeps_small_segments_unnamed(dropped):
    answer = why(dropped, min_n=3_000)
    assert answer.rows
    assert all(min(row["n_before"], row["n_after"]) >= 3_000 for row in answer.rows)


def test_useless_columns_are_skipped(dropped):
    rows = dropped.drop(columns="age").assign(site="shop", visit_id=range(len(dropped)))
    answer = why(rows, by=None)
    assert found(answer) == [("rate", PUNE_MOBILE)]
    skipped = {each["column"] for each in answer.skipped}
    assert skipped == {"day", "converted", "revenue", "site", "visit_id", "is_after"}


def test_repeat_visitors_are_not_independent_evidence(make_visits):
    def repeated(seed):
        people = make_visits(lambda _rows: 0.3, 1_500, seed).rename_axis("visitor").reset_index()
        rows = people.loc[people.index.repeat(7)]
        monday = pd.Timestamp("2026-03-02")
        return rows.assign(
            day=monday + pd.to_timedelta(rows.is_after * 7 + rows.groupby(level=0).cumcount(), "D")
        )

    draws = [repeated(seed) for seed in range(6)]
    assert sum(bool(why(rows, by=["region"]).rows) for rows in draws) >= 3
    assert sum(bool(why(rows, by=["region"], unit="visitor").rows) for rows in draws) <= 1


@pytest.mark.parametrize("width", [3, 15])
def test_wide_dimensions_are_screened_in_the_engine(dropped, width, monkeypatch):
    random = np.random.default_rng(1)
    noise = {
        f"d{at}": random.integers(0, 300 if at < 2 else 4, len(dropped)) for at in range(width)
    }
    rows = dropped.assign(**noise)
    with sqlkpi.open(rows, "converted", time="day") as visits:
        engine, fetched = visits.scope.source.engine, []
        fetch = engine.fetch
        monkeypatch.setattr(engine, "fetch", lambda q: fetched.append(fetch(q)) or fetched[-1])
        assert found(visits.why([*noise, *BY], bins=0)) == [("rate", PUNE_MOBILE)]
    assert max(map(len, fetched)) < min(screening.MOST_FETCHED, len(rows) / 2)


@pytest.mark.parametrize("number", range(7))
def test_planted_causes(number):
    case = planted_case(number * 3 + 1, sizes=SMALL)
    assert named(case) == {(cause.kind, cause.segment) for cause in case.causes}


@pytest.mark.parametrize("noise", NOISES)
def test_quiet_periods(noise):
    assert sum(bool(named(make_case(seed, noise=noise, sizes=SMALL))) for seed in range(6)) <= 1


def test_a_real_incident(real_data):
    incident = {
        "file": "01.csv",
        "by": ["cdn", "bitrate", "device", "p2p"],
        "before": "2019-08-21 14:26:00..2019-08-21 14:29:00",
        "after": "2019-08-21 14:30:00..2019-08-21 14:30:00",
    }
    assert first_rate_cause(real_data / "incidents", incident) == [{"bitrate": 2000, "p2p": 1}]


def test_the_parts_of_a_strong_cause_do_not_crowd_out_one_city(make_visits):
    random, count = np.random.default_rng(2), 150_000
    wide = {name: random.random(count) for name in ("price", "seconds", "score")}
    wide["city"] = np.char.add("city", (3_000 * random.random(count) ** 3).astype(int).astype(str))

    def chance(rows):
        is_dear = (wide["price"] >= 0.7) & (rows.device == "mobile")
        falls = np.where(is_dear, 0.3, 1) * np.where(wide["city"] == "city3", 0.3, 1)
        return 0.3 * np.where(rows.is_after, falls, 1)

    answer = why(make_visits(chance, count).assign(**wide), by=[*wide, *BY])
    assert found(answer) == [
        ("rate", {"price": {"min": 0.7, "max": None}, "device": "mobile"}),
        ("rate", {"city": "city3"}),
    ]


def test_top_shortens_the_list_but_not_the_count(make_visits):
    def chance(rows):
        return np.where(rows.is_after, rows.region.map({"Pune": 0.05}).fillna(0.2), 0.2) + np.where(
            rows.is_after & (rows.region == "Goa") & (rows.device == "tablet"), 0.2, 0
        )

    answer = why(make_visits(chance), top=1)
    assert len(answer.rows) == 1 and "2 segments stand out" in repr(answer)
