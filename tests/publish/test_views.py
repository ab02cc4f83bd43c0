import datetime as dt
import json

import duckdb
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

import sqlkpi
from tests.publish.shop import (
    BY,
    ESTIMATE,
    GAINS,
    assert_same,
    objects,
    query,
    sqlkpi_command,
    store,
    table_of,
)

LN_2 = 0.6931471805599453


def test_the_views_agree_with_pandas_and_scikit_learn(published, frame):
    frame = frame.fillna({"region": "?"})
    leaves = frame.groupby(BY).converted.agg(n="size", kpi="mean").reset_index().to_dict("records")
    found = query(published, "SELECT * REPLACE (coalesce(region, '?') AS region) FROM kpi_tree")
    assert_same([r for r in found if r["depth"] == 3], leaves, [*BY, "n", "kpi"], in_order=False)

    gains = {row["dimension"]: row["gain"] for row in query(published, "FROM kpi_gain")}
    assert gains == pytest.approx(
        {d: mutual_info_score(frame[d], frame.converted) / LN_2 for d in BY}
    )

    monday = frame.day.map(lambda day: day - dt.timedelta(day.weekday())).rename("period")
    weeks = frame.groupby(monday).converted.agg(n="size", kpi="mean").reset_index()
    assert_same(
        query(published, "FROM kpi_trend"), weeks.to_dict("records"), ["period", "n", "kpi"]
    )


@pytest.fixture(scope="module")
def printed(published):
    asked = (published, "--kpi", "converted", "--by", ",".join(BY), "--format", "json")
    return [json.loads(sqlkpi_command(verb, *asked).stdout)["rows"] for verb in ("tree", "gain")]


def test_every_client_and_the_command_give_the_same_numbers(published, printed, client):
    nodes, gains = printed
    arguments = f"('visits', {BY}, 'converted')"
    for tree in ("kpi_tree", f"drill_down{arguments}"):
        assert_same(client(published, f"FROM {tree}"), nodes, ["depth", *ESTIMATE])
    for gain in ("kpi_gain", f"information_gain{arguments}"):
        assert_same(client(published, f"FROM {gain}"), gains, GAINS)


@pytest.mark.parametrize(
    ("kpi", "opening"),
    [
        ("revenue", {}),
        ("revenue > 50", {"where": "channel <> 'Direct' OR region IS NULL"}),
        ("sum(revenue) / sum(converted)", {}),
        ("converted", {"weight": "seconds"}),
        ("converted", {"unit": "visit_id // 4"}),
        ("sum(revenue)", {}),
        ("median(seconds)", {}),
    ],
)
def test_each_kind_of_kpi_equals_python(db, publish, kpi, opening):
    by = ["region", "seconds"]
    made = publish(db, kpi, by, opening=opening, bins=4)
    with sqlkpi.open(db, kpi, **opening) as visits:
        nodes = table_of(visits.tree(by, bins=4))
        assert_same(query(db, "FROM kpi_tree"), nodes, ["depth", *by, *ESTIMATE])
        if "/" in kpi or "(" not in kpi:
            assert_same(query(db, "FROM kpi_gain"), visits.gain(by, bins=4).rows, GAINS)
        else:
            assert "kpi_gain" not in objects(db)
            assert any("no gain" in note for note in made.notes)


def test_classes_get_a_gain_and_a_note(db):
    made = sqlkpi.open(db, "channel", time="day").publish(["device"])
    assert {"kpi_tree", "kpi_trend", "kpi_causes"}.isdisjoint(objects(db))
    assert_same(query(db, "FROM kpi_gain"), sqlkpi.open(db, "channel").gain("device").rows, GAINS)
    assert any("no tree" in note for note in made.notes)


def test_without_by_the_dimensions_are_those_of_tree_and_gain(db, publish):
    publish(db, by=None)
    with sqlkpi.open(db, "converted") as visits:
        tree = visits.tree()
        assert_same(query(db, "FROM kpi_tree"), table_of(tree), [*tree.by, *ESTIMATE])
        assert_same(query(db, "FROM kpi_gain"), visits.gain().rows, GAINS)


