"""Models, predictions, views, reports and runs, on each engine and beside one."""

import json

import duckdb
import pyarrow as pa
import pytest

import sqlkpi
from tests.engines.servers import PASSWORD
from tests.engines.tables import ODD_VALUES, VISITS, approximately

BY = ["region", "device"]
SCORES = "SELECT visit_id, probability, prediction, leaf FROM {} ORDER BY visit_id"


@pytest.fixture(scope="module")
def in_memory():
    return sqlkpi.open(VISITS, "converted", time="moment")


@pytest.fixture(scope="module")
def model(in_memory):
    return in_memory.train(by=[*BY, "age", "score"], split="rows")


@pytest.fixture(scope="module")
def expected_scores(model):
    scored = model.predict(keep="visit_id").rows
    return approximately([list(row.values()) for row in scored])


def rows_of(found):
    return [list(row) for row in found]


def test_a_model_from_elsewhere_is_scored_into_a_table_by_the_engine(site, model, expected_scores):
    with site.open("visits") as visits:
        model.predict(visits, db=site.source, into="scores", keep="visit_id")
        assert getattr(visits.scope.source.engine, "rows_received", 0) < 100
    assert rows_of(site.run(SCORES.format("scores"))) == expected_scores


def test_a_model_with_many_odd_labels_scores_alike(server):
    labels = pa.array([f"{ODD_VALUES[at % 12]},|{at % 300}" for at in range(6000)])
    won = pa.array([at % 300 % 7 < 3 for at in range(6000)])
    rows = pa.table({"visit_id": VISITS["visit_id"], "label": labels, "won": won})
    server.create("labelled", rows)
    trained = sqlkpi.open(rows, "won").train(by=["label"])
    scored = trained.predict(server.open("labelled"), keep="visit_id").rows
    predicted = {row["visit_id"]: row["prediction"] for row in scored}
    assert predicted == dict(enumerate(won.to_pylist()))


def test_published_views_give_the_verbs_numbers(site, in_memory):
    with site.open("visits", "converted", time="moment") as visits:
        trained = visits.train(by=BY, db=site.source, name="shop", split="rows")
        visits.publish(by=BY, db=site.source, name="shop", timezone="Europe/Berlin")
    tree = site.run("SELECT n, kpi, ci_low FROM shop_tree ORDER BY n, kpi")
    expected = sorted([row["n"], row["kpi"], row["ci_low"]] for row in in_memory.tree(by=BY).rows)
    assert rows_of(tree) == approximately(expected)
    gain = site.run("SELECT dimension, adjusted_gain FROM shop_gain ORDER BY 2 DESC")
    expected = [[row["dimension"], row["adjusted_gain"]] for row in in_memory.gain(by=BY).rows]
    assert rows_of(gain) == approximately(expected)

    frame = VISITS.to_pandas()
    weeks = frame["moment"].dt.tz_convert("Europe/Berlin").dt.tz_localize(None).dt.to_period("W")
    counted = frame.groupby(weeks.dt.start_time.dt.date)["converted"].count()
    assert site.run("SELECT period, n FROM shop_trend ORDER BY period") == list(counted.items())

    stored = sqlkpi.load_model(site.source, "shop")
    assert stored.rows == trained.rows
    scores = [list(row.values()) for row in stored.predict(VISITS, keep="visit_id").rows]
    assert rows_of(site.run(SCORES.format("shop_scored"))) == approximately(scores)


def test_publishing_again_replaces_and_unpublishing_removes(postgres):
    with postgres.open("visits", "converted") as visits:
        for by in (BY, BY, ["fee", "age"]):
            visits.train(by=by, db=postgres.url, name="again")
            visits.publish(by=by, db=postgres.url, name="again")
        assert postgres.run("SELECT count(DISTINCT fee) FROM again_tree") == [(3,)]
        visits.unpublish(db=postgres.url, name="again")
    assert {n for n in postgres.tables() if "again" in n} == {"again_rules", "again_metrics"}


def test_a_read_only_role_stores_everything_in_a_file(postgres, reader_url, in_memory, tmp_path):
    local, before = tmp_path / "local.duckdb", postgres.tables()
    with sqlkpi.open(reader_url, "converted", table="visits", time="moment") as visits:
        trained = visits.train(by=BY, db=local)
        trained.predict(db=local, keep="visit_id")
        visits.publish(by=BY, db=local)
        expected = [list(row.values()) for row in trained.predict(VISITS, keep="visit_id").rows]
    with duckdb.connect(local) as stored:
        assert rows_of(stored.sql(SCORES.format("kpi_predictions")).fetchall()) == expected
        [(nodes,)] = stored.sql("SELECT count(*) FROM kpi_tree").fetchall()
    assert nodes == len(in_memory.tree(by=BY).rows)
    assert postgres.tables() == before
    assert PASSWORD.encode() not in local.read_bytes()


def test_predictions_go_to_a_file(server, model, expected_scores, tmp_path):
    model.predict(server.open("visits"), keep="visit_id").save(tmp_path / "scores.parquet")
    found = duckdb.sql(SCORES.format(f"'{tmp_path}/scores.parquet'")).fetchall()
    assert rows_of(found) == expected_scores


def test_a_run_stores_its_results_and_writes_the_same_report(site, tmp_path):
    def run(folder, place):
        folder.mkdir()
        (folder / "sqlkpi.toml").write_text(f"""
            {place}
            name = "weekly"
            kpi = "converted"
            by = {json.dumps(BY)}
            time = "moment"
            [report]
            output = "report.json"
            [model]
            score = true
        """)
        sqlkpi.run(folder / "sqlkpi.toml", as_of="2026-04-06")
        return (folder / "report.json").read_text()

    duckdb.from_arrow(VISITS).to_parquet(str(tmp_path / "visits.parquet"))
    expected = json.loads(run(tmp_path / "file", 'source = "../visits.parquet"\ndb = "a.duckdb"'))
    place = f"source = '{site.url}'\ndb = '{site.url}'\ntable = 'visits'"
    text = run(tmp_path / "engine", place)
    found = json.loads(text)
    assert found["rows"] == approximately(expected["rows"])
    for part in ("gain", "segments", "why", "trend"):
        assert found[part]["rows"] == approximately(expected[part]["rows"]), part
    assert site.run("SELECT count(*) FROM weekly_predictions") == [(6000,)]
    assert site.run("SELECT status FROM _sqlkpi_runs") == [("ok",)]
    books = [name for name in site.tables() if name.startswith("_sqlkpi")]
    assert PASSWORD not in str([text, *(site.run(f"SELECT * FROM {name}") for name in books)])


def test_a_page_holds_no_password(postgres, tmp_path):
    postgres.open("visits", "converted", time="day").report(tmp_path / "report.html", by=BY)
    page = (tmp_path / "report.html").read_text()
    assert "Tablet" in page and PASSWORD not in page
