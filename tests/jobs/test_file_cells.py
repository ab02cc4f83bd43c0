"""Stored cells against the files themselves, read afresh."""

import os
from contextlib import contextmanager

import pandas as pd
import pytest

import sqlkpi
from sqlkpi.api.dataset import Dataset
from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.scope import Scope
from sqlkpi.engines.base import EngineOptions
from sqlkpi.jobs.config_file import read_job
from sqlkpi.jobs.opening import opened
from sqlkpi.jobs.secrets import Secrets
from sqlkpi.query.dialects import to_sql
from sqlkpi.store import file_cells
from tests.jobs.shop import CONFIG, Shop, day, visits_of

BY = ["region", "device"]


@contextmanager
def remembered(shop):
    with opened(read_job(shop.config, Secrets()), EngineOptions()) as held:
        yield Dataset(Scope(held.source, KeptCells(held.source.engine), "converted", "day"))


def scanned(shop, by=BY):
    """The days whose files were scanned, once the answers are shown to be a fresh reader's."""
    with remembered(shop) as visits, sqlkpi.open(shop.folder / "data", "converted") as fresh:
        assert visits.tree(by).rows == fresh.tree(by).rows
        with visits.scope.asking() as ours, fresh.scope.asking() as theirs:
            one, other = (each.use(optional=each.names) for each in (ours, theirs))
            assert (one.columns, one.problems) == (other.columns, other.problems)
            assert to_sql(one.query) == to_sql(other.query)
        return [path.name[8:10] for path in visits.scope.source.scanned]


@pytest.mark.parametrize("extension", ["csv", "csv.gz", "parquet", "jsonl"])
def test_only_new_and_changed_files_are_scanned(tmp_path, extension):
    shop = Shop(tmp_path, extension).fill(range(3), rows=60)
    assert scanned(shop) == ["02", "03", "04"]
    shop.write(3, rows=50)
    shop.write(1, rows=70)
    shop.delete(0)
    assert scanned(shop) == ["03", "05"]
    assert shop.query("SELECT sum(_sqlkpi_copies) FROM _sqlkpi_file_cells_kpi") == [(180,)]


def test_a_file_is_known_by_its_content_whatever_its_times_say(tmp_path, monkeypatch):
    monkeypatch.setattr(file_cells, "_SETTLING_SECONDS", 0)
    shop = Shop(tmp_path).fill(range(2), rows=60)
    scanned(shop)
    shop.write(0, rows=60)
    edited, was = shop.path(1), shop.path(1).stat()
    edited.write_text(edited.read_text().replace("North", "South"))
    os.utime(edited, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert scanned(shop) == ["03"]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_later_file_can_change_a_type_and_change_it_back(tmp_path, extension):
    shop = Shop(tmp_path, extension)
    shop.write(0, visits_of(0, 40).assign(region=7))
    scanned(shop)
    shop.write(1, visits_of(1, 90).assign(region="007", visit_id="none"))
    shop.write(2, visits_of(2, 40).drop(columns="region").assign(extra=1.5))
    # Text is stored as written, so the old file's cells are still good.
    assert scanned(shop) == (["03", "04"] if extension == "csv" else ["02", "03", "04"])
    shop.delete(1)
    scanned(shop)


def test_columns_that_are_not_in_play_are_typed_by_all_files(tmp_path):
    shop = Shop(tmp_path)
    for number, (price, born) in enumerate([("3", "2001-02-03"), (" 4.5", "2001-02-30")]):
        frame = visits_of(number, 200).assign(price="1", born="2001-01-01", note="")
        frame.loc[150, ["price", "born", "note"]] = price, born, "NA"
        shop.write(number, frame)
        assert len(scanned(shop)) == 1


def test_hive_folders_are_columns(tmp_path):
    shop = Shop(tmp_path)
    for number, region in enumerate(["North", "South"]):
        folder = tmp_path / "data" / f"region={region}"
        folder.mkdir()
        visits_of(number, 40).drop(columns="region").to_parquet(folder / f"{day(number)}.parquet")
        assert len(scanned(shop)) == 1


def test_other_columns_in_play_mean_new_cells(tmp_path):
    shop = Shop(tmp_path).fill(range(2), rows=60)
    shop.configure(base=CONFIG.replace('"region", ', ""))
    scanned(shop, ["device"])
    shop.configure()
    assert len(scanned(shop)) == 2
    shop.configure(base=CONFIG.replace('"region", "device"', '"device", "region"'))
    assert scanned(shop) == []


@pytest.mark.parametrize(
    ("extension", "spelling"),
    [
        ("parquet", None),
        ("csv", "%Y-%m-%dT%H:%M:%S%z"),
        ("csv", "%Y-%m-%d %H:%M:%S.%f"),
        ("csv", "%d/%m/%Y %I:%M %p"),
    ],
)
def test_timestamps_share_a_cell_within_the_local_day(tmp_path, extension, spelling):
    shop = Shop(tmp_path, extension)
    shop.configure(top='timezone = "Europe/Berlin"')
    times = pd.Series(pd.date_range("2026-03-28", periods=900, freq="4min", tz="UTC"))
    shop.write(0, visits_of(0, 900).assign(day=times.dt.strftime(spelling) if spelling else times))
    is_zoned = spelling is None or "%z" in spelling
    local = times.dt.tz_convert("Europe/Berlin") if is_zoned else times
    wall_clock = "day AT TIME ZONE 'Europe/Berlin'" if is_zoned else "day"
    with remembered(shop) as visits:
        source = visits.scope.source
        days = source.engine.fetch(
            f"SELECT sum(_sqlkpi_copies), min(t), max(t) FROM (SELECT *, {wall_clock} AS t "
            f"FROM ({to_sql(source.relation(['day']).tally)})) GROUP BY t::DATE ORDER BY 2"
        )
    local = local.dt.tz_localize(None)
    assert days == [(len(t), t.min(), t.max()) for _, t in local.groupby(local.dt.date)]
    # Two times for each of 18 kinds of row, in up to six stretches between midnights.
    assert shop.query("SELECT count(*) FROM _sqlkpi_file_cells_kpi")[0][0] <= 2 * 18 * 6


def test_timestamps_stay_whole_where_the_hour_is_asked(tmp_path):
    shop, by = Shop(tmp_path), ["hour(day) AS hour"]
    shop.configure(base=CONFIG.replace('"region", "device"', '"hour(day) AS hour"'))
    shop.write(0, visits_of(0, 100).assign(day=pd.date_range(day(0), periods=100, freq="10min")))
    scanned(shop, by)


def test_a_blank_row_deep_in_a_large_file_is_remembered(tmp_path):
    shop = Shop(tmp_path).fill(range(2), rows=5000)
    for number in range(2):
        lines = shop.path(number).read_text().splitlines()
        shop.path(number).write_text("\n".join([*lines[:3000], ",,,,", *lines[3000:], ""]))
    assert len(scanned(shop)) == 2
    assert scanned(shop) == []


def test_a_bad_line_is_named_and_spoils_nothing(tmp_path):
    shop = Shop(tmp_path).fill(range(2), rows=5000)
    lines = shop.path(1).read_text().splitlines()
    shop.path(1).write_text("\n".join([*lines[:3000], "1,2,3,4,5,6,7", *lines[3000:], ""]))
    with pytest.raises(sqlkpi.InputError, match=r"2026-03-03\.csv.*3,?001"):
        scanned(shop)
    shop.write(1, rows=5000)
    scanned(shop)