def test_new_rows_show_at_once_and_move_no_id(db, publish):
    publish(db)
    ids = "SELECT path, node_id, parent_id FROM kpi_tree"
    before = query(db, ids)
    query(db, "INSERT INTO visits (region, device, converted) VALUES ('Agra', 'TV', 1)")
    assert query(db, "SELECT n FROM kpi_tree WHERE depth = 0") == [{"n": 6001}]
    assert [row["path"] for row in query(db, ids) if row not in before] == [
        "region = Agra",
        "region = Agra, device = TV",
        "region = Agra, device = TV, channel = (missing)",
    ]
    query(db, "DELETE FROM visits")
    assert query(db, "SELECT path, n, kpi FROM kpi_tree") == [{"path": "All", "n": 0, "kpi": None}]
    assert query(db, "FROM kpi_gain") == []


def test_ids_tell_apart_values_that_read_alike(tmp_path, publish):
    values = [None, "", "x/", "(missing)", "x", "x/b=y", "x, b = y"]
    pairs = pd.DataFrame([(a, b, 1) for a in values for b in [*values, "y"]], columns=[*"aby"])
    db = store(tmp_path / "pairs.duckdb", pairs)
    publish(db, "y", ["a", "b"])
    nodes = {row["node_id"]: row for row in query(db, "FROM kpi_tree")}
    assert len(nodes) == 1 + 7 + 7 * 8
    for node in (each for each in nodes.values() if each["depth"]):
        parent = nodes[node["parent_id"]]
        assert parent["depth"] == node["depth"] - 1
        assert parent["a"] == (node["a"] if parent["depth"] else None)


def test_everything_has_a_comment_and_a_plain_type(published):
    ours = "table_name LIKE 'kpi%' AND table_name NOT IN ('kpi_rules', 'kpi_metrics')"
    columns = query(published, f"FROM duckdb_columns() WHERE {ours}")
    tables = query(published, f"FROM information_schema.tables WHERE {ours}")
    assert {row["table_name"] for row in tables} == {
        f"kpi_{each}"
        for each in ("tree", "gain", "trend", "source", "scored", "segments", "causes")
    }
    assert all(row["TABLE_COMMENT"] for row in tables)
    assert all(row["comment"] for row in columns)
    plain = {"INTEGER", "BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"}
    assert {row["data_type"] for row in columns} <= plain


def test_awkward_names_and_types(tmp_path, publish, client):
    db = tmp_path / "odd.duckdb"
    query(
        db,
        """CREATE TABLE visits AS SELECT i % 2 AS n, i % 3 = 0 AS path,
        'a'::ENUM('a') AS "it's ""x", INTERVAL 1 DAY AS dim_1, (i % 2)::INT AS kpi
        FROM range(6) AS t(i)""",
    )
    publish(db, "kpi", ["n", "path", "it's \"x", "dim_1"])
    leaf = client(db, "FROM kpi_tree WHERE depth = 4")[0]
    assert (leaf["n"], leaf["n_"], leaf["it's \"x"]) == (2, 0, "a")
    assert leaf["path"] == "n = 0, path = false, it's \"x = a, dim_1 = 1 day"
    assert "ENUM" not in str(query(db, "DESCRIBE kpi_tree"))


@pytest.mark.parametrize("table", ["cells", "nodes", "tree", "entropy"])
def test_a_table_named_like_a_step(tmp_path, frame, publish, client, table):
    db = store(tmp_path / "shop.duckdb", frame[:100], table)
    publish(db)
    arguments = f"('{table}', ['device'], 'converted')"
    [found] = client(
        db,
        f"""SELECT (SELECT max(n) FROM kpi_tree) AS a, (SELECT count(*) FROM kpi_gain) AS b,
        (SELECT max(n) FROM drill_down{arguments}) AS c,
        (SELECT n_values FROM information_gain{arguments}) AS d""",
    )
    assert found == {"a": 100, "b": 3, "c": 100, "d": 3}


def test_a_renamed_file_under_an_alias(published, tmp_path, client):
    moved = tmp_path / "other name.duckdb"
    moved.write_bytes(published.read_bytes())
    relations = [f"s.kpi_{each}" for each in ("tree", "gain", "trend", "source", "scored")]
    relations += [
        f"s.{m}('s.visits', {BY}, 'converted')" for m in ("drill_down", "information_gain")
    ]
    counts = " UNION ALL ".join(f"SELECT count(*) AS n FROM {each}" for each in relations)
    # A table of the same name in the caller's own catalog must not be read.
    sql = f"CREATE TABLE visits AS SELECT 1; ATTACH '{moved}' AS s (READ_ONLY); {counts}"
    assert client(None, sql) == query(published, counts.replace("s.", ""))


