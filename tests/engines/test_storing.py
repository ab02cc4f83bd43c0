"""`Database` replaces only its own tables, and all of them or none."""

import datetime as dt
from contextlib import contextmanager

import duckdb
import pytest
import sqlglot

import sqlkpi
from sqlkpi.query.names import column, literal, named
from sqlkpi.store.database import reading, writing
from tests.engines.tables import ODD_VALUES, TABLES


@contextmanager
def storing(site, db=None):
    with site.open("visits") as visits:
        source = visits.scope.source
        with writing(db or site.source, source.engine) as database, source.reading():
            yield database, source


def select(sql):
    return sqlglot.parse_one(sql, read="duckdb")


def test_tables_and_views_are_replaced_and_dropped(site):
    with storing(site) as (database, source):
        database.put("made", select("SELECT 1 AS a"), "First.")
        database.put("shown", source.relation(["age"]).query, "It's 100% ${live}.", view=True)
    with storing(site) as (database, _):
        database.put("made", select("SELECT 'two' AS b"), "Second.")
        assert database.engine.fetch(select("SELECT made.b FROM made")) == [("two",)]
    assert site.run("SELECT * FROM made") == [("two",)]
    assert site.run("SELECT count(*) FROM shown") == [(6000,)]
    with site.open("visits") as visits, reading(site.source, visits.scope.source.engine) as stored:
        found = stored.find("SHOWN")
    assert (found.is_view, found.comment) == (True, "It's 100% ${live}. [sqlkpi]")
    with storing(site) as (database, _):
        database.drop("made")
        database.drop("shown")
    assert not {name for name in site.tables() if name.endswith(("made", "shown"))}


def test_the_users_table_is_left_alone(site):
    with pytest.raises(sqlkpi.UsageError, match="left alone"), storing(site) as (database, _):
        database.put("Visits", select("SELECT 1 AS a"), "Mine.")
    assert site.run("SELECT count(*) FROM visits") == [(6000,)]


@pytest.mark.parametrize("view", [False, True], ids=["while writing", "while replacing"])
def test_a_failed_write_leaves_every_earlier_table(site, view):
    with storing(site) as (database, _):
        database.put("one", select("SELECT 1 AS a"), "Earlier.")
        database.put("two", select("SELECT 2 AS a"), "Earlier.")
    before = site.tables()
    failing = "SELECT no_such FROM visits" if view else "SELECT region::INT AS a FROM visits"
    with pytest.raises(sqlkpi.Error), storing(site) as (database, _):
        database.put("one", select("SELECT 10 AS a"), "Later.")
        database.engine.execute(select("INSERT INTO two (a) VALUES (20)"))
        database.put("three", select("SELECT 30 AS a"), "Later.")
        database.put("two", select(failing), "Later.", view=view)
    assert site.run("SELECT one.a, two.a FROM one CROSS JOIN two") == [(1, 2)]
    assert site.tables() == before


@pytest.mark.parametrize("table", ["visits", "awkward"])
def test_a_servers_rows_are_copied_into_a_file_unchanged(server, tmp_path, table):
    path = tmp_path / "local.duckdb"
    with server.open(table) as visits:
        source = visits.scope.source
        with writing(path, source.engine) as database, source.reading():
            database.put("copied", source.relation(source.names()).query, "A copy.")
    with duckdb.connect(path) as local:
        found = local.sql("FROM copied").to_arrow_table().to_pylist()
    expected = [{k: v if v == v else None for k, v in r.items()} for r in TABLES[table].to_pylist()]
    for rows in (found, expected):
        rows.sort(key=lambda row: row.get("visit_id", str(row)))
    assert found == expected


def test_a_file_is_not_mistaken_for_the_servers_table_of_its_name(server, duckdb_site):
    with (
        pytest.raises(sqlkpi.UsageError, match="cannot read"),
        storing(duckdb_site, server.source) as (database, source),
    ):
        database.put("mistaken", source.relation(["age"]).query, "From the file.")


def test_values_reach_the_engine_as_they_are(site):
    values = [
        *ODD_VALUES,
        0.1 + 0.2,
        1e-300,
        -7,
        dt.date(2026, 3, 29),
        dt.datetime(2026, 3, 8, 2, 30),
    ]
    query = sqlglot.select(*(named(literal(each), f"v{at}") for at, each in enumerate(values)))
    with storing(site) as (database, _):
        assert database.engine.fetch(query) == [tuple(values)]


def test_held_cells_can_be_joined_to_the_source(server):
    with storing(server) as (_, source):
        rows = source.relation(["device"]).query
        held = source.engine.keep(rows.distinct().where(column("device").neq("mobile")))
        joined = select("SELECT count(*)").from_(rows.subquery("source")).join(held, using="device")
        found = source.engine.fetch(joined)
    assert found == server.run("SELECT count(*) FROM visits WHERE device <> 'mobile'")
