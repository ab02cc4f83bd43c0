"""What only Spark has: the user's session, Spark Connect, and executors of its own."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import pytest

import sqlkpi
from sqlkpi.store.database import writing
from tests.engines.interrupting import interrupted_when
from tests.engines.tables import TABLES, approximately
from tests.engines.test_storing import select, storing

ENDLESS = "SELECT id % 3 AS x FROM range(2000000000)"


def active_jobs(spark):
    return spark.source.sparkContext.statusTracker().getActiveJobsIds()


def test_the_users_session_is_left_as_it_was(spark):
    session = spark.source
    before = session.conf.getAll, spark.tables()
    spark.open("visits", "bought").tree(by=["hour(moment) AS hour"])
    with pytest.raises(sqlkpi.InputError, match="cannot be cast"):
        spark.open("visits", "bought").tree(by=["region::DOUBLE AS number"])
    assert (session.conf.getAll, spark.tables()) == before


def test_a_data_frame_with_a_struct_and_a_collation_stays_cached(spark):
    frame = spark.source.sql("""
        SELECT named_struct('city', city) AS geo, city COLLATE UTF8_LCASE AS loose, won
        FROM VALUES ('a', 1), ('A', 0), ('A', 1) AS t(city, won)
    """).cache()
    rows = sqlkpi.open(frame, "won").tree(by=["loose", "geo.city"]).rows
    assert [(row["segment"], row["n"]) for row in rows if row["depth"] == 2] == [
        ({"loose": "A", "geo.city": "A"}, 2),
        ({"loose": "a", "geo.city": "a"}, 1),
    ]
    assert frame.storageLevel.useMemory
    frame.unpersist()


def test_through_spark_connect(spark):
    by = ["region", "hour(moment) < 12 AS morning"]
    with sqlkpi.open(spark.url, "converted", table="visits") as visits:
        found = visits.tree(by=by).to_dict()
        with writing(spark.url, visits.scope.source.engine) as database:
            database.put("connected", select("SELECT '${x}' AS a"), "Through Spark Connect.")
    assert found == approximately(sqlkpi.open(TABLES["visits"], "converted").tree(by=by).to_dict())
    assert spark.run("SELECT * FROM connected") == [("${x}",)]


def test_a_failing_command_prints_one_line(spark):
    asked = ["tree", spark.url, "--table", "visits", "--kpi", "bought", "--by", "no_such(age)"]
    ran = subprocess.run([sys.executable, "-m", "sqlkpi", *asked], capture_output=True, text=True)
    [line] = ran.stderr.splitlines()
    assert ran.returncode == 2 and "no_such" in line.lower()


def test_a_program_that_never_closes_its_source_still_ends(spark):
    opened = f"visits = sqlkpi.open({spark.url!r}, 'bought', table='visits')"
    program = f"import sqlkpi; {opened}; visits.tree(by=['region'])"
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


@pytest.mark.parametrize("way", ["source", "url"])
def test_ctrl_c_stops_the_job(spark, way):
    tracker = spark.source.sparkContext.statusTracker()
    with sqlkpi.open(getattr(spark, way), "sum(x)", query=ENDLESS) as endless:
        jobs = []
        with interrupted_when(lambda: jobs.extend(active_jobs(spark)) or jobs):
            endless.tree(by=[])
        for _ in range(200):
            time.sleep(0.1 * bool(active_jobs(spark)))
        assert tracker.getJobInfo(jobs[0]).status == "FAILED"


def test_a_run_that_was_cut_off_between_its_renames_loses_nothing(spark):
    with storing(spark) as (database, _):
        database.put("ledger", select("SELECT 1 AS a"), "Earlier.")
    spark.run("ALTER TABLE ledger RENAME TO _sqlkpi_old_ledger")
    with storing(spark) as (database, _):
        assert database.find("ledger") is not None
    assert spark.run("SELECT * FROM ledger") == [(1,)]


@contextmanager
def relay(url):
    """Yields another URL for the server, and a function that cuts the line."""
    listener = socket.create_server(("127.0.0.1", 0))
    sockets = [listener]

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                near = listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
                sockets.extend([near, far])
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    def cut():
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=accept, daemon=True).start()
    try:
        yield f"sc://127.0.0.1:{listener.getsockname()[1]}", cut
    finally:
        for each in sockets:
            each.close()


def test_a_lost_connection_leaves_the_earlier_table(spark):
    with storing(spark) as (database, _):
        database.put("lasting", select("SELECT 1 AS a"), "Earlier.")
    with (
        relay(spark.url) as (url, cut),
        sqlkpi.open(url, table="visits") as visits,
        pytest.raises(sqlkpi.Error, match="was lost"),
        writing(url, visits.scope.source.engine) as database,
    ):
        database.put("lasting", select("SELECT 2 AS a"), "Later.")
        cut()
    assert spark.run("SELECT * FROM lasting") == [(1,)]


def test_on_two_executor_processes(spark, request):
    """In a process of its own, as a JVM holds one cluster."""
    command = [sys.executable, "-m", "tests.engines.cluster"]
    ran = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, timeout=600)
    assert ran.returncode == 0, ran.stderr.decode()[-2000:]
    found = json.loads(ran.stdout.splitlines()[-1])
    expected = sqlkpi.open(TABLES["visits"], "converted").tree(by=["region", "device"])
    assert found["tree"] == approximately(expected.to_dict())
    assert found["executors"] == 2
