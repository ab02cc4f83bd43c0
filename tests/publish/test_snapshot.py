import subprocess
import sys

import pandas as pd
import pytest

import sqlkpi
from sqlkpi.store import snapshot as snapshot_file
from tests.publish.shop import (
    BY,
    ESTIMATE,
    GAINS,
    assert_same,
    objects,
    query,
    sqlkpi_command,
    store,
    visits,
)

ANALYST = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
for line in sys.stdin:
    print(connection.execute(line).fetchall(), flush=True)
"""
TABLES = {
    f"kpi_{each}" for each in ("tree", "gain", "trend", "segments", "causes", "rules", "metrics")
}


@pytest.fixture
def snapshot(tmp_path):
    return tmp_path / "results.duckdb"


def everything_in(path):
    names = query(path, "SELECT table_name FROM information_schema.tables")
    rows = [query(path, f'FROM "{row["table_name"]}"') for row in names]
    return f"{rows} {path.read_bytes()}"


@pytest.fixture(scope="module")
def whole_snapshot(published, tmp_path_factory):
    path, before = tmp_path_factory.mktemp("snapshot") / "results.duckdb", published.read_bytes()
    asked = ("--kpi", "converted", "--by", ",".join(BY), "--time", "day")
    sqlkpi_command("publish", published, *asked, "--snapshot", path)
    assert published.read_bytes() == before
    return path


def test_it_holds_the_live_numbers_and_no_rows(published, whole_snapshot, client):
    snapshot = whole_snapshot
    assert objects(snapshot) == TABLES
    made = " UNION ALL ".join(f"SELECT count(made_at) AS n FROM {name}" for name in TABLES)
    assert all(row["n"] for row in client(snapshot, made))

    live = query(published, "FROM kpi_tree WHERE n >= 10")
    named = client(snapshot, "FROM kpi_tree WHERE NOT is_other")
    assert_same(named, live, live[0], in_order=False)
    assert_same(client(snapshot, "FROM kpi_gain"), query(published, "FROM kpi_gain"), GAINS)
    for name in ("kpi_trend", "kpi_segments", "kpi_causes", "kpi_rules", "kpi_metrics"):
        stored = query(published, f"FROM {name}")
        assert_same(query(snapshot, f"FROM {name}"), stored, stored[0].keys() - {"made_at"})


@pytest.mark.parametrize("kpi", ["converted", "revenue", "median(seconds)"])
def test_an_other_node_is_exact(loaded, frame, snapshot, publish, kpi):
    publish(loaded, kpi, ["region", "device"], snapshot=snapshot, min_n=300)
    [other] = query(snapshot, "FROM kpi_tree WHERE is_other AND depth = 1")
    assert (other["region"], other["path"]) == ("(other)", "region = (other)")
    small = frame[frame.region.isna() | (frame.region == "Goa")]
    expected = small.seconds.median() if "median" in kpi else small[kpi].mean()
    assert (other["n"], other["kpi"]) == (len(small), pytest.approx(expected))
    children = (
        "SELECT parent_id AS node_id, sum(n) AS below FROM kpi_tree WHERE depth > 0 GROUP BY 1"
    )
    sums = query(snapshot, f"SELECT n, below FROM ({children}) LEFT JOIN kpi_tree USING (node_id)")
    assert len(sums) == 4
    assert all(row["n"] == row["below"] for row in sums)


def test_no_table_names_a_rare_value_or_a_visitor(tmp_path, snapshot):
    frame = visits()
    rare = (frame.visit_id % 10 == 0).to_numpy()
    frame["page"] = frame.device.where(~rare, "secret-" + (frame.visit_id // 70).astype(str))
    frame["user_id"] = "secret-user-" + (frame.visit_id % 200).astype(str)
    frame.loc[rare, "converted"] = 1
    frame.loc[frame.user_id == "secret-user-7", ["region", "converted"]] = "secret-town", 1
    frame.loc[0, "day"] = pd.Timestamp("1999-01-04").date()
    db, by = store(tmp_path / "shop.duckdb", frame), ["region", "page", "user_id"]
    with sqlkpi.open(db, "converted", time="day") as opened:
        opened.train(by)
        opened.publish(by, snapshot=snapshot, min_n=0)
        for name in ("tree", "rules", "segments"):
            assert "secret" in str(query(snapshot, f"FROM kpi_{name}")), name
        opened.publish(by, snapshot=snapshot)
    assert "secret" not in everything_in(snapshot)
    assert query(snapshot, "FROM kpi_trend WHERE year(period) < 2026") == []
    assert query(snapshot, "FROM kpi_rules")
    assert query(snapshot, "FROM kpi_tree WHERE page = 'Mobile'")


def test_typed_values_keep_their_type_and_id(tmp_path, snapshot, publish):
    db = tmp_path / "typed.duckdb"
    query(
        db,
        """CREATE TABLE visits AS SELECT i % 2 = 0 AS a, (i % 2 / 10)::FLOAT AS b, i AS c,
        (i % 2)::DECIMAL(5, 2) AS d, TIMESTAMPTZ '2026-01-01 10:00:00+02' AS e, '✓ "it''s" \\' AS f,
        (i % 3 = 0)::INT AS y FROM range(200) AS t(i)""",
    )
    publish(db, "y", [*"abcdef"], opening={"table": "visits"}, db=db, snapshot=snapshot, bins=2)
    live = query(db, "FROM kpi_tree")
    columns = [*"abcdef", "path", "node_id", "parent_id", *ESTIMATE]
    assert_same(query(snapshot, "FROM kpi_tree"), live, columns, in_order=False)
    assert query(snapshot, "DESCRIBE kpi_tree")[: len(live[0])] == query(db, "DESCRIBE kpi_tree")


@pytest.mark.parametrize("mode", ["read", "write"])
def test_it_is_refreshed_while_another_process_has_it_open(db, snapshot, publish, mode):
    publish(db, snapshot=snapshot)
    command = [sys.executable, "-c", ANALYST, snapshot, mode]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as analyst:

        def ask(sql):
            print(sql, file=analyst.stdin, flush=True)
            return analyst.stdout.readline().strip()

        assert ask("SELECT max(n) FROM kpi_tree") == "[(6000,)]"
        if mode == "write":
            ask("CREATE TABLE mine AS SELECT 7 AS x")
            assert snapshot.with_suffix(".duckdb.wal").exists()
        query(db, "DELETE FROM visits WHERE visit_id >= 1000")
        publish(db, snapshot=snapshot)
        assert query(snapshot, "SELECT max(n) AS n FROM kpi_tree") == [{"n": 1000}]
        assert ask("SELECT max(n) FROM kpi_tree") == "[(6000,)]"
    assert query(snapshot, "SELECT max(n) AS n FROM kpi_tree") == [{"n": 1000}]
    if mode == "write":
        assert query(snapshot, "FROM mine") == [{"x": 7}]


def test_names_share_a_file(loaded, snapshot, publish):
    publish(loaded, snapshot=snapshot)
    publish(loaded, "revenue", snapshot=snapshot, name="sales")
    with pytest.raises(sqlkpi.UsageError, match=r"results\.duckdb holds the KPI converted"):
        publish(loaded, "revenue", snapshot=snapshot)
    publish(loaded, snapshot=snapshot)
    assert objects(snapshot) == {"kpi_tree", "kpi_gain", "sales_tree", "sales_gain"}
    assert not query(
        snapshot, "FROM duckdb_columns() WHERE table_name LIKE 'sales%' AND comment IS NULL"
    )


def test_no_other_file_is_overwritten(db, loaded, frame, tmp_path, publish):
    rows, link = tmp_path / "rows.csv", tmp_path / "link.duckdb"
    frame.to_csv(rows, index=False)
    link.symlink_to(db)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source, target in ((db, db), (db, link), (loaded, db), (rows, rows), (db, tmp_path)):
        with pytest.raises(sqlkpi.UsageError):
            publish(source, snapshot=target)
    with pytest.raises(sqlkpi.UsageError):
        publish(rows, db=tmp_path / "new.duckdb", snapshot=tmp_path / "new.duckdb")
    with pytest.raises(sqlkpi.UsageError):
        publish(db, db=db, snapshot=rows)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_refresh_leaves_the_earlier_file(loaded, snapshot, publish, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    publish(loaded, snapshot=snapshot)
    before = snapshot.read_bytes()
    monkeypatch.setattr(snapshot_file, "publish_parts", interrupt)
    with pytest.raises(KeyboardInterrupt):
        publish(loaded, snapshot=snapshot)
    assert snapshot.read_bytes() == before
    assert list(snapshot.parent.iterdir()) == [snapshot]
