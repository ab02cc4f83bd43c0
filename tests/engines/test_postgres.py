"""What only PostgreSQL has: roles, snapshots, locks and types of its own."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import sqlkpi
from sqlkpi.store.database import writing
from tests.engines.interrupting import interrupted_when
from tests.engines.servers import PASSWORD
from tests.engines.test_storing import select, storing

SLEEPING = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


def sleepers(postgres):
    return postgres.run(f"SELECT count(*) {SLEEPING}")[0][0]


def test_its_own_types_group_as_text_and_numbers(postgres):
    postgres.run("""
        CREATE SCHEMA "Shop"; CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE "Shop"."Odd Types" (
            won int, mood mood, code char(4), price money, amount numeric, tags text[], doc json,
            name text COLLATE loose, at time
        );
        INSERT INTO "Shop"."Odd Types" VALUES
            (1, 'sad', 'b', 1.5, 'NaN', '{b}', '{"k": 2}', 'a', '10:00'),
            (0, 'glad', 'a', 0.25, 1e-30, '{a}', '{"k": 1}', 'A', '09:00')
    """)
    expected = {
        "mood": ["glad", "sad"],
        "code": ["a", "b"],
        "price": [0.25, 1.5],
        "amount": [1e-30, None],
        "tags": ["{a}", "{b}"],
        "doc": ['{"k": 1}', '{"k": 2}'],
        "name": ["A", "a"],
        "at": ["09:00:00", "10:00:00"],
    }
    with postgres.open("shop.odd types", "won") as odd:
        found = {
            name: [row["segment"][name] for row in odd.tree(by=[name]).rows[1:]]
            for name in expected
        }
        assert {row["dimension"] for row in odd.gain().rows} >= {"mood", "price", "name"}
    postgres.run('DROP SCHEMA "Shop" CASCADE; DROP COLLATION loose')
    assert found == expected


def test_a_query_cannot_write(postgres):
    postgres.run("CREATE SEQUENCE tickets")
    visits = sqlkpi.open(postgres.url, "sum(x)", query="SELECT nextval('tickets') AS x")
    with pytest.raises(sqlkpi.UsageError, match="read-only"):
        visits.tree(by=[])
    assert postgres.run("SELECT is_called FROM tickets") == [(False,)]


def test_one_question_sees_one_snapshot_and_the_next_sees_new_rows(postgres):
    postgres.run("CREATE TABLE growing AS SELECT 1 AS x")
    with postgres.open("growing", "sum(x)") as growing:
        with growing.scope.asking():
            postgres.run("INSERT INTO growing VALUES (1)")
            assert growing.tree(by=["x"]).rows[0]["n"] == 1
        assert growing.tree(by=["x"]).rows[0]["n"] == 2


def test_a_read_only_role_scans_once_and_is_told_why_it_cannot_write(postgres, reader_url):
    scans = "SELECT pg_stat_get_xact_tuples_returned(CAST('visits' AS regclass))"
    with sqlkpi.open(reader_url, "bought", table="visits") as visits:
        with visits.scope.asking() as reader:
            visits.tree(by=["region", "device"])
            assert reader.engine.run(scans) == [(6000,)]
        with pytest.raises(sqlkpi.UsageError, match="a DuckDB file as --db"):
            visits.train(by=["region"], db=reader_url, name="refused")


def test_replacing_keeps_grants_and_the_users_views(postgres, reader_url):
    for number in (1, 2):
        with storing(postgres) as (database, _):
            database.put("weekly", select(f"SELECT {number} AS a"), "A table.")
            database.put("weekly_view", select(f"SELECT {number} AS a"), "A view.", view=True)
        if number == 1:
            postgres.run("CREATE VIEW mine AS TABLE weekly UNION ALL TABLE weekly_view")
            postgres.run("GRANT SELECT ON weekly TO analyst")
    assert postgres.run("TABLE mine") == [(2,), (2,)]
    assert postgres.run("SELECT has_table_privilege('analyst', 'weekly', 'SELECT')") == [(True,)]
    with pytest.raises(sqlkpi.UsageError, match="view mine"), storing(postgres) as (database, _):
        database.put("weekly", select("SELECT 'text' AS b"), "Other columns.")


def test_a_name_that_would_be_cut_is_refused(postgres):
    with pytest.raises(sqlkpi.UsageError, match="63"), storing(postgres) as (database, _):
        database.put("x" * 64, select("SELECT 1 AS a"), "Too long.")


def test_a_second_writer_and_a_locked_table_are_waited_for(postgres):
    impatient = postgres.open("visits", "bought", wait=0.2)
    with storing(postgres), pytest.raises(sqlkpi.LockedError, match="Another sqlkpi"):
        impatient.train(by=["region"], db=postgres.url, name="second")
    with postgres.connect() as other, other.transaction():
        other.execute("LOCK visits")
        with pytest.raises(sqlkpi.LockedError):
            impatient.tree(by=["region"])
    assert impatient.tree(by=["region"]).rows[0]["n"] == 6000


def test_ctrl_c_stops_the_query_on_the_server(postgres):
    slow = sqlkpi.open(postgres.url, "sum(x)", query="SELECT 1 AS x FROM pg_sleep(600)")
    with interrupted_when(lambda: sleepers(postgres)):
        slow.tree(by=["x"])
    assert sleepers(postgres) == 0


def test_a_lost_connection_writes_nothing_and_the_next_question_reconnects(postgres):
    def cut_off():
        while not postgres.run(f"SELECT pg_terminate_backend(pid) {SLEEPING}"):
            time.sleep(0.05)

    visits = postgres.open("visits", "bought")
    with (
        ThreadPoolExecutor() as pool,
        pytest.raises(sqlkpi.Error, match="was lost") as raised,
        writing(postgres.url, visits.scope.source.engine) as database,
    ):
        database.put("half", select("SELECT 1 AS a"), "Written first.")
        pool.submit(cut_off)
        database.put("other_half", select("SELECT 1 AS a FROM pg_sleep(600)"), "Never.")
    assert PASSWORD not in str(raised.value)
    assert "half" not in postgres.tables()
    assert visits.tree(by=["region"]).rows[0]["n"] == 6000
