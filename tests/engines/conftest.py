"""SQLKPI_ENGINES names the engines to test, as in duckdb,postgres,spark. An absent one fails."""

import os

import pytest

from sqlkpi.engines import remote
from tests.engines.servers import PASSWORD, QUICK_START, postgres_server, spark_server
from tests.engines.sites import DuckDBSite, PostgresSite, SparkSite
from tests.engines.tables import TABLES

ENGINES = os.environ.get("SQLKPI_ENGINES", "duckdb").replace(",", " ").split()
# Far from UTC and from each other, so that a zone which leaks into an answer shows.
_POSTGRES_ZONE, _SPARK_ZONE = "Asia/Kolkata", "America/Los_Angeles"


def pytest_generate_tests(metafunc):
    """`site` is each engine, `server` each but DuckDB, `postgres` and `spark` that one."""
    for fixture, engines in {
        "site": ENGINES,
        "server": [each for each in ENGINES if each != "duckdb"],
        "postgres": [each for each in ENGINES if each == "postgres"],
        "spark": [each for each in ENGINES if each == "spark"],
    }.items():
        if fixture in metafunc.fixturenames:
            # One worker for each engine, so that each server is started once.
            grouped = [pytest.param(e, marks=pytest.mark.xdist_group(e)) for e in engines]
            metafunc.parametrize(fixture, grouped, indirect=True)


def _site(request):
    return request.getfixturevalue(f"{request.param}_site")


site, server, postgres, spark = (
    pytest.fixture(_site, name=name) for name in ("site", "server", "postgres", "spark")
)


def _filled(empty):
    for name, rows in TABLES.items():
        empty.create(name, rows)
    return empty


@pytest.fixture(scope="session")
def duckdb_site(tmp_path_factory):
    return _filled(DuckDBSite(tmp_path_factory.mktemp("engines") / "shop.duckdb"))


@pytest.fixture(scope="session")
def postgres_site():
    with postgres_server(f"timezone={_POSTGRES_ZONE}") as url:
        yield _filled(PostgresSite(url))


@pytest.fixture(scope="session")
def spark_site():
    settings = {
        "spark.sql.session.timeZone": _SPARK_ZONE,
        # On small tables, compiling each query costs more than running it.
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
    }
    with spark_server(settings=settings) as (session, url):
        yield _filled(SparkSite(session, url))


@pytest.fixture
def nothing_held(monkeypatch):
    """As with too many cells to hold: every step runs on the server."""
    monkeypatch.setattr(remote.RemoteEngine, "keep", lambda *_: None)


@pytest.fixture(scope="session")
def reader_url(postgres_site):
    """A role that may only select, as on a standby: it cannot even make a temporary table."""
    postgres_site.run(f"""
        CREATE ROLE analyst LOGIN PASSWORD '{PASSWORD}';
        ALTER ROLE analyst SET default_transaction_read_only = on;
        REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
        GRANT SELECT ON visits, awkward, nothing TO analyst
    """)
    return postgres_site.url.replace("owner", "analyst")
