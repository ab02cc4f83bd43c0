"""Parquet, JSON, workbooks, folders, globs and frames."""

import gzip
import json
import os
import subprocess
import sys
from datetime import date

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sqlkpi

NESTED = [
    {"device": {"browser": "Edge", "size": {"w": 3}}, "won": 1},
    {"device": None, "won": 0},
]
FLAT = [
    {"device.browser": "Edge", "device.size.w": 3, "won": 1},
    {"device.browser": None, "device.size.w": None, "won": 0},
]


def parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def query_of(source):
    files = sqlkpi.open(source).scope.source
    with files.reading():
        return files.relation(files.names()).query.sql("duckdb")


def test_nested_fields_are_columns(tmp_path, save, read):
    lines = "\n".join(map(json.dumps, NESTED))
    assert read(parquet(tmp_path / "a.parquet", NESTED)) == FLAT
    assert read(parquet(tmp_path / "part-0000", NESTED)) == FLAT
    assert read(save(lines, "a.jsonl")) == FLAT
    assert read(save(gzip.compress(lines.encode()), "a.ndjson.gz")) == FLAT
    assert read(save(json.dumps(NESTED, indent=1), "a.json")) == FLAT
    assert read(save(lines.encode("utf-16"), "b.jsonl"), encoding="utf-16") == FLAT


def test_json_types_and_keys_come_from_every_line(save, read):
    rows = read(save('{"r": 0}\n' * 30_000 + '{"r": 19.99, "zip": "01234", "R": 1}', "a.jsonl"))
    assert rows[-1] == {"r": 19.99, "zip": "01234", "R_": 1}


def test_broken_files_are_input_errors(save, read):
    with pytest.raises(sqlkpi.InputError, match=r"a\.jsonl.*line"):
        read(save('{"a": 1}\n{"a":\n{"a": 3}\n', "a.jsonl"))
    for name in ("a.parquet", "a.xlsx", "a.csv.gz", "a.zip"):
        with pytest.raises(sqlkpi.InputError, match=name):
            read(save("a,b\n1,2\n", name))


def test_a_workbook(tmp_path, read):
    table = [
        ["Report"],
        [],
        [None, "zip", "day", "rate"],
        [None, "01234", date(2026, 1, 31), 1e-12],
        [None, 1234, date(2026, 2, 1), 1.234],
    ]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"], ["first"]], Data=table)
    assert read(path) == [
        {"zip": "01234", "day": date(2026, 1, 31), "rate": 1e-12},
        {"zip": "1234", "day": date(2026, 2, 1), "rate": 1.234},
    ]
    with pytest.raises(sqlkpi.UsageError, match="sqlkpi load"):
        sqlkpi.open(path, "rate").tree(by="zip").to_sql()


def test_a_workbook_of_two_tables_needs_a_sheet(tmp_path, read):
    path = workbook(tmp_path / "a.xlsx", May=[["a", "b"], [1, 2]], June=[["a", "b"], [3, 4]])
    with pytest.raises(sqlkpi.InputError, match=r"May, June.*--sheet"):
        read(path)
    assert read(path, sheet="june") == read(path, sheet=2) == [{"a": 3, "b": 4}]


def test_columns_of_many_files_are_matched_by_name(tmp_path, save, read):
    save("zip,won\n1234,1\n", "in/1.csv")
    save("Won;new;zip\n0;x;01234\n", "in/2.csv")
    save('{"won": 1}', "in/3.jsonl")
    save("", "in/4.csv")
    save("not data", "in/README.txt")
    assert read(tmp_path / "in") == [
        {"zip": "1234", "won": 1, "new": None},
        {"zip": "01234", "won": 0, "new": "x"},
        {"zip": None, "won": 1, "new": None},
    ]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_hive_folders_add_columns_but_overwrite_none(kind, tmp_path, save, read):
    for folder in (
        "day=2026-03-02/city=S%C3%A3o",
        "day=2026-03-03/city=__HIVE_DEFAULT_PARTITION__",
    ):
        name = f"in/country=XX/{folder}/part.{kind}"
        if kind == "csv":
            save("country,won\nNO,1\n", name)
        else:
            parquet(tmp_path / name, [{"country": "NO", "won": 1}])
    save("junk", f"in/_temporary/part.{kind}")
    assert read(tmp_path / "in") == [
        {"country": "NO", "won": 1, "day": date(2026, 3, 2), "city": "São"},
        {"country": "NO", "won": 1, "day": date(2026, 3, 3), "city": None},
    ]


def test_brackets_in_a_name_are_no_glob(tmp_path, save, read):
    save("a,b\nx,1\n", "q[1]/x1.csv")
    assert read(save("a,b\ny,2\n", "q[1]/x[1].csv")) == [{"a": "y", "b": 2}]
    assert len(read(tmp_path / "q[1]" / "*.csv")) == 2


def test_a_missing_file_gets_the_nearest_name(tmp_path, save):
    save("a\n", "visits.csv")
    with pytest.raises(sqlkpi.InputError, match=r"Did you mean 'visits\.csv'"):
        sqlkpi.open(tmp_path / "vists.csv")


def test_each_question_sees_new_changed_and_deleted_files(tmp_path, save):
    first = save("a,n\nx,1\n", "1.csv")
    opened = sqlkpi.open(tmp_path / "*.csv", "sum(n)")

    def total():
        return opened.tree(by="a").rows[0]["kpi"]

    assert total() == 1
    save("a,n\nx,0.5\n", "2.csv")
    assert total() == 1.5
    save("a,n\nx,7\n", "1.csv")
    assert total() == 7.5
    first.unlink()
    assert total() == 0.5


