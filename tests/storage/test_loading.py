import gzip
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sqlkpi

MONDAY, TUESDAY = "k,n\na,1\nb,2\n", "k,n\nc,3\n"


def test_an_existing_table_needs_append_or_replace(shop):
    shop.load("1.csv", MONDAY, append=False)
    assert shop.types() == {"k": "VARCHAR", "n": "BIGINT"}
    with pytest.raises(sqlkpi.UsageError, match=r"--append.*--replace"):
        shop.load("2.csv", TUESDAY, append=False)
    shop.load("2.csv", append=False, replace=True)
    assert shop.sql() == [("c", 3)]
    assert shop.load("1.csv").rows_added == 2


def test_content_is_loaded_once_under_any_name(shop):
    shop.save("in/1.csv", MONDAY)
    shop.save("in/1 copy.csv", MONDAY)
    assert shop.load("in").rows_added == 2
    assert shop.load("in").rows_added == 0
    assert shop.load("other.csv.gz", gzip.compress(MONDAY.encode())).files[0].action == "skipped"
    shop.save("in/2.csv", TUESDAY)
    shop.load("in")
    shop.save("in/3.csv", "")
    assert shop.load("in").rows == 3
    assert shop.sql() == [("a", 1), ("b", 2), ("c", 3)]


def test_the_same_bytes_in_another_partition_are_other_rows(shop):
    shop.load("day=2026-03-02/part.csv", TUESDAY)
    shop.load("day=2026-03-03/part.csv", TUESDAY)
    assert shop.sql("SELECT day FROM visits") == [(date(2026, 3, 2),), (date(2026, 3, 3),)]


def test_a_dropped_table_forgets_its_files(shop):
    shop.load("1.csv", MONDAY)
    shop.sql("DROP TABLE visits")
    assert shop.load("1.csv").rows == 2


def test_a_changed_file_needs_on_change(shop):
    shop.load("1.csv", MONDAY)
    shop.load("2.csv", TUESDAY)
    with pytest.raises(sqlkpi.InputError, match="--on-change"):
        shop.load("1.csv", "k,n\nd,4\n")
    shop.load("1.csv", on_change="add")
    assert shop.sql() == [("a", 1), ("b", 2), ("c", 3), ("d", 4)]
    shop.sql("INSERT INTO visits VALUES ('mine', 0)")
    assert shop.load("1.csv", "k,n,new\ne,0.5,x\n", on_change="replace").rows_removed == 3
    shop.load("2.csv", "k,n\nf,6\n", on_change="replace")
    assert shop.sql() == [("mine", 0, None), ("e", 0.5, "x"), ("f", 6, None)]


def test_replacing_finds_its_rows_across_row_groups(shop):
    def numbers(name, count):
        return "k,n\n" + "".join(f"{name},{n}\n" for n in range(count))

    for name in "abc":
        shop.load(f"{name}.csv", numbers(name, 130_000))
    for name in "bca":
        shop.load(f"{name}.csv", numbers(name.upper(), 10), on_change="replace")
    assert shop.sql("SELECT k, count(*) FROM visits GROUP BY k ORDER BY k") == [
        (name, 10) for name in "ABC"
    ]


def test_a_rotated_file_keeps_its_rows(shop):
    shop.load("in/today.csv", MONDAY)
    shop.save("in/yesterday.csv", MONDAY)
    shop.save("in/today.csv", TUESDAY)
    shop.load("in", on_change="replace")
    assert shop.sql() == [("a", 1), ("b", 2), ("c", 3)]


def test_rows_are_not_removed_from_a_table_that_was_edited(shop):
    shop.load("1.csv", MONDAY)
    shop.load("2.csv", TUESDAY)
    shop.sql("DELETE FROM visits WHERE k = 'a'")
    with pytest.raises(sqlkpi.InputError, match="edited"):
        shop.load("1.csv", "k,n\nd,4\n", on_change="replace")
    assert shop.sql() == [("b", 2), ("c", 3)]


