"""A run after one new daily file among 100, against the first run. The goal is a ratio of 5.

python -m benchmarks.incremental [--rows 10000000]
"""

import argparse
import datetime as dt
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

import sqlkpi
from benchmarks.harness import race, report
from benchmarks.tables import Shape

FILES = 100
WARM_UP_FILES = 16
FIRST_DAY = dt.date(2026, 1, 5)
CONFIG = """
source = "data"
kpi = "converted"
by = ["d1", "d2", "d3"]
time = "day"
"""
JOBS = (
    ("csv", "report and views", ""),
    ("parquet", "report and views", ""),
    ("parquet", "report, views and a score for every row", "[model]"),
)


def make_files(folder: Path, extension: str, files: int, rows: int) -> None:
    """The last day's file waits beside the folder of data."""
    (folder / "data").mkdir(parents=True)
    each = rows // files
    with duckdb.connect() as connection:
        for at in range(files):
            day = FIRST_DAY + dt.timedelta(at)
            place = folder / ("data" if at < files - 1 else "") / f"{day}.{extension}"
            connection.execute(
                f"COPY (SELECT file_row_number AS visit_id, * EXCLUDE (file_row_number) "
                f"REPLACE (DATE '{day}' AS day) "
                f"FROM read_parquet('{Shape(rows).parquet()}', file_row_number = true) "
                f"WHERE file_row_number >= {at * each} AND file_row_number < {(at + 1) * each}) "
                f"TO '{place}'"
            )


@dataclass(frozen=True)
class Contender:
    """The warm-up round, which pays for start-up, is on a small folder; the next on the large."""

    folder: Path
    adds_file: bool

    def __call__(self) -> int | None:
        folder = next(self._folders_to_do())
        if self.adds_file:
            [waiting] = folder.glob("20*")
            waiting.rename(folder / "data" / waiting.name)
        days = len(list((folder / "data").iterdir()))
        done = sqlkpi.run(folder / "sqlkpi.toml", as_of=FIRST_DAY + dt.timedelta(days))
        return done.files_scanned

    def _folders_to_do(self) -> Iterator[Path]:
        folders = (self.folder / "small", self.folder / "large")
        return (folder for folder in folders if any(folder.glob("20*")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    for extension, job, tables in JOBS:
        with tempfile.TemporaryDirectory(prefix="sqlkpi-incremental-") as name:
            folder = Path(name)
            make_files(folder / "small", extension, WARM_UP_FILES, 32_000)
            make_files(folder / "large", extension, FILES, rows)
            for size in ("small", "large"):
                (folder / size / "sqlkpi.toml").write_text(CONFIG + tables)
            contenders = {
                "first run": Contender(folder, adds_file=False),
                "after one new file": Contender(folder, adds_file=True),
            }
            timings = race(contenders, rounds=1)
        assert [each.answer for each in timings.values()] == [FILES - 1, 1]
        report(f"{rows:,} rows in {FILES} {extension} files: {job}", timings)


if __name__ == "__main__":
    main()
