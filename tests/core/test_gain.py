import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mutual_info_score

import sqlkpi
from sqlkpi.jobs.samples import shop_visits
from sqlkpi.stats.independence import class_p_value, mean_p_value

labelled_tables = st.sampled_from([["0", "1"], ["won", "lost", "open"]]).flatmap(
    lambda classes: st.lists(
        st.tuples(
            st.sampled_from(["a", "b", "c", None]), st.integers(0, 5), st.sampled_from(classes)
        ),
        min_size=1,
        max_size=50,
    ).map(lambda rows: pd.DataFrame(rows, columns=["x", "k", "y"]).astype({"x": "string"}))
)


def by_dimension(answer):
    return {row["dimension"]: row for row in answer.rows}


@given(labelled_tables)
def test_gain_agrees_with_scikit_learn(frame):
    gain = sqlkpi.open(frame, kpi="y").gain(by=["x", "k"])
    assert gain.entropy == pytest.approx(stats.entropy(frame["y"].value_counts(), base=2), abs=1e-9)
    for name, row in by_dimension(gain).items():
        values = frame[name].astype("string").fillna("missing")
        expected = mutual_info_score(values, frame["y"]) / np.log(2)
        split = stats.entropy(values.value_counts(), base=2)
        assert row["n_values"] == values.nunique()
        assert row["gain"] == pytest.approx(expected, abs=1e-9)
        assert row["gain_ratio"] == pytest.approx(expected / split if split else 0, abs=1e-9)
        assert 0 <= row["p_value"] <= 1


def test_adjusted_gain_is_the_gain_on_each_row_left_out():
    frame = shop_visits(600)
    y, p = frame["converted"], frame["converted"].mean()
    prior, bits = 2 / p, 0.0
    for row in frame.index:
        others = y[(frame["device"] == frame["device"][row]) & (frame.index != row)]
        share = p if y[row] else 1 - p
        bits += np.log2(((others == y[row]).sum() + prior * share) / (len(others) + prior) / share)
    found = by_dimension(sqlkpi.open(frame, kpi="converted").gain(["device", "visit_id"]))
    assert found["device"]["adjusted_gain"] == pytest.approx(bits / len(frame))
    assert found["visit_id"]["adjusted_gain"] == pytest.approx(0, abs=1e-12)


def test_a_numeric_kpi_uses_variance_reduction():
    frame = shop_visits(30_000)
    gain = sqlkpi.open(frame, kpi="revenue").gain(["channel", "device"])
    assert gain.variance == pytest.approx(frame["revenue"].var(ddof=0))
    for name, row in by_dimension(gain).items():
        means = frame.groupby(name, dropna=False)["revenue"].transform("mean")
        assert row["gain"] == pytest.approx(means.var(ddof=0), rel=1e-9)
        assert row["significant"]


def test_unusable_columns_are_skipped_with_the_reason(tmp_path):
    shop_visits(30_000).assign(shop="one").to_parquet(tmp_path / "shop.parquet")
    gain = sqlkpi.open(tmp_path / "shop.parquet", kpi="converted").gain()
    reasons = {each["column"]: each["reason"] for each in gain.skipped}
    assert reasons["visit_id"].startswith("id")
    assert reasons["shop"] == "constant"
    assert reasons["revenue"] == "gives the outcome away"
    assert reasons["converted"] == "part of the KPI"
    assert gain.rows[0]["dimension"] == "channel"
    printed = duckdb.sql(gain.sql).df()
    pd.testing.assert_frame_equal(printed, gain.df()[printed.columns], check_dtype=False)


def test_a_repeating_visitor_id_becomes_the_unit():
    random = np.random.default_rng(4)
    visitors = pd.DataFrame({"x": random.integers(0, 20, 500), "y": random.random(500) < 0.3})
    visits = pd.concat([visitors.assign(visitor_id=range(500))] * 6)
    assert sqlkpi.open(visits, kpi="y").gain(["x"]).rows[0]["significant"]
    chosen = sqlkpi.open(visits, kpi="y").gain()
    once = sqlkpi.open(visitors, kpi="y").gain()
    assert "visitor_id repeats" in chosen.notes[0]
    assert chosen.rows[0] == pytest.approx(once.rows[0])


def test_more_dimensions_than_one_batch():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 3, (500, 70))).add_prefix("c")
    gain = sqlkpi.open(frame.assign(y=frame["c69"] + random.random(500) > 1.5), kpi="y").gain()
    assert len(gain.rows) == 70
    assert [row["dimension"] for row in gain.rows if row["significant"]] == ["c69"]


@pytest.mark.parametrize(
    ("values", "skew", "rate"), [(3, 0, 0.5), (200, 0, 0.02), (2000, 1, 0.02), (30, 2, 0.002)]
)
def test_p_values_hold_on_sparse_noise(values, skew, rate):
    random = np.random.default_rng(values)
    shares = 1 / np.arange(1, values + 1) ** skew
    fired = np.zeros(2)
    for _ in range(100):
        x = np.unique(random.choice(values, 5000, p=shares / shares.sum()), return_inverse=True)[1]
        y = random.random(5000) < rate
        n, k = np.bincount(x).astype(float), np.bincount(x, y)
        revenue = y * random.lognormal(3, 1, 5000)
        residual, ones = revenue - revenue.mean(), np.ones(len(n))
        fired += [
            class_p_value(np.column_stack([n - k, k]), ones, ones) < 0.05,
            mean_p_value(n, np.bincount(x, residual), np.bincount(x, residual**2), ones, ones)
            < 0.05,
        ]
    assert fired.max() <= 10


def test_a_real_effect_spread_over_sparse_values_is_found():
    random = np.random.default_rng(1)
    x = random.integers(0, 300, 15_000)
    frame = pd.DataFrame({"page_id": x, "y": random.random(15_000) < np.where(x < 60, 0.06, 0.01)})
    assert sqlkpi.open(frame, kpi="y").gain(["page_id"]).rows[0]["p_value"] < 0.001


def test_a_column_that_is_each_rows_own_ratio_is_skipped():
    random = np.random.default_rng(0)
    sessions = random.integers(0, 40, 6000)
    engaged = pd.Series(random.binomial(sessions, random.uniform(0.2, 0.8, 6000)))
    rate = engaged / sessions
    own = {"exact": rate, "rounded": rate.round(1), "percent": (100 * rate).round()}
    strong = {
        "near": rate + random.normal(0, 0.03, 6000),
        "is_high": (rate > 0.5) * 1,
        "at_first": rate.where(rate.index < 5000, 0.5),
    }
    frame = pd.DataFrame({"sessions": sessions, "engaged": engaged, **own, **strong})
    gain = sqlkpi.open(frame, "sum(engaged) / sum(sessions)").gain().result
    assert {each.dimension for each in gain.gains} == strong.keys()
    assert {e.column for e in gain.skipped if e.reason == "gives the outcome away"} == own.keys()
