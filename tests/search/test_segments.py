import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

import sqlkpi
from benchmarks.search_cases import PLANTS, inside, planted, visits, with_outcomes
from sqlkpi.cli.main import cli

BY = ["region", "channel", "device", "age"]
BEST = {"channel": "channel1", "age": {"min": 50, "max": None}}
WORST = {"channel": "channel0", "device": "device1"}


def found(frame, by=None, kpi="converted", **asked):
    return [row["segment"] for row in sqlkpi.open(frame, kpi).segments(by, **asked).rows]


def test_names_the_planted_segments_and_no_echo(shop):
    assert found(shop, BY) == [BEST, WORST]


@pytest.mark.parametrize("shape", [each for each in PLANTS if each != "no marginal effect"])
def test_recovers_generated_segments(shape):
    case = planted(shape, 1_000)
    segments = found(case.frame, case.by, case.kpi)
    assert len(segments) == len(case.planted)
    assert all(each in segments for each in case.planted)


def test_finds_an_interaction_that_no_dimension_shows():
    case = planted("no marginal effect", 1_000, rows=40_000)
    segments = found(case.frame, case.by)
    assert all(each in segments for each in case.planted)
    assert all(each.keys() == case.planted[0].keys() for each in segments)


def test_numbers_agree_with_pandas_and_scipy(shop):
    overall = shop["converted"].mean()
    for row in sqlkpi.open(shop, "converted").segments(BY).rows:
        outcomes = duckdb.sql(f"SELECT converted FROM shop WHERE {row['where']}").df()["converted"]
        assert row["n"] == len(outcomes) == inside(shop, row["segment"]).sum()
        interval = binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(interval))
        assert row["lift"] == pytest.approx(outcomes.mean() / overall)
        assert row["impact"] == pytest.approx(outcomes.sum() - overall * len(outcomes))


@pytest.mark.parametrize("kpi", ["converted", "revenue", "sum(revenue) / sum(pages)"])
@pytest.mark.parametrize("unit", [None, "visitor"])
def test_sql_gives_the_same_numbers(shop, tmp_path, kpi, unit):
    duckdb.from_df(shop).to_parquet(str(tmp_path / "shop.parquet"))
    result = sqlkpi.open(tmp_path / "shop.parquet", kpi, unit=unit).segments(BY)
    measures = ["n", "kpi", "ci_low", "ci_high", "lift", "impact"]
    assert result.rows[0]["segment"]["channel"] == "channel1"
    assert duckdb.sql(result.sql).df()[measures].to_numpy() == pytest.approx(
        result.df()[measures].to_numpy(float)
    )


def test_interval_with_a_unit_is_that_of_the_tree(shop):
    opened = sqlkpi.open(shop, "converted", unit="visitor")
    row = opened.segments(BY).rows[0]
    [root] = opened.where(row["where"]).tree(by=["device"], depth=0).rows
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((root["ci_low"], root["ci_high"]))


@pytest.mark.parametrize("odds", ["add", "multiply"])
def test_two_effects_that_only_combine_are_not_a_third(odds):
    cells = [
        (a, b, c, 100_000, round(100_000 * rate))
        for a in "xyz"
        for b in "xyz"
        for c in "xy"
        for rate in [
            0.05 + 0.1 * (a == "x") + 0.1 * (b == "y")
            if odds == "add"
            else 0.05 * 3 ** (a == "x") * 3 ** (b == "y")
        ]
    ]
    frame = pd.DataFrame(cells, columns=["a", "b", "c", "visits", "orders"])
    assert found(frame, list("abc"), "sum(orders) / sum(visits)") == [{"a": "x"}, {"b": "y"}]


def test_a_dimension_that_only_goes_with_the_cause_is_left_out():
    random = np.random.default_rng(0)
    frame = visits(random, 50_000, {"browser": 6, "device": 3})
    frame = with_outcomes(random, frame, np.where(frame["device"] == "device2", 0.3, 0.05))
    assert found(frame, ["browser", "device"]) == [{"device": "device2"}]


def test_no_tiny_winner_unless_asked():
    frame = pd.DataFrame(
        {"page": list("abcd"), "visits": [9_000, 9_000, 9_000, 12], "orders": [90, 90, 90, 12]}
    )
    kpi = "sum(orders) / sum(visits)"
    assert found(frame, ["page"], kpi) == []
    assert found(frame, ["page"], kpi, min_n=10) == [{"page": "d"}]