def test_columns_are_added_and_widened(shop):
    shop.load("1.csv", "zip,paid,at,later,n\n01234,0,2026-03-02,,1\n")
    shop.load("2.csv", "new,ZIP,paid,at,later,n\nx,1234,19.99,2026-03-03 10:00,5,NA\n")
    assert shop.sql() == [
        ("01234", 0, datetime(2026, 3, 2), None, 1, None),
        ("1234", 19.99, datetime(2026, 3, 3, 10), 5, None, "x"),
    ]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ("k,n,new\nc,many,1\n", "'n' is BIGINT in the table visits but VARCHAR"),
        ("k,n\nc,2026-03-02\n", "BIGINT.*DATE"),
        ("k,n\nc,0.5\n", "9007199254740993.*exactly"),
        ("k,n\n" + "c,1\n" * 40_000 + "c,oops\n", "line 40002"),
        ("k,n\n" + "c,1\n" * 40_000 + "c,1,2\nc,1\n", "line 40002"),
    ],
    ids=range(5),
)
def test_a_conflict_writes_nothing(later, message, shop):
    shop.load("1.csv", "k,n\na,9007199254740993\n")
    with pytest.raises(sqlkpi.InputError, match=message):
        shop.load("2.csv", later)
    assert shop.sql() == [("a", 9007199254740993)]
    assert shop.sql("SELECT count(*) FROM _sqlkpi_files") == [(1,)]


def test_types_come_from_every_row(shop):
    body = "0,1234,true,\n" * 30_000
    shop.load("1.csv", f"paid,zip,won,day\n{body},,,\n{body}19.99,01234,NA,20260302\n")
    assert shop.sql("FROM visits OFFSET 59999") == [
        (0, "1234", True, None),
        (19.99, "01234", None, date(2026, 3, 2)),
    ]


def test_a_late_value_under_no_name_is_kept(shop):
    shop.load("1.csv", "k,n,\n" + "a,1,\n" * 30_000 + "b,2,note\n")
    assert shop.sql("FROM visits OFFSET 30000") == [("b", 2, "note")]


def test_parquet_files_are_checked_one_by_one(shop):
    def save(name, values):
        pq.write_table(pa.table({"n": values, "geo": [{"city": "Pune"}]}), shop.folder / name)

    save("1.parquet", pa.array([1], pa.int8()))
    save("2.parquet", pa.array([1000], pa.int16()))
    shop.load("*.parquet")
    assert shop.types() == {"n": "BIGINT", "geo.city": "VARCHAR"}
    save("3.parquet", ["7"])
    with pytest.raises(sqlkpi.InputError, match=r"3\.parquet"):
        shop.load("*.parquet")


def test_a_table_of_the_users_keeps_its_types(shop):
    shop.sql("CREATE TABLE visits (id INTEGER PRIMARY KEY, paid DECIMAL(8, 2))")
    shop.load("1.csv", "id,paid\n1,19.99\n")
    with pytest.raises(sqlkpi.InputError, match=r"0\.125"):
        shop.load("2.csv", "id,paid\n2,0.125\n")
    assert shop.sql() == [(1, Decimal("19.99"))]


def test_a_view_is_never_replaced(shop):
    shop.sql("CREATE VIEW visits AS SELECT 1")
    with pytest.raises(sqlkpi.UsageError, match="view"):
        shop.load("1.csv", MONDAY, append=False, replace=True)


def test_bad_input_makes_no_database(shop, cases):
    with pytest.raises(sqlkpi.InputError, match="--date-format"):
        sqlkpi.load(cases / "either_way.csv", shop.db, "visits")
    assert not shop.db.exists()


def test_a_connection_or_a_file_that_this_process_holds(shop):
    with duckdb.connect(shop.db) as connection:
        sqlkpi.load(shop.save("1.csv", MONDAY), connection, "visits")
        shop.load("2.csv", TUESDAY)
        assert connection.execute("SELECT sum(n) FROM visits").fetchall() == [(6,)]
