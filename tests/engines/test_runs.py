"""`run` with a server as its source."""

import pytest

import sqlkpi
from tests.jobs.shop import CONFIG, Shop

ON_SERVER = CONFIG.replace('"data"', '"${SERVER}"\ntable = "daily_visits"')


@pytest.fixture
def shop(server, tmp_path, monkeypatch):
    import pyarrow as pa

    monkeypatch.setenv("SERVER", server.url)
    shop = Shop(tmp_path).fill(range(14))
    rows = pa.Table.from_pandas(shop.rows().astype({"region": object, "device": object}))
    earlier = server.tables()
    server.create("daily_visits", rows.select(list(shop.rows().columns)))
    yield shop
    views = [f"daily_{each}" for each in ("scored", "source", "tree", "gain", "trend")]
    for name in filter(server.tables().__contains__, views):
        server.run(f"DROP VIEW {name}")
    for name in server.tables() - earlier:
        server.run(f"DROP TABLE {name}")


def test_with_a_local_db_the_server_is_only_read(server, shop):
    shop.configure("[model]", base=ON_SERVER)
    tables = server.tables()
    assert any("stored as tables" in note for note in shop.run(14).notes)
    assert server.tables() == tables
    [(n, kpi)] = shop.query("SELECT n, kpi FROM kpi_tree WHERE depth = 0")
    assert (n, kpi) == (8400, pytest.approx(shop.rows().converted.mean()))
    assert shop.query("SELECT count(*) FROM kpi_predictions") == [(8400,)]


def test_the_server_can_hold_the_views_and_the_memory(server, shop):
    base = ON_SERVER.replace('"shop.duckdb"', '"${SERVER}"')
    shop.configure("[model]", top='name = "daily"', base=base)
    shop.run(7)
    assert {each.status for each in shop.run(14).kpis[0].findings} >= {"ongoing"}
    shop.configure(top='name = "daily"\nwhere = "nothing = 1"', base=base)
    with pytest.raises(sqlkpi.UsageError):
        shop.run(14)
    assert server.run("SELECT n FROM daily_tree WHERE depth = 0") == [(8400,)]
    assert server.run("SELECT count(*) FROM daily_predictions") == [(8400,)]
    statuses = server.run("SELECT status FROM _sqlkpi_runs ORDER BY started_at")
    assert statuses == [("ok",), ("ok",), ("failed",)]