def test_one_huge_order_is_no_segment():
    random = np.random.default_rng(0)
    frame = with_outcomes(random, visits(random, 10_000), 0.05)
    frame.loc[frame.index[frame["region"] == "region30"][0], "revenue"] = 1e6
    assert found(frame, ["region", "device"], "revenue") == []


def test_a_rare_value_is_found_among_thousands():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"shop_id": random.integers(0, 1_500, 75_000)})
    sizes = frame["shop_id"].value_counts()
    rare = int(sizes[sizes == 40].index.min())
    frame = with_outcomes(random, frame, np.where(frame["shop_id"] == rare, 0.7, 0.05))
    assert found(frame, ["shop_id"]) == [{"shop_id": rare}]


def test_a_missing_value_is_a_segment():
    frame = pd.DataFrame(
        {"page": ["a", "b", "c", None], "visits": 1_000, "orders": [50, 50, 50, 200]}
    )
    [row] = sqlkpi.open(frame, "sum(orders) / sum(visits)").segments(["page"]).rows
    assert (row["segment"], row["where"]) == ({"page": None}, '"page" IS NULL')


def test_options_limit_the_list(shop):
    assert all(len(each) == 1 for each in found(shop, BY, depth=1))
    impacts = [
        r["impact"] for r in sqlkpi.open(shop, "converted").segments(BY, depth=1, top=1).rows
    ]
    assert sorted(np.sign(impacts)) == [-1, 1]


@pytest.mark.parametrize(
    ("kpi", "asked", "message"),
    [
        ("sum(revenue)", {}, "is a sum"),
        ("median(revenue)", {}, "does not add up"),
        ("device", {}, "holds classes"),
        ("converted", {"depth": 4}, "--depth"),
        ("converted", {"alpha": 0}, "--alpha"),
        ("converted", {"top": 0}, "--top"),
    ],
)
def test_refusals(shop, kpi, asked, message):
    with pytest.raises(sqlkpi.UsageError, match=message):
        found(shop, ["region"], kpi, **asked)


def test_command(shop, tmp_path):
    shop.to_csv(tmp_path / "shop.csv", index=False)
    call = ["segments", str(tmp_path / "shop.csv"), "--kpi", "converted", "--by", ",".join(BY)]
    drawn = CliRunner().invoke(cli, call).stdout
    assert drawn.index("Best") < drawn.index("channel = channel1, age >= 50") < drawn.index("Worst")
    printed = json.loads(CliRunner().invoke(cli, [*call, "--format", "json"]).stdout)
    assert [row["segment"] for row in printed["rows"]] == [BEST, WORST]


def test_titanic(real_data):
    rows = sqlkpi.open(real_data / "titanic.csv", "Survived").segments().rows
    assert [(row["segment"], row["n"]) for row in rows[:2]] == [
        ({"Sex": "female"}, 314),
        ({"Sex": "male"}, 577),
    ]


def test_alike_values_are_one_finding_and_leave_room_for_others():
    random = np.random.default_rng(0)
    frame = visits(random, 100_000, {"device": 3}).astype(str)
    frame["page"] = "page" + pd.Series(random.integers(0, 100, len(frame))).astype(str)
    blog, offers = [f"page{at}" for at in range(30)], ["page30", "page31"]
    rate = np.select([frame.page.isin(blog), frame.page.isin(offers)], [0.03, 0.5], 0.2)
    frame = with_outcomes(random, frame, rate * np.where(frame.device == "device1", 1.15, 1))
    result = sqlkpi.open(frame, "converted").segments(["page", "device"])
    first, *others = result.rows
    assert sorted(first["segment"]["page"]) == sorted(blog)
    outcomes = duckdb.sql(f"SELECT converted FROM frame WHERE {first['where']}").df()["converted"]
    assert (first["n"], first["kpi"]) == pytest.approx((len(outcomes), outcomes.mean()))
    named = sorted(value for row in others for value in row["segment"].values())
    assert named == ["device1", *offers]


def test_the_terminal_shortens_a_long_list_and_the_data_keeps_it():
    frame = pd.DataFrame({"town": [f"town{at % 60:02}" for at in range(30_000)]})
    chance = np.where(frame.town < "town15", 0.4, 0.1)
    frame["y"] = np.random.default_rng(0).random(len(frame)) < chance
    answer = sqlkpi.open(frame, "y").segments("town")
    assert len(answer.result.best[0].segment["town"]) == 15
    assert "and 11 more)" in " ".join(repr(answer).split())
