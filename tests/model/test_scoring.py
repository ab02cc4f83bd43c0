import datetime as dt

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import sqlkpi
from sqlkpi.query import leaves
from tests.model.made import (
    BY,
    assert_equals_sklearn,
    assert_rules_select_their_leaves,
    strangers,
    visits,
)


def trained(columns, outcome, times=100, **options):
    frame = pd.concat([pd.DataFrame({**columns, "y": outcome})] * times, ignore_index=True)
    return sqlkpi.open(frame, "y").train(list(columns), **options), frame


@pytest.mark.parametrize("kpi", ["converted", "spend", "plan"])
@pytest.mark.parametrize(
    "options", [{}, {"no_prune": True, "min_n": 25}, {"cells": 600}, {"bins": 5}]
)
def test_sql_rules_and_sklearn_agree(kpi, options):
    frame = visits()
    model = sqlkpi.open(frame, kpi).train(BY, **options)
    assert len(model.rows) > 4
    both = pd.concat([strangers(), frame[:300]], ignore_index=True)
    assert_equals_sklearn(model, both)
    assert_rules_select_their_leaves(model, both)
    counted = model.predict().df().leaf.value_counts().to_dict()
    assert counted == {rule["leaf"]: rule["n"] for rule in model.rows}


_LABELS = st.none() | st.text("ab'\"\\%|; é", max_size=2)
_NUMBERS = st.none() | st.floats(allow_nan=False) | st.floats(0, 1, width=32)


@settings(max_examples=12)
@given(st.lists(st.tuples(_LABELS, _NUMBERS, st.booleans()), min_size=8, max_size=24))
def test_an_unpruned_tree_gives_each_cell_its_own_rate(rows):
    frame = pd.DataFrame(rows, columns=["label", "x", "y"]).astype({"label": "str", "x": float})
    half = frame[::2]
    model = sqlkpi.open(half, "y").train(["label", "x"], no_prune=True)
    rates = half.groupby(["label", "x"], dropna=False).y.transform("mean")
    assert list(model.predict().df().probability) == pytest.approx(list(rates))
    assert_equals_sklearn(model, frame)
    assert_rules_select_their_leaves(model, frame)


def test_an_unpruned_tree_splits_numbers_as_sklearn_does_on_the_rows():
    frame = visits(800).dropna()
    numbers = frame[["age", "seconds"]]
    model = sqlkpi.open(frame, "converted").train(list(numbers), no_prune=True, depth=2)
    plain = DecisionTreeClassifier(criterion="entropy", max_depth=2).fit(numbers, frame.converted)
    assert list(model.predict().df().probability) == pytest.approx(
        plain.predict_proba(numbers)[:, 1]
    )


def test_a_looked_up_leaf_is_the_walked_one(monkeypatch):
    model = sqlkpi.open(visits(20_000, pages=400), "converted").train(BY, cells=1500)
    many = pd.concat([strangers(), visits(600, 5, pages=400)] * 30, ignore_index=True)
    monkeypatch.setattr(leaves, "_MOST_WALKED", 0)
    assert leaves.is_quicker_looked_up(model.result.model, len(many))
    assert_equals_sklearn(model, many)


@pytest.mark.parametrize("label", [str, int])
def test_hundreds_of_labels(label):
    codes = np.arange(600)
    model, frame = trained({"page_id": list(map(label, codes))}, codes % 2, times=12)
    assert list(model.predict().df().prediction) == list(frame.y)


def test_a_value_between_two_seen_goes_where_sklearn_sends_it():
    model, frame = trained({"x": [0.2, 0.4]}, [0, 1])
    new = pd.DataFrame({"x": [0.25, 0.3, 0.35]})
    expected = DecisionTreeClassifier().fit(frame[["x"]], frame.y).predict(new)
    assert list(model.predict(new).df().prediction) == list(expected)


@pytest.mark.parametrize(
    "values",
    [
        [1e-6, 2e-6, 3e-6, 4e-6],
        [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.3, 1e9 + 0.4],
        np.array([0.5, 0.7, np.nextafter(np.float32(0.7), np.float32(1)), 1], np.float32),
        [-np.inf, 1, np.inf, np.inf],
        [dt.date(2026, 1, day) for day in (1, 2, 3, 4)],
    ],
)
def test_rules_part_close_values_exactly(values):
    model, frame = trained({"x": values}, [0, 0, 1, 1])
    assert list(model.predict().df().prediction) == list(frame.y)
    assert_rules_select_their_leaves(model, frame)


