"""Later questions read kept cells. They must answer as a fresh scan would."""

import os
import sys

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sqlkpi
from sqlkpi.jobs.samples import shop_visits


def root(visits):
    [row] = visits.tree(["page"], depth=0).rows
    return row["n"], row["kpi"]


@pytest.mark.parametrize("kpi", ["converted", "revenue", "sum(revenue)", "revenue > 40"])
def test_later_questions_equal_fresh_ones_without_a_scan(tmp_path, statements, kpi):
    path = tmp_path / "shop.parquet"
    shop_visits(8_000).to_parquet(path)
    questions = [
        lambda v: v.tree(["channel", "region"]),
        lambda v: v.where("device = 'Mobile'").tree(["region"]),
        lambda v: v.where("device = 'mobile'").tree(["region"]),
        lambda v: v.where("region IS NULL OR device = 'Tablet'").tree(["lower(channel) AS c"]),
    ]
    fresh = [question(sqlkpi.open(path, kpi=kpi)).df() for question in questions]
    visits = sqlkpi.open(path, kpi=kpi)
    visits.tree(["region", "device", "channel"])
    statements.clear()
    for question, expected in zip(questions, fresh, strict=True):
        pd.testing.assert_frame_equal(question(visits).df(), expected)
    assert statements
    assert not [sql for sql in statements if path.name in sql and "LIMIT 4096" not in sql]


def test_a_filtered_question_does_not_answer_a_wider_one(tmp_path):
    (tmp_path / "v.csv").write_text("page,y\na,1\na,0\nb,0\nb,0\n")
    visits = sqlkpi.open(tmp_path / "v.csv", kpi="y")
    assert root(visits.where("page = 'a'")) == (2, 0.5)
    assert root(visits) == (4, 0.25)


def test_a_file_that_changes_keeping_its_size_and_date(tmp_path):
    path = tmp_path / "v.csv"
    path.write_text("page,y\na,1\nb,0\n")
    visits, before = sqlkpi.open(path, kpi="y"), path.stat()
    assert root(visits) == (2, 0.5)
    path.write_text("page,y\na,0\nb,0\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert root(visits) == (2, 0)


def test_a_file_that_joins_a_glob(tmp_path):
    pd.DataFrame({"page": "a", "y": [1, 0]}).to_parquet(tmp_path / "1.parquet")
    visits = sqlkpi.open(str(tmp_path / "*.parquet"), kpi="y")
    assert root(visits) == (2, 0.5)
    pd.DataFrame({"page": "a", "y": [0, 0]}).to_parquet(tmp_path / "2.parquet")
    assert root(visits) == (4, 0.25)


@pytest.mark.parametrize("how", ["closed", "left open", "given"])
def test_a_table_that_is_written_to(tmp_path, how):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as writer:
        writer.execute("CREATE TABLE nodes AS FROM (VALUES ('a', 1), ('b', 0)) v(page, y)")
    writer = duckdb.connect(path) if how == "given" else None
    visits = sqlkpi.open(writer or path, kpi="y")
    assert root(visits) == (2, 0.5)
    writer = writer or duckdb.connect(path)
    writer.execute("UPDATE nodes SET y = 0")
    if how == "closed":
        writer.close()
    assert root(visits) == (2, 0)
    if how != "closed":
        assert writer.sql("SELECT table_name FROM duckdb_tables()").fetchall() == [("nodes",)]
        writer.close()


def pages(visits):
    return [(row["segment"], row["n"], row["kpi"]) for row in visits.tree(["page"]).rows]


WRITES = {
    "outcome": "frame.loc[0, 'y'] = 0",
    "outcome's array": "frame['y'].array[0] = 0",
    "gap": "frame.loc[1, 'page'] = None",
    "label": "frame.loc[0, 'page'] = 'b'",
    "label's array": "frame['page'].array[0] = 'b'",
    "column": "frame['page'] = pd.Categorical(['x', 'z', 'z'])",
    "names": "frame.columns = ['other', 'y', 'page']",
    "row": "frame.loc[3] = frame.loc[1]",
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize(
    ("text", "number"),
    [("str", "int64"), ("category", "Int8"), ("object", "float64"), ("string", "int8[pyarrow]")],
)
def test_a_frame_that_is_written_to(write, text, number):
    frame = pd.DataFrame({"page": ["a", "b", "b"], "y": [1, 0, 1], "other": ["c", "c", "d"]})
    frame = frame.astype({"page": text, "y": number})
    visits = sqlkpi.open(frame, kpi="y")
    before = pages(visits)
    assert pages(visits) == before
    exec(WRITES[write])
    assert pages(visits) == pages(sqlkpi.open(frame.copy(), kpi="y")) != before


def test_an_arrow_table_over_an_array_that_is_written_to():
    outcomes = np.array([1, 0])
    visits = sqlkpi.open(pa.table({"page": ["a", "b"], "y": outcomes}), kpi="y")
    assert root(visits) == (2, 0.5)
    outcomes[0] = 0
    assert root(visits) == (2, 0)


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table])
def test_an_unchanged_frame_is_scanned_once(form, statements):
    visits = sqlkpi.open(form({"page": ["a", "b"], "site": ["c", "c"], "y": [1, 0]}), kpi="y")
    visits.tree(["site", "page"])
    statements.clear()
    assert pages(visits) == [({}, 2, 0.5), ({"page": "a"}, 1, 1), ({"page": "b"}, 1, 0)]
    assert statements
    assert not [sql for sql in statements if "frame_" in sql]


def test_a_column_whose_earlier_array_is_written_to():
    frame = pd.DataFrame({"page": ["a", "b"], "y": [1, 0]})
    visits = sqlkpi.open(frame, kpi="y")
    assert root(visits.where("page = 'a'")) == (1, 1)
    other = frame.copy(deep=False)
    frame["y"] = frame["y"].copy()
    other.loc[0, "y"] = 0
    assert root(visits) == (2, 0.5)


def test_batches_of_one_array_are_hashed_once_between_them(monkeypatch):
    outcomes, hashed = np.zeros(1000, "int64"), []
    batches = pa.table({"page": ["a"] * 1000, "y": outcomes}).to_batches(10)
    visits = sqlkpi.open(pa.Table.from_batches(batches), kpi="y")
    monkeypatch.setattr(
        "sqlkpi.sources.frame_marks.xxh3_128_intdigest",
        lambda part: hashed.append(len(part)) or bytes(part),
    )
    assert root(visits) == (1000, 0)
    assert sum(hashed) == outcomes.nbytes
    outcomes[-1] = 1
    assert root(visits) == (1000, 0.001)


def test_a_polars_frame_that_pyarrow_cannot_hand_over(monkeypatch):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"page": ["a", "b"], "y": [1, 0]})
    with pytest.raises(sqlkpi.Error, match="Cannot read the polars frame"):
        root(sqlkpi.open(frame.with_columns(id=polars.lit(1, polars.Int128)), kpi="y"))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(sqlkpi.Error, match="pip install pyarrow"):
        root(sqlkpi.open(frame, kpi="y"))
