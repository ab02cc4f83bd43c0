"""A run after one new daily file among 100, against the first run. The goal is 5 times faster.

python -m benchmarks.incremental [--rows 10000000] [--format csv|parquet]
"""

import argparse
import datetime as dt
import shutil
import tempfile
from functools import partial
from pathlib import Path

import duckdb

import sqlkpi
from benchmarks.harness import race, report
from benchmarks.tables import Shape

FILES = 100
FIRST_DAY = dt.date(2026, 1, 5)
CONFIG = """
source = "data"
kpi = "converted"
by = ["d1", "d2", "d3"]
time = "day"
"""
JOBS = {"report and views": "", "report, views and a score for every row": "[model]"}


def make_files(folder: Path, rows: int, extension: str) -> None:
    (folder / "data").mkdir()
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE visits AS FROM '{Shape(rows).parquet()}'")
        each = rows // FILES
        for at in range(FILES):
            day = FIRST_DAY + dt.timedelta(at)
            connection.execute(
                f"COPY (SELECT rowid AS visit_id, * REPLACE (DATE '{day}' AS day) FROM visits "
                f"WHERE rowid >= {at * each} AND rowid < {(at + 1) * each}) "
                f"TO '{folder}/data/{day}.{extension}'"
            )


def run(config: Path, start_from: Path | None) -> tuple[int | None, tuple[str, ...]]:
    """Resetting the database is timed too, which counts against the later run."""
    database = config.with_suffix(".duckdb")
    database.unlink(missing_ok=True)
    if start_from:
        shutil.copyfile(start_from, database)
    done = sqlkpi.run(config, as_of=FIRST_DAY + dt.timedelta(FILES))
    return done.files_scanned, done.kpis[0].summary[:2]


def compare(folder: Path, title: str, tables: str) -> None:
    first, later = folder / "first.toml", folder / "later.toml"
    for config in (first, later):
        config.write_text(f'db = "{config.stem}.duckdb"{CONFIG}{tables}')
    newest = max((folder / "data").iterdir())
    aside = newest.rename(folder / newest.name)
    run(later, None)
    yesterday = later.with_suffix(".duckdb").rename(folder / "yesterday.duckdb")
    aside.rename(newest)
    contenders = {
        "first run": partial(run, first, None),
        "after one new file": partial(run, later, yesterday),
    }
    timings = race(contenders, rounds=1)
    (all_files, whole), (new_files, incremental) = (each.answer for each in timings.values())
    assert (all_files, new_files, incremental) == (FILES, 1, whole)
    report(title, timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sqlkpi-incremental-") as name:
        make_files(Path(name), asked.rows, asked.format)
        for job, tables in JOBS.items():
            title = f"{asked.rows:,} rows in {FILES} {asked.format} files: {job}"
            compare(Path(name), title, tables)


if __name__ == "__main__":
    main()
