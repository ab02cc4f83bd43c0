import json
import subprocess
import sys
import time

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli
from tests.model.made import BY, strangers, visits


def ask(db, sql):
    with duckdb.connect(db) as connection:
        return connection.execute(sql).fetchall()


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def model():
    return sqlkpi.open(visits(), "converted").train(BY)


@pytest.fixture
def shop(tmp_path):
    with duckdb.connect(path := tmp_path / "shop.duckdb") as connection:
        connection.from_df(visits(1000).reset_index(names="visit_id")).create("visits")
    run("train", path, "--kpi", "converted", "--by", ",".join(BY))
    return path


@pytest.mark.parametrize("kpi", ["converted", "spend", "plan"])
def test_a_stored_model_is_the_same_model(tmp_path, kpi):
    trained = sqlkpi.open(visits(1000), kpi).train(BY, db=(db := tmp_path / "new.duckdb"))
    loaded = sqlkpi.load_model(db)
    assert (loaded.rows, loaded.metrics) == (trained.rows, trained.metrics)
    assert loaded.predict(strangers()).rows == trained.predict(strangers()).rows
    stored = ask(db, 'SELECT leaf, "where", n, probability, prediction FROM kpi_rules')
    assert stored == [tuple(rule.values())[:5] for rule in trained.rows]
    assert ask(db, "SELECT part, n FROM kpi_metrics WHERE made_at IS NOT NULL")[1] == (
        "train",
        1000,
    )


def test_a_name_holds_one_kpi(shop):
    assert "--replace" in run("train", shop, "--kpi", "spend", "--by", "age", status=2).stderr
    run("train", shop, "--kpi", "spend", "--by", "age", "--name", "other")
    assert sqlkpi.load_model(shop).kpi == "converted"
    run("train", shop, "--kpi", "spend", "--by", "age", "--replace")
    assert sqlkpi.load_model(shop).kpi == "spend"


def test_a_published_view_follows_the_model(shop):
    run("publish", shop, "--kpi", "converted", "--by", "channel")
    run("train", shop, "--table", "visits", "--kpi", "converted", "--by", "member")
    assert ask(shop, "SELECT count(DISTINCT leaf), count(*) FROM kpi_scored") == [(2, 1000)]


def test_predict_writes_a_table(shop):
    assert "1,000 rows" in run("predict", shop, "--keep", "visit_id").stdout
    expected = sqlkpi.load_model(shop).predict(visits(1000)).df().probability
    stored = ask(shop, "SELECT visit_id, probability FROM kpi_predictions")
    assert stored == list(enumerate(expected))
    assert len(json.loads(run("predict", shop, "--format", "json").stdout)["rows"]) == 1000


def test_predict_overwrites_only_its_own_table(shop, tmp_path):
    strangers().to_parquet(new := tmp_path / "new.parquet")
    run("predict", shop)
    assert "--replace" in run("predict", new, "--db", shop, status=2).stderr
    for name in ("visits", "VISITS", "kpi_rules", "_sqlkpi_models"):
        run("predict", new, "--db", shop, "--into", name, "--replace", status=2)
    assert ask(shop, "SELECT count(*) FROM visits JOIN kpi_predictions USING (visit_id)") == [
        (1000,)
    ]
    run("predict", new, "--db", shop, "--replace")
    assert ask(shop, "SELECT count(*) FROM kpi_predictions") == [(400,)]


def test_any_source_into_any_database(model, shop, tmp_path):
    other = tmp_path / "other.duckdb"
    ask(other, "CREATE TABLE visits AS SELECT 1 AS decoy")
    assert model.predict(shop, db=other, into="from_file").n == 1000
    assert ask(other, "SELECT count(*) FROM from_file") == [(1000,)]
    with duckdb.connect() as connection:
        model.predict(db=connection, into="from_frame")
        model.predict(connection, table="from_frame", keep="age", db=connection, into="again")
        model.predict(connection, table="from_frame", keep="age", db=other, into="again")
        assert connection.sql("SELECT count(*) FROM again").fetchall() == [(3000,)]
    assert ask(other, "SELECT count(*) FROM again") == [(3000,)]


def test_a_file_keeps_the_order_and_formulas_stay_text(shop, tmp_path):
    visits(25_000).reset_index(names="@at").to_parquet(new := tmp_path / "new.parquet")
    run("predict", new, "--db", shop, "-o", tmp_path / "out.csv")
    run("predict", new, "--db", shop, "-o", tmp_path / "out.parquet")
    text, typed = pd.read_csv(tmp_path / "out.csv"), pd.read_parquet(tmp_path / "out.parquet")
    assert list(text["'@at"]) == list(typed["@at"]) == list(range(25_000))
    assert "'=mail" in set(text.channel) and "=mail" in set(typed.channel)
    assert ask(shop, "FROM duckdb_tables() WHERE table_name = 'kpi_predictions'") == []


def test_one_visitor_from_the_command_line(shop):
    shown = run("predict", "--db", shop, "--row", "channel=app,age=60,seconds=30,member=true")
    assert "Rule: " in shown.stdout and "probability" in shown.stdout
    assert "name=value" in run("predict", "--db", shop, "--row", "age", status=2).stderr


def test_scoring_imports_no_sklearn(shop):
    code = f"import sqlkpi, sys; sqlkpi.load_model({str(shop)!r}).predict({str(shop)!r}).df()"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'sklearn' not in sys.modules"], check=True
    )


def test_a_killed_predict_leaves_the_earlier_table(shop):
    run("predict", shop)
    before, size = ask(shop, "FROM kpi_predictions"), shop.stat().st_size
    many = "SELECT *, md5((visit_id * i)::TEXT) AS token FROM visits, range(30000) AS copies(i)"
    command = [sys.executable, "-m", "sqlkpi", "predict", shop, "--query", many, "--replace"]
    with subprocess.Popen([*command, "--threads", "1"]) as process:
        # The file grows as rows are written, long before they are committed.
        while shop.stat().st_size < size + 2**21:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert process.returncode != 0
    assert ask(shop, "FROM kpi_predictions") == before
    run("predict", shop)


def test_a_stored_model_gives_sql_only_for_rows_that_are_named(shop):
    model = sqlkpi.load_model(shop)
    with pytest.raises(sqlkpi.UsageError, match="does not know its source"):
        model.to_sql()
    assert len(ask(shop, model.predict(shop).sql)) == 1000
