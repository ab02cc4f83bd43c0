import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli
from sqlkpi.jobs import incremental
from sqlkpi.jobs.lock import only_run
from sqlkpi.sources.files.finding import find_files
from tests.jobs.shop import CONFIG, RATES, Shop, day, visits_of

MINIMAL = """
source = "warehouse/*.parquet"
db = "shop.duckdb"
kpi = "converted"
by = ["region", "device", "browser"]
time = "day"
period = "week"

[report]
output = "reports/weekly.html"
"""
BROKEN = RATES | {"Mobile": 0.04}


def rounded(value):
    return json.loads(json.dumps(value, default=str), parse_float=lambda x: f"{float(x):.9g}")


def tables(shop, names=("tree", "gain", "trend", "segments", "causes")):
    everything = "COLUMNS(lambda name: name <> 'made_at')"
    return {n: rounded(shop.query(f"SELECT {everything} FROM kpi_{n} ORDER BY ALL")) for n in names}


def statuses(run):
    return {(each.kind, each.segment): each.status for each in run.kpis[0].findings}


def test_the_minimal_file_on_old_data(tmp_path):
    shop = Shop(tmp_path, "parquet").fill(range(16))
    (tmp_path / "warehouse").mkdir()
    shop.rows().assign(browser="Edge").to_parquet(tmp_path / "warehouse" / "all.parquet")
    shop.config.write_text(MINIMAL)
    done = CliRunner().invoke(cli, ["run", str(shop.config), "--format", "json"])
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout)["kpis"][0]["period"] == "2026-03-09..2026-03-15"
    assert "The data ends on 2026-03-17" in done.stderr
    rate = shop.rows(range(7, 14)).converted.mean()
    assert f"{rate:.1%}" in (tmp_path / "reports" / "weekly.html").read_text()
    [(n, kpi)] = shop.query("SELECT n, kpi FROM kpi_tree WHERE depth = 0")
    assert (n, kpi) == (9600, pytest.approx(shop.rows().converted.mean()))
    assert shop.query("SELECT name, status, period FROM _sqlkpi_runs") == [("kpi", "ok", day(7))]


@pytest.mark.parametrize(
    ("extension", "base"),
    [("csv", CONFIG), ("parquet", CONFIG.replace("by =", "# by ="))],
    ids=["csv", "parquet without by"],
)
def test_it_equals_a_run_from_nothing(tmp_path, extension, base):
    shop = Shop(tmp_path, extension).fill(range(13))
    shop.configure('[model]\nretrain = "day"', base=base)
    shop.run(13)
    shop.write(13, rates=BROKEN)
    shop.write(8, rows=3000, rates=BROKEN)
    shop.delete(2)
    assert shop.run(14).files_scanned == 2
    names = ("tree", "gain", "trend", "segments", "causes", "rules", "predictions")
    report, stored = shop.report(), tables(shop, names)
    assert report["why"]["after"] == pytest.approx(shop.rows(range(7, 14)).converted.mean())
    assert [each["segment"] for each in report["why"]["rows"]] == [{"device": "Mobile"}]
    shop.forget()
    assert shop.run(14).files_scanned == 13
    assert tables(shop, names) == stored
    assert rounded(shop.report() | {"findings": 0}) == rounded(report | {"findings": 0})


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl"])
def test_no_step_reads_the_rows_of_an_old_file(tmp_path, extension, monkeypatch):
    """Old files are spoilt behind its back, where only a scan would come upon the damage."""
    shop = Shop(tmp_path, extension).fill(range(3), rows=5000)
    shop.configure("[model]", top='period = "day"')
    shop.run(3)
    for path in find_files([tmp_path / "data"]):
        content = path.read_bytes()
        footer = 8 + int.from_bytes(content[-8:-4], "little")
        start, end = (4, len(content) - footer) if extension == "parquet" else (100_000, 100_400)
        if extension != "parquet" and path == shop.path(0):
            continue  # The engine looks at the first file's rows when it binds a view.
        path.write_bytes(content[:start] + b"," * (end - start) + content[end:])
    identify = incremental.identify
    monkeypatch.setattr(incremental, "identify", lambda path, known: known or identify(path, None))
    shop.write(3, rows=5000)
    done = shop.run(4)
    assert (done.files_scanned, done.kpis[0].files_scored, done.kpis[0].trained) == (1, 1, False)
    assert shop.query("SELECT count(*) FROM kpi_predictions") == [(20_000,)]
    with pytest.raises(duckdb.Error):
        shop.query("FROM kpi_tree")


def test_predictions_follow_the_files_and_the_model_its_schedule(shop):
    shop.configure('[model]\nkeep = "visit_id"\nretrain = "week"', top="where = 'visit_id % 2 = 0'")
    assert shop.run(14).kpis[0].trained
    shop.delete(0)
    shop.write(1, rows=100)
    shop.write(14)
    later = shop.run(15).kpis[0]
    assert (later.trained, later.files_scored) == (False, 2)
    scores = "SELECT visit_id, probability, leaf FROM {} ORDER BY ALL"
    stored = shop.query(scores.format("kpi_predictions"))
    assert [row[0] for row in stored] == sorted(shop.rows().query("visit_id % 2 == 0").visit_id)
    assert stored == shop.query(scores.format("kpi_scored"))
    assert shop.run(21).kpis[0].trained