def test_no_view_follows_the_session_s_time_zone(tmp_path, publish, client):
    db = tmp_path / "zoned.duckdb"
    query(
        db,
        """CREATE TABLE visits AS SELECT ts, epoch(ts) AS secs, (i % 3 = 0)::INT AS converted
        FROM (SELECT i, TIMESTAMPTZ '2026-03-27 00:00+00' + to_hours(i) AS ts
        FROM range(120) t(i))""",
    )
    by = [
        "hour(ts) AS h",
        "hour(timezone('Asia/Tokyo', ts)) AS tokyo",
        "day(to_timestamp(secs)) AS d",
    ]
    where = "ts >= '2026-03-28' AND ts < '2026-03-31 12:00:00+02'"
    opening = {"table": "visits", "time": "ts", "where": where}
    publish(db, by=by, opening=opening, period="day", timezone="Europe/Berlin")
    elsewhere = "SET TimeZone = 'America/Los_Angeles';"
    expected = table_of(sqlkpi.open(db, "converted", **opening).tree(by))
    assert_same(client(db, f"{elsewhere} FROM kpi_tree"), expected, ["h", "tokyo", "d", "n", "kpi"])
    days = {row["period"]: row["n"] for row in client(db, f"{elsewhere} FROM kpi_trend")}
    assert days == {"2026-03-28": 23, "2026-03-29": 23, "2026-03-30": 24, "2026-03-31": 12}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_files_are_read_live_from_any_folder(tmp_path, frame, publish, client, monkeypatch, kind):
    def save(part, name):
        getattr(part, f"to_{kind}")(tmp_path / "days" / f"{name}.{kind}", index=False)

    (tmp_path / "days").mkdir()
    save(frame[:300], "first")
    monkeypatch.chdir(tmp_path)
    publish(f"days/*.{kind}", db="views.duckdb", opening={"time": "day"})
    monkeypatch.chdir("/")
    save(frame[300:500], "second")
    [found] = client(
        tmp_path / "views.duckdb",
        """SELECT (SELECT max(n) FROM kpi_tree) AS a, (SELECT sum(n)::INT FROM kpi_trend) AS b,
        (SELECT max(n) FROM drill_down('kpi_source', ['region'], 'converted')) AS c""",
    )
    assert found == {"a": 500, "b": 500, "c": 500}


@pytest.mark.parametrize("origin", ["'rows.parquet'", "read_parquet('*.parquet')"])
def test_a_query_s_relative_path_is_made_absolute(db, frame, publish, monkeypatch, origin):
    monkeypatch.chdir(db.parent)
    frame[:50].to_parquet("rows.parquet")
    publish(db, opening={"query": f"SELECT * FROM {origin}"})
    monkeypatch.chdir("/")
    assert query(db, "SELECT max(n) AS n FROM kpi_tree") == [{"n": 50}]


def test_rows_that_no_view_can_reach_become_tables(db, frame, publish, tmp_path):
    publish(db, opening={"time": "day"})
    with duckdb.connect(tmp_path / "temporary.duckdb") as connection:
        connection.register("visits", frame)
        publish(connection, opening={"time": "day"})
    for source, target in ((frame, "frame.duckdb"), (db, "other.duckdb")):
        made = publish(source, db=tmp_path / target, opening={"time": "day"})
        assert any("stored as tables" in note for note in made.notes)
    for target in ("temporary.duckdb", "frame.duckdb", "other.duckdb"):
        for name in ("kpi_tree", "kpi_gain", "kpi_trend"):
            live = query(db, f"FROM {name}")
            assert_same(query(tmp_path / target, f"FROM {name}"), live, live[0], in_order=False)


def test_an_open_connection_is_published_into(db, publish):
    with duckdb.connect(db) as connection:
        publish(connection)
        connection.execute("DELETE FROM visits WHERE visit_id >= 10")
        assert connection.execute("SELECT max(n) FROM kpi_tree").fetchall() == [(10,)]
