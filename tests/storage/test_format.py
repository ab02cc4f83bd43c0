"""What is stored opens in later releases and in older DuckDB clients."""

import os
import subprocess
from pathlib import Path

import pytest

import sqlkpi


@pytest.fixture
def version_1(shop):
    script = Path(__file__).with_name("version_1.sql").read_text()
    shop.sql(script.replace("/exports", str(shop.folder)))
    return shop


def test_a_version_1_database_is_read_and_added_to(version_1):
    shop = version_1
    assert sqlkpi.open(shop.db, "converted").tree(by="device").rows[0]["kpi"] == 0.5
    assert shop.load("copy.csv", "device,converted\nphone,1\ndesktop,0\n").rows_added == 0
    shop.load("april.csv", "device,converted\ntablet,1\n")
    shop.load("march.csv", "device,converted\nphone,0\n", on_change="replace")
    assert shop.sql() == [("tablet", 1), ("phone", 0)]


def test_a_newer_format_is_refused(version_1):
    shop = version_1
    shop.sql("UPDATE _sqlkpi_format SET version = 999")
    with pytest.raises(sqlkpi.InputError, match=r"999.*Upgrade"):
        shop.load("april.csv", "device,converted\ntablet,1\n")
    assert len(shop.sql()) == 2


def test_an_old_client_opens_a_new_database(shop):
    python = os.environ.get("SQLKPI_OLD_DUCKDB_PYTHON")
    if not python:
        pytest.skip("SQLKPI_OLD_DUCKDB_PYTHON is not set")
    shop.load("1.csv", "k,n\n" + "".join(f"value {n},1\n" for n in range(5000)))
    shop.load("2.csv", "k,n,at\nb,0.5,2026-03-02T10:00:00Z\n")
    script = (
        "import duckdb, sys; print(duckdb.connect(sys.argv[1]).execute(sys.argv[2]).fetchall())"
    )
    query = "SELECT sum(n), count(DISTINCT k) FROM visits"
    printed = subprocess.check_output([python, "-c", script, shop.db, query], text=True)
    assert printed.strip() == "[(5000.5, 5001)]"


def test_the_log_of_a_deleted_database_is_not_replayed(shop):
    shop.save("shop.duckdb.wal", b"stale" * 100)
    assert shop.load("1.csv", "k,n\na,1\n").rows == 1