def test_its_report_equals_the_one_made_from_the_rows(tmp_path):
    shop, zone = Shop(tmp_path), "America/New_York"
    for number in range(0, 22, 11):
        times = pd.date_range(day(number), day(number + 11), periods=6000, tz="UTC")
        shop.write(number, visits_of(number, 6000).assign(day=times.floor("s")))
    shop.configure(top=f'timezone = "{zone}"')
    shop.run(21)
    with sqlkpi.open(tmp_path / "data", "converted", time="day") as visits:
        plain = visits.report(by=["region", "device"], timezone=zone, as_of=day(21)).to_dict()
    assert all(plain[part] for part in ("why", "trend", "segments", "model"))
    assert rounded(shop.report() | {"findings": []}) == rounded(plain)


def test_running_twice_changes_nothing(shop):
    shop.run(14)
    first = shop.report(), tables(shop), shop.query("FROM _sqlkpi_findings ORDER BY ALL")
    assert shop.run(14).files_scanned == 0
    again = shop.report(), tables(shop), shop.query("FROM _sqlkpi_findings ORDER BY ALL")
    assert rounded(again) == rounded(first)


def test_a_drop_is_new_then_ongoing_then_resolved(shop):
    drop, rise = ("rate down", "device = Mobile"), ("rate up", "device = Mobile")
    shop.fill(range(14, 28), rates=BROKEN).fill(range(28, 42))
    assert statuses(shop.run(21))[drop] == "new"
    lasting = shop.run(28)
    assert (statuses(lasting)[drop], shop.report()["why"]["rows"]) == ("ongoing", [])
    assert statuses(lasting)["high", "device = Desktop"] == "ongoing"
    assert "Ongoing: device = Mobile has not gone back" in str(lasting)
    mended = statuses(shop.run(35))
    assert (mended[drop], mended[rise]) == ("resolved", "new")
    assert {"kind": drop[0], "segment": drop[1], "status": "resolved"} in shop.report()["findings"]
    assert not {drop, rise} & statuses(shop.run(42)).keys()


def test_as_of_sees_no_later_row_and_leaves_the_present_alone(shop):
    shop.configure("[model]\nscore = false")
    shop.run(14)
    then = shop.report()
    shop.forget()
    shop.fill(range(14, 21), rates=BROKEN).run()
    names = ("segments", "causes", "rules")
    present = shop.report(), tables(shop, names)
    redone = shop.run(14).kpis[0].report
    assert redone.name == "kpi-2026-03-09.json"
    assert rounded(json.loads(redone.read_text())) == rounded(then)
    assert (shop.report(), tables(shop, names)) == present


def test_a_failure_in_the_last_step_leaves_the_last_good_results(shop):
    shop.run(14)
    good = shop.report(), tables(shop, ["segments", "causes"])
    shop.fill(range(14, 21), rates=BROKEN).configure('[kpis.volume]\nkpi = "count(*)"')
    with duckdb.connect(shop.db) as connection:
        connection.execute("CREATE TABLE volume_tree AS SELECT 1")
    with pytest.raises(sqlkpi.UsageError, match="volume_tree"):
        shop.run(21)
    assert (shop.report(), tables(shop, ["segments", "causes"])) == good
    assert [path.name for path in shop.report_path.parent.iterdir()] == ["kpi.json"]
    failed = shop.query("SELECT name FROM _sqlkpi_runs WHERE message LIKE '%volume_tree%'")
    assert failed == [("kpi",), ("volume",)]
    with duckdb.connect(shop.db) as connection:
        connection.execute("DROP TABLE volume_tree")
    assert [each.report.name for each in shop.run(21).kpis] == ["kpi.json", "kpi-volume.json"]
    assert shop.query("SELECT kpi FROM volume_tree WHERE depth = 0") == [(21 * 600,)]


def test_loaded_rows_stay_when_their_files_go(shop):
    shop.configure('[load]\ntable = "visits"\n[model]')
    shop.run(14)
    for number in range(14):
        shop.delete(number)
    assert "Nothing was loaded" in shop.run(14).notes[0]
    shop.write(14)
    shop.run(15)
    assert shop.query("SELECT n FROM kpi_tree WHERE depth = 0") == [(15 * 600,)]
    assert shop.query("SELECT count(*) FROM kpi_predictions") == [(15 * 600,)]


def test_a_source_in_another_database_is_not_written_to(shop):
    source = shop.folder / "warehouse.duckdb"
    sqlkpi.load(shop.folder / "data", source, "visits")
    content = source.read_bytes()
    shop.configure("[model]", base=CONFIG.replace('"data"', '"warehouse.duckdb"'))
    assert any("stored as tables" in note for note in shop.run().notes)
    assert shop.query("SELECT n FROM kpi_tree WHERE depth = 0") == [(14 * 600,)]
    assert shop.query("SELECT count(*) FROM kpi_predictions") == [(14 * 600,)]
    assert source.read_bytes() == content


def test_two_runs_at_once_take_turns(shop):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: shop.run(14, wait=300), range(2)))
    assert sorted(each.files_scanned for each in runs) == [0, 14]


def test_a_run_that_cannot_get_its_turn_gives_75(shop):
    command = [Path(sys.executable).with_name("sqlkpi"), "run", shop.config, "--wait", "0"]
    for holding in (lambda: only_run(shop.db, 0), lambda: duckdb.connect(shop.db)):
        with holding():
            refused = subprocess.run(command, capture_output=True, text=True)
        assert (refused.returncode, "--wait" in refused.stderr) == (75, True)
    assert not shop.report_path.exists()


def test_a_missing_source_database_is_not_created(tmp_path):
    (tmp_path / "sqlkpi.toml").write_text('source = "shpo.duckdb"\nkpi = "converted"')
    with pytest.raises(sqlkpi.InputError, match="no database"):
        sqlkpi.run(tmp_path / "sqlkpi.toml")
    assert not (tmp_path / "shpo.duckdb").exists()
