import os
import shutil
from functools import partial

import pytest

import sqlkpi
from tests.publish import shop

_CLIENTS = {
    "SQLKPI_DUCKDB_CLI": shop.in_command_line_client,
    "SQLKPI_OLD_DUCKDB_PYTHON": shop.in_old_client,
}


def _client(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return partial(_CLIENTS[variable], os.environ[variable])


@pytest.fixture(params=_CLIENTS, ids=["command line", "1.4"])
def client(request):
    """`client(path, sql)` gives the rows, from a process that has no sqlkpi."""
    return _client(request.param)


@pytest.fixture
def command_line_client():
    return _client("SQLKPI_DUCKDB_CLI")


@pytest.fixture(scope="package")
def frame():
    return shop.visits()


@pytest.fixture(scope="package")
def loaded(tmp_path_factory, frame):
    return shop.store(tmp_path_factory.mktemp("loaded") / "shop.duckdb", frame)


@pytest.fixture
def db(loaded, tmp_path):
    """A copy to change."""
    return shutil.copy(loaded, tmp_path / "shop.duckdb")


@pytest.fixture(scope="package")
def published(tmp_path_factory, loaded):
    """Trained and published. Only to read."""
    path = shutil.copy(loaded, tmp_path_factory.mktemp("published") / "shop.duckdb")
    with sqlkpi.open(path, "converted", time="day") as visits:
        visits.train(shop.BY)
        visits.publish(shop.BY)
    return path


@pytest.fixture
def publish():
    """Views alone, which is quicker than searching too."""

    def views(source, kpi="converted", by=shop.BY, *, opening=None, **options):
        with sqlkpi.open(source, kpi, **opening or {}) as visits:
            return visits.publish(by, **{"segments": False, "causes": False} | options)

    return views