@pytest.mark.parametrize("second_separator", [",", ";"])
def test_rows_come_in_the_files_order(tmp_path, save, read, second_separator):
    marks = ["NA", "null", "-", "?", "n/a", "none"]
    for at in range(40):
        text = f"a,n,y\n{'pq'[at % 2]},{at},{marks[at] if at < 6 else at % 2}\n"
        save(text if at < 20 else text.replace(",", second_separator), f"in/{at:02}.csv")
    assert [row["n"] for row in read(tmp_path / "in", threads=4)] == list(range(40))
    model = sqlkpi.open(tmp_path / "in", "y").train("a")
    assert list(model.predict(tmp_path / "in").df().n) == list(range(40))
    # Only a join lets DuckDB reorder rows, and whether it does is a matter of timing.
    [(_, plan)] = duckdb.connect().execute(f"EXPLAIN {query_of(tmp_path / 'in')}").fetchall()
    assert "join" not in plan.lower()


def test_a_lasting_query_follows_new_files_and_fails_on_a_misfit(tmp_path, save):
    save("a,n\nx,1\n", "in/1.csv")
    save("n,a\n", "in/15.csv")
    query = query_of(tmp_path / "in")
    save("n,a\r\n2,y\r\n", "in/2.csv")
    assert duckdb.connect().execute(query).fetchall() == [("x", 1), ("y", 2)]
    for later in ("a,n\nz,19.99\n", "a,n\nz,007\n", "a;n\nz;3\n", "a,n\nz,3\nTotal,3\n"):
        save(later, "in/3.csv")
        with pytest.raises(duckdb.Error):
            duckdb.connect().execute(query).fetchall()


def test_files_that_no_glob_reads_safely_are_said_to_be_fixed(tmp_path, save):
    save("a,n\nx,1\n", "1.csv")
    save("a;n\ny;2\n", "2.csv")
    files = sqlkpi.open(tmp_path).scope.source
    with files.reading():
        assert not files.relation(["a"]).follows_new_files


def test_queries_run_in_an_old_client(cases, tmp_path, save):
    python = os.environ.get("SQLKPI_OLD_DUCKDB_PYTHON")
    if not python:
        pytest.skip("SQLKPI_OLD_DUCKDB_PYTHON is not set")
    parquet(tmp_path / "hive/day=2026-03-02/a.parquet", NESTED)
    sources = [
        *(cases / f"{name}.csv" for name in ("european", "export", "totals", "names")),
        save("\n".join(map(json.dumps, NESTED)), "a.jsonl"),
        save(",r,at\n0,5%,2026-01-01 10:00:00 +0100\n,,\n1,NA,\n", "k=v/a.csv"),
        tmp_path / "hive",
    ]
    queries = [f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({query_of(each)})" for each in sources]
    script = (
        "import duckdb, json, sys; duckdb.sql(\"SET TimeZone = 'UTC'\");"
        "print([duckdb.sql(query).fetchall() for query in json.load(sys.stdin)])"
    )
    old, new = (
        subprocess.check_output([each, "-c", script], input=json.dumps(queries), text=True)
        for each in (python, sys.executable)
    )
    assert old == new
    assert "1234.5" in old


def test_a_database_is_known_under_any_name_and_stays_locked(tmp_path, read):
    path = tmp_path / "shop.warehouse"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS a")
        assert read(path) == [{"a": 1}]
        script = "import duckdb, sys; duckdb.connect(sys.argv[1])"
        other = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
        assert "lock" in other.stderr
    assert read(path) == [{"a": 1}]


def test_awkward_frames(read):
    frame = pd.DataFrame(
        {
            0: [1, "x"],
            "range": pd.cut([1, 4], [0, 2, 4]),
            "flag": [True, None],
            "Flag": pd.Categorical([3, None]),
        },
        index=pd.Index(["u", "v"], name="visitor"),
    )
    before = frame.copy()
    assert read(frame) == [
        {"visitor": "u", "0": "1", "range": "(0, 2]", "flag": True, "Flag_": 3},
        {"visitor": "v", "0": "x", "range": "(2, 4]", "flag": None, "Flag_": None},
    ]
    pd.testing.assert_frame_equal(frame, before)


def test_a_late_fraction_among_objects_is_not_rounded():
    frame = pd.DataFrame({"n": pd.Series([1] * 5001 + [2.5] + [1] * 5000, dtype=object), "k": "a"})
    assert sqlkpi.open(frame, "sum(n)").tree(by="k").rows[0]["kpi"] == 10_003.5


def test_a_stream_of_batches_answers_twice():
    opened = sqlkpi.open(pa.table({"k": ["a", "b"], "n": [1, 2]}).to_reader(), "sum(n)")
    assert [opened.tree(by="k").rows[0]["kpi"] for _ in range(2)] == [3, 3]


def test_a_sheet_with_decimal_commas_does_not_guess_at_points(tmp_path, read):
    rows = [["visits", "revenue"], ["1.200", "3,5"], ["1.931", "10,25"]]
    path = workbook(tmp_path / "a.xlsx", Data=rows)
    with pytest.raises(sqlkpi.InputError, match=r"'1\.200' reads both .* --decimal"):
        read(path)
    assert read(path, decimal=",")[0] == {"visits": 1200, "revenue": 3.5}
