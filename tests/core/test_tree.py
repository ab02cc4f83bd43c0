import json
import math

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sqlkpi
from sqlkpi import limits
from sqlkpi.jobs.samples import shop_visits

visit_tables = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "it's", "", None]),
        st.sampled_from([1, 2, -3, None]),
        st.sampled_from([0, 1, 0, 1, None]),
    ),
    min_size=2,
    max_size=40,
).map(
    lambda rows: pd.DataFrame([("a", 1, 0), *rows], columns=["x", "k", "y"]).astype(
        {"k": "Int64", "y": "Int64"}
    )
)


@pytest.fixture(scope="module")
def shop():
    return shop_visits(6_000)


def by_segment(answer):
    return {tuple(map(str, row["segment"].values())): row for row in answer.to_dict()["rows"]}


def selected(frame, where):
    connection = duckdb.connect()
    connection.register("visits", frame)
    return connection.sql(f"FROM visits WHERE {where}").df()


@given(visit_tables, st.permutations(["x", "k"]))
def test_every_node_agrees_with_pandas(frame, order):
    tree = sqlkpi.open(frame, kpi="y").tree(by=order)
    labelled = frame.dropna(subset="y")
    expected = {(): labelled["y"]}
    for depth in (1, 2):
        for key, group in labelled.groupby(order[:depth], dropna=False):
            expected[tuple("None" if pd.isna(k) else str(k) for k in key)] = group["y"]
    found = by_segment(tree)
    assert found.keys() == expected.keys()
    assert tree.unlabelled == frame["y"].isna().sum()
    for key, outcomes in expected.items():
        row, n, k = found[key], len(outcomes), int(outcomes.sum())
        wilson = stats.binomtest(k, n).proportion_ci(method="wilson")
        assert row["n"] == n
        assert [row["kpi"], row["ci_low"], row["ci_high"]] == pytest.approx([k / n, *wilson])
        assert row["share"] == pytest.approx(n / len(expected[key[:-1]]))
        assert row["entropy"] == pytest.approx(stats.entropy([k, n - k], base=2))
        overall = labelled["y"].mean()
        assert row["lift"] == (pytest.approx(k / n / overall) if overall else None)
        assert list(found).index(key[:-1]) <= list(found).index(key)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("size", [2, 3, 6, 7, 200])
def test_a_mean_has_students_interval_at_any_offset(size, offset):
    values = np.random.default_rng(size).normal(5, 2, size) + offset
    [root] = sqlkpi.open(pd.DataFrame({"y": values}), kpi="y").tree(by=[]).rows
    low, high = stats.t.interval(0.95, size - 1, values.mean(), stats.sem(values))
    assert root["kpi"] == pytest.approx(values.mean())
    assert root["ci_high"] - root["ci_low"] == pytest.approx(high - low, rel=1e-4)


def test_weights_and_trials_give_the_answer_of_the_rows(shop):
    shop = shop.assign(basket=shop["visit_id"] % 97)
    by = ["device", "basket"]
    expected = sqlkpi.open(shop, kpi="converted").tree(by).df()
    weighted = shop.groupby([*by, "converted"]).size().reset_index(name="rows")
    trials = shop.groupby(by)["converted"].agg(orders="sum", visits="size").reset_index()
    for visits in (
        sqlkpi.open(weighted, kpi="converted", weight="rows"),
        sqlkpi.open(trials, kpi="sum(orders) / sum(visits)"),
    ):
        pd.testing.assert_frame_equal(visits.tree(by).df(), expected)


@pytest.mark.parametrize(
    "kpi",
    [
        "converted",
        "revenue",
        "sum(revenue)",
        "count(*)",
        "sum(revenue) / sum(converted)",
        "100.0 * sum(converted) / count(*)",
        "count(*) FILTER (WHERE revenue > 50) / count(*)",
        "count(distinct landing_page)",
        "median(visit_id)",
        "mean(revenue)",
    ],
)
def test_each_where_selects_its_node_and_other_nodes_are_exact(shop, kpi):
    tree = sqlkpi.open(shop, kpi=kpi).tree(by=["region", "visit_id % 1000 AS slot"], top=2)
    aggregate = kpi if "(" in kpi else f"avg({kpi})"
    assert sum(row.get("other", False) for row in tree.rows) == 3
    for row in tree.rows:
        [(n, value)] = duckdb.sql(
            f"SELECT count(*), {aggregate} FROM shop WHERE {row['where']}"
        ).fetchall()
        assert row["n"] == n
        assert row["kpi"] == (None if math.isnan(value) else pytest.approx(value))


def test_printed_sql_gives_the_same_rows(shop, tmp_path):
    shop.to_parquet(tmp_path / "shop.parquet")
    visits = sqlkpi.open(tmp_path / "shop.parquet", kpi="converted").where("device <> 'Tablet'")
    tree = visits.tree(by=["channel", "revenue"])
    assert "ROLLUP" in tree.sql
    pd.testing.assert_frame_equal(duckdb.sql(tree.sql).df(), tree.df(), check_dtype=False)