def test_a_value_of_unlabelled_rows_alone_is_unseen():
    known = pd.DataFrame({"channel": ["a", "b"] * 100, "age": range(200), "y": [0.0, 1.0] * 100})
    new = pd.DataFrame({"channel": ["c"], "age": [np.nan], "y": [np.nan]})
    model = sqlkpi.open(pd.concat([known, new]), kpi="y").train(["channel", "age"])
    assert model.predict(new).unseen == {"channel": 1}


def test_unseen_and_missing_labels_are_scored_and_counted():
    model, _ = trained({"channel": ["web", "app"]}, [0, 1])
    as_trained = model.predict().df().set_index("channel").probability["app"].iloc[0]
    assert model.predict(pd.DataFrame({"channel": ["app"]})).rows[0]["probability"] == as_trained
    scored = model.predict(pd.DataFrame({"channel": ["tv", None, "web"]}))
    assert scored.unseen == {"channel": 2}
    assert scored.rows[0]["leaf"] == scored.rows[1]["leaf"]
    assert "average outcome" in scored.notes[0]


@pytest.mark.parametrize("classes", [["b", "e"], ["no", "yes"], [False, True]])
def test_predictions_are_spelt_as_the_data_spells_them(classes):
    model, frame = trained({"x": ["p", "q"]}, classes)
    assert list(model.predict().df().prediction) == list(frame.y)
    assert list(model.to_sklearn().predict(frame)) == list(frame.y)


def test_the_threshold_is_inclusive():
    model, _ = trained({"x": list("ppqq")}, [0, 1, 0, 0], no_prune=True)
    assert model.predict({"x": "p"}).rows[0]["prediction"] == 1
    assert model.predict({"x": "p"}, threshold=0.51).rows[0]["prediction"] == 0


def test_the_sources_own_score_columns_give_way():
    model, _ = trained({"leaf": ["p", "q"], "Probability": [1, 2]}, [0, 1])
    names = ["leaf_", "Probability_", "y", "probability", "prediction", "leaf"]
    assert list(model.predict().df()) == names


def test_expressions_and_filters():
    frame = visits()
    members = sqlkpi.open(frame, "converted = 1", where="member")
    model = members.train(["upper(channel) AS loud", "age // 10 AS decade"])
    assert model.predict().n == frame.member.sum()
    assert_equals_sklearn(model, strangers())
    assert_rules_select_their_leaves(model, strangers())


def test_the_sql_runs_by_itself(tmp_path):
    visits().to_parquet(path := tmp_path / "visits.parquet")
    model = sqlkpi.open(path, "converted").train(BY)
    assert list(duckdb.sql(model.sql).df().probability) == list(model.predict().df().probability)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [("7,1\n12,1\n", [0, 1]), ("1.50,1\n7,1\n", [1, 0]), ("TRUE,1\nTRUE,1\n", [1, 1])],
)
def test_labels_that_a_new_file_types_otherwise(tmp_path, lines, expected):
    model, _ = trained({"kind": ["7", "12", "1.50", "TRUE", "x", "z"]}, [0, 1, 1, 1, 0, 0])
    (path := tmp_path / "new.csv").write_text(f"kind,other\n{lines}")
    scored = model.predict(path)
    assert (list(scored.df().prediction), scored.unseen) == (expected, {})


def test_a_blank_column_is_missing_and_a_wrong_one_is_refused(tmp_path):
    model, _ = trained({"age": [20, 60, None]}, [0, 0, 1])
    (path := tmp_path / "new.csv").write_text("age,other\n,a\n,b\n")
    assert list(model.predict(path).df().prediction) == [1, 1]
    with pytest.raises(sqlkpi.InputError, match="old"):
        model.predict(pd.DataFrame({"age": ["20", "old"]}))
    with pytest.raises(sqlkpi.InputError, match="needs the column 'age'"):
        model.predict(pd.DataFrame({"ages": [20]}))


def test_one_visitor():
    model, _ = trained({"age": [20, 60, 20, 60], "device": list("ppqq")}, [0, 0, 0, 1])
    found = model.predict({"AGE": "59.5", "device": "q", "visit": np.int64(7)})
    assert (found.rows[0]["prediction"], found.rows[0]["visit"]) == (1, 7)
    assert found.rule["where"] in [rule["where"] for rule in model.rows]
    assert "missing: age" in model.predict({"device": "q"}).notes[0]
    with pytest.raises(sqlkpi.UsageError, match="Did you mean 'device'"):
        model.predict({"devise": "q", "age": 20})
    with pytest.raises(sqlkpi.InputError, match="'old' is not one"):
        model.predict({"device": "q", "age": "old"})
