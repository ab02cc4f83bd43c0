from functools import partial

import pytest

import sqlkpi
from sqlkpi.store import publish_job
from tests.publish.shop import objects, query, sqlkpi_command

MADE = {"kpi_tree", "kpi_gain", "kpi_source", "drill_down", "information_gain"}
ROOT = "SELECT kpi FROM {}_tree WHERE depth = 0"


def test_names_live_side_by_side_and_go_one_by_one(db, frame, publish):
    publish(db)
    publish(db, "revenue", name="Net sales")
    assert query(db, ROOT.format("kpi"))[0]["kpi"] == pytest.approx(frame.converted.mean())
    sales = query(db, 'SELECT kpi FROM "Net sales_tree" WHERE depth = 0')
    assert sales[0]["kpi"] == pytest.approx(frame.revenue.mean())
    sqlkpi_command("unpublish", db, "--name", "net sales")
    assert objects(db) == {"visits", *MADE}
    sqlkpi.open(db).unpublish()
    assert objects(db) == {"visits"}
    with pytest.raises(sqlkpi.UsageError, match="Nothing is published"):
        sqlkpi.open(db).unpublish()


def test_a_name_that_holds_another_kpi_needs_replace(db, frame, publish):
    publish(db, "device = 'Tablet'", ["region"])
    publish(db, "\"Device\"='Tablet'", ["channel"])
    for other in ("device = 'tablet'", "revenue"):
        with pytest.raises(sqlkpi.UsageError, match="--replace"):
            publish(db, other, name="KPI")
    publish(db, "revenue", replace=True)
    assert query(db, ROOT.format("kpi"))[0]["kpi"] == pytest.approx(frame.revenue.mean())


def test_publishing_again_leaves_nothing_stale(db, publish):
    publish(db, opening={"time": "day"}, segments=True)
    query(db, "CREATE VIEW mine AS SELECT n FROM kpi_tree WHERE depth = 0")
    publish(db, by=["device"])
    assert objects(db) == {"visits", "mine", *MADE}
    assert query(db, "FROM mine") == [{"n": 6000}]


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_the_user_s_table_or_view_is_never_touched(db, publish, kind):
    publish = partial(publish, opening={"table": "visits"})
    query(db, f"CREATE {kind} KPI_gain AS SELECT 7 AS mine")
    with pytest.raises(sqlkpi.UsageError, match="left alone"):
        publish(db)
    assert objects(db) == {"visits", "KPI_gain"}
    publish(db, "sum(revenue)")
    query(db, "CREATE OR REPLACE VIEW kpi_tree AS SELECT 8 AS mine")
    sqlkpi.open(db).unpublish()
    assert query(db, "FROM kpi_gain UNION ALL FROM kpi_tree") == [{"mine": 7}, {"mine": 8}]


def test_the_user_s_macro_is_never_touched(db, publish):
    query(db, "CREATE MACRO Drill_Down(x) AS x + 1")
    assert any("left alone" in note for note in publish(db).notes)
    query(db, "CREATE OR REPLACE MACRO information_gain() AS TABLE SELECT 3 AS mine")
    publish(db)
    sqlkpi.open(db).unpublish()
    assert query(db, "SELECT drill_down(mine) AS mine FROM information_gain()") == [{"mine": 4}]


def test_a_failure_half_way_changes_nothing(db, publish, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    publish(db)
    before = query(db, "FROM kpi_tree")
    monkeypatch.setattr(publish_job, "put_macros", interrupt)
    with pytest.raises(KeyboardInterrupt):
        publish(db, by=["device"], opening={"time": "day"})
    assert query(db, "FROM kpi_tree") == before
    assert objects(db) == {"visits", *MADE}


def test_a_view_is_not_published_over_itself(db, publish):
    publish(db)
    with pytest.raises(sqlkpi.UsageError, match="another --name"):
        publish(db, opening={"table": "kpi_source"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["regoin"]}, "Did you mean 'region'"),
        ({"name": " "}, "--name"),
        ({"min_n": 5}, "--snapshot"),
        ({"timezone": "Mars/Olympus"}, "time zone"),
    ],
)
def test_a_wrong_call_writes_nothing(db, options, message):
    before = db.read_bytes()
    with pytest.raises(sqlkpi.UsageError, match=message):
        sqlkpi.open(db, "converted").publish(**options)
    assert db.read_bytes() == before


def test_a_file_needs_a_place_to_publish(cases, tmp_path):
    done = sqlkpi_command("publish", cases / "pure.csv", "--kpi", "converted", status=2)
    assert "--db" in done.stderr
    sqlkpi_command("unpublish", tmp_path / "none.duckdb", status=2)
    assert not list(tmp_path.iterdir())