def test_numbers_are_cut_only_past_32_values_and_never_when_they_are_codes():
    frame = pd.DataFrame({"few": np.arange(990) % 32, "many": np.arange(990) % 33, "y": 1})
    visits = sqlkpi.open(frame.assign(zipCode=frame["many"]), kpi="y")

    def values(column, **options):
        return [row["segment"][column] for row in visits.tree([column], **options).rows[1:]]

    assert values("few") == list(range(32))
    assert values("zipCode") == values("many", bins=0) == list(range(33))
    ranges = values("many", bins=4)
    assert len(ranges) == 4
    assert [each["min"] for each in ranges] == [None, *(each["max"] for each in ranges[:-1])]


def test_many_values_late_in_sorted_rows_are_still_cut():
    frame = pd.DataFrame({"x": [0] * 20_000 + list(range(100)), "y": [0] * 20_099 + [7]})
    tree = sqlkpi.open(frame, kpi="y").tree(["x"]).to_dict()
    assert tree["kpi_kind"] == "mean"
    assert tree["rows"][1]["segment"] == {"x": {"min": None, "max": 1}}


@given(st.lists(st.floats(width=32) | st.floats(), min_size=40, max_size=60, unique=True))
def test_ranges_hold_each_row_once_whatever_the_numbers(numbers):
    frame = pd.DataFrame({"x": numbers, "y": 1})
    tree = sqlkpi.open(frame, kpi="y").tree(["x"])
    json.dumps(tree.to_dict(), allow_nan=False)
    assert sum(row["n"] for row in tree.rows[1:]) == len(frame)
    assert all(len(selected(frame, row["where"])) == row["n"] for row in tree.rows)


def test_repeat_visitors_widen_the_interval_to_that_of_the_visitors():
    visitors = pd.DataFrame({"who": range(400), "y": np.arange(400) % 5 == 0})
    [once] = sqlkpi.open(visitors, kpi="y").tree([]).rows
    [fivefold] = sqlkpi.open(pd.concat([visitors] * 5), kpi="y", unit="who").tree([]).rows
    assert fivefold["n"] == 2000
    assert (fivefold["ci_low"], fivefold["ci_high"]) == pytest.approx(
        (once["ci_low"], once["ci_high"])
    )


def test_a_large_tree_is_drawn_on_one_screen_and_kept_whole(shop):
    tree = sqlkpi.open(shop, kpi="converted").tree(["region", "channel", "landing_page"])
    drawn = str(tree)
    assert len(tree.rows) > 500
    assert len(drawn.splitlines()) < 60
    assert "other landing_page" in drawn
    assert "uncertain" in drawn


def test_without_by_the_three_best_are_taken(shop):
    tree = sqlkpi.open(shop, kpi="converted").tree()
    assert tree.by[0] == "channel"
    assert len(tree.by) == 3
    assert "adjusted gain" in tree.notes[0]


def test_the_records_under_a_node(shop):
    visits = sqlkpi.open(shop, kpi="converted")
    node = visits.tree(["region", "device"]).rows[-1]
    assert node["segment"]["region"] is None
    found = visits.where(node["where"]).rows(limit=None).df()
    assert list(found["visit_id"]) == list(selected(shop, node["where"])["visit_id"])


def test_too_many_nodes_are_refused(shop, monkeypatch):
    monkeypatch.setattr(limits, "TREE_NODES", 100)
    with pytest.raises(sqlkpi.LimitError, match="more than 100 nodes"):
        sqlkpi.open(shop, kpi="converted").tree(["visit_id"])


def test_drilling_down_keeps_the_ranges_unless_it_filters_that_number(shop):
    visits = sqlkpi.open(shop.assign(basket=shop["visit_id"] ** 0.5), kpi="converted")
    whole = visits.tree(["device", "basket"]).rows
    tablet = [row["where"] for row in visits.where("device = 'Tablet'").tree("basket").rows[1:]]
    assert [f"\"device\" = 'Tablet' AND {where}" for where in tablet] == [
        row["where"] for row in whole if row["depth"] == 2 and row["segment"]["device"] == "Tablet"
    ]
    assert len(visits.where("basket < 20").tree("basket").rows) == 11


@pytest.mark.parametrize(
    "by",
    [
        "region,converted = 1 AS b,nullif(visit_id % 3, 0) AS k,revenue",
        "visit_id::HUGEINT * 10000000000000001 AS big_id",
    ],
)
def test_a_tree_fetched_as_arrays_equals_one_fetched_as_rows(shop, monkeypatch, by):
    visits = sqlkpi.open(shop.astype({"region": "category"}), kpi="converted")
    found = []
    for many in (0, math.inf):
        monkeypatch.setattr("sqlkpi.analysis.tree._MANY_CELLS", many)
        found.append(visits.tree(by))
    assert json.dumps(found[0].to_dict()) == json.dumps(found[1].to_dict())
    pd.testing.assert_frame_equal(found[0].df(), found[1].df())
