import duckdb
import numpy as np
import pandas as pd
import pytest

import sqlkpi
from benchmarks.search_accuracy import answers, explained
from benchmarks.search_cases import PLANTS, inside, planted, with_outcomes
from sqlkpi.engines.duckdb import DuckDBEngine

BY = ["region", "channel", "device", "age"]
RATE = "sum(orders) / sum(visits)"


def grown(frame, by=None, kpi="converted", **asked):
    return sqlkpi.open(frame, kpi).tree(by, auto=True, **asked).rows


def segments(rows, depth=1):
    return [row["segment"] for row in rows if row["depth"] == depth]


def id3(frame, by, target, path=()):
    """The textbook's, in pandas: the paths to its leaves."""

    def entropy(outcomes):
        shares = outcomes.value_counts(normalize=True)
        return -(shares * np.log2(shares)).sum() * len(outcomes)

    by = [name for name in by if frame[name].nunique() > 1]
    if frame[target].nunique() == 1 or not by:
        return {path}
    best = min(by, key=lambda name: round(frame.groupby(name)[target].apply(entropy).sum(), 9))
    parts = frame.groupby(best)
    return set().union(*(id3(part, by, target, (*path, (best, value))) for value, part in parts))


def leaves(rows):
    after = [row["depth"] for row in rows[1:]] + [0]
    return [row for row, depth in zip(rows, after, strict=True) if depth <= row["depth"]]


@pytest.mark.parametrize("seed", range(3))
def test_alpha_1_is_id3(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.choice(list("xyz"), 60) for name in "abcd"})
    frame["converted"] = random.integers(0, 2, 60)
    rows = grown(frame, list("abcd"), rank_by="gain", alpha=1)
    paths = {tuple(row["segment"].items()) for row in leaves(rows)}
    assert paths == id3(frame, list("abcd"), "converted")


def test_quinlans_tree(real_data):
    rows = grown(real_data / "weather.csv", kpi="play", rank_by="gain", alpha=1)
    assert {tuple(row["segment"].values()): row["kpi"] for row in leaves(rows)} == {
        ("overcast",): 1,
        ("sunny", "high"): 0,
        ("sunny", "normal"): 1,
        ("rainy", True): 0,
        ("rainy", False): 1,
    }


@pytest.mark.parametrize("shape", PLANTS)
def test_recovers_generated_segments(shape):
    case = planted(shape, 1_000, rows=60_000)
    found = answers(case)[1]
    assert explained(case, found) > 0.9
    assert len(found) <= 16


def test_merges_values_that_do_not_differ():
    frame = pd.DataFrame({"page": list("abcdef"), "visits": 5_000})
    frame["orders"] = [250, 1_010, 260, 500, 990, 245]
    merged = [each["page"] for each in segments(grown(frame, ["page"], RATE))]
    assert merged == [["a", "c", "f"], ["b", "e"], "d"]


def test_cuts_a_number_where_the_kpi_changes():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": random.integers(18, 80, 30_000), "wait": random.gamma(2, 90, 30_000)}
    )
    frame = with_outcomes(random, frame, np.where(frame["age"].between(37, 52), 0.4, 0.1))
    assert [each["age"] for each in segments(grown(frame, ["age", "wait"]))] == [
        {"min": None, "max": 37},
        {"min": 37, "max": 53},
        {"min": 53, "max": None},
    ]
    frame = with_outcomes(random, frame, np.where(frame["wait"] < 300, 0.4, 0.1))
    assert segments(grown(frame, ["age", "wait"]))[0] == {"wait": {"min": None, "max": 300}}


@pytest.mark.parametrize("asked", [{}, {"first": "device"}, {"top": 1}, {"min_n": 1_500}])
@pytest.mark.parametrize("unit", [None, "visitor"])
def test_children_share_out_their_parents_rows(shop, unit, asked):
    rows = sqlkpi.open(shop, "converted", unit=unit).tree(BY, auto=True, **asked).rows
    assert len(rows) > 2
    assert (sum(inside(shop, row["segment"]) for row in leaves(rows)) == 1).all()
    for row in rows:
        counted = duckdb.sql(f"SELECT count(*), avg(converted) FROM shop WHERE {row['where']}")
        assert counted.fetchall()[0] == pytest.approx((row["n"], row["kpi"]))


def test_every_one_of_many_values_lands_in_a_branch():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"shop_id": np.minimum(random.zipf(1.3, 30_000), 5_000)})
    frame = with_outcomes(random, frame, np.where(frame["shop_id"] == 2, 0.5, 0.1))
    rows = grown(frame, ["shop_id"])
    assert {"shop_id": 2} in segments(rows)
    assert [inside(frame, each["segment"]).sum() for each in rows] == [each["n"] for each in rows]


def test_first_levels_are_the_users(shop):
    rows = grown(shop, ["channel", "age"], first=["device"], depth=2)
    assert segments(rows) == [{"device": f"device{at}"} for at in range(3)]
    assert max(row["depth"] for row in rows) == 2


def test_min_n_is_the_smallest_branch(shop):
    assert min(row["n"] for row in grown(shop, BY, min_n=2_500)) >= 2_500


@pytest.mark.parametrize("kpi", ["converted", "revenue"])
def test_sql_gives_the_same_numbers(shop, tmp_path, kpi):
    duckdb.from_df(shop).to_parquet(str(tmp_path / "shop.parquet"))
    tree = sqlkpi.open(tmp_path / "shop.parquet", kpi).tree(BY, auto=True)
    measures = ["depth", "n", "kpi", "ci_low", "ci_high", "share", "lift"]
    assert len(tree.rows) > 3
    assert duckdb.sql(tree.sql).df()[measures].to_numpy() == pytest.approx(
        tree.df()[measures].to_numpy(float)
    )


def test_one_query_a_level(shop, monkeypatch):
    queries, arrays = [], DuckDBEngine.arrays
    monkeypatch.setattr(
        DuckDBEngine, "arrays", lambda e, q: queries.append(q.sql()) or arrays(e, q)
    )
    rows = grown(shop, ["region", "channel", "device"], rank_by="gain", alpha=1)
    assert len(rows) > 200
    assert sum("information_gain" in each for each in queries) <= 4


def test_options_of_auto_need_it(shop):
    with pytest.raises(sqlkpi.UsageError, match="--auto"):
        sqlkpi.open(shop, "converted").tree(["region"], first="device")


@pytest.mark.parametrize("rate", [0.3, 0.02])
def test_values_picked_for_being_unusual_are_no_reason_to_split(rate):
    random = np.random.default_rng(0)
    city = pd.Series(random.integers(0, 1_500, 90_000)).astype(str)
    frame = pd.DataFrame({"city": "city" + city, "converted": random.random(len(city)) < rate})
    assert len(sqlkpi.open(frame, "converted").tree(["city"], auto=True).rows) == 1


def test_a_range_with_the_missing_values_reads_plainly(real_data):
    tree = sqlkpi.open(real_data / "titanic.csv", "Survived").tree(auto=True)
    assert "Age >= 10 or missing" in repr(tree)
