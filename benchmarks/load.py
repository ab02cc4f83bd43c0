"""`load` and a first `tree` on a CSV file, beside DuckDB by hand: python -m benchmarks.load"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import duckdb

import sqlkpi
from benchmarks.harness import race, report
from benchmarks.tables import FOLDER, Shape


def load_with_sqlkpi(csv: Path) -> int:
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        return int(sqlkpi.load(csv, Path(folder) / "shop.duckdb", "visits").rows)


def load_by_hand(csv: Path) -> int:
    with (
        tempfile.TemporaryDirectory(dir=FOLDER) as folder,
        duckdb.connect(Path(folder) / "shop.duckdb") as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        created = connection.execute(f"CREATE TABLE visits AS FROM read_csv('{csv}')")
        return int(created.fetchall()[0][0])


def tree_with_sqlkpi(csv: Path, by: list[str]) -> int:
    with sqlkpi.open(csv, "converted") as visits:
        return len(visits.tree(by=by).result.records())


def tree_by_hand(csv: Path, by: list[str]) -> int:
    listed = ", ".join(by)
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        query = (
            f"SELECT {listed}, count(*), avg(converted) FROM read_csv('{csv}') "
            f"GROUP BY ROLLUP ({listed})"
        )
        return len(connection.execute(query).fetchall())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    # Two sizes, to show whether memory grows with the file.
    for rows in (asked.rows // 2, asked.rows):
        shape = Shape(rows)
        csv, by = shape.csv(), shape.dimensions
        races = {
            "load": (partial(load_with_sqlkpi, csv), partial(load_by_hand, csv)),
            "first tree": (partial(tree_with_sqlkpi, csv, by), partial(tree_by_hand, csv, by)),
        }
        for job, (ours, by_hand) in races.items():
            timings = race({"sqlkpi": ours, "DuckDB by hand": by_hand}, rounds=asked.rounds)
            if len({timing.answer for timing in timings.values()}) != 1:
                raise SystemExit(f"The answers differ: {timings}")
            report(f"{job}: {rows:,} rows of CSV, {csv.stat().st_size / 1e6:,.0f} MB", timings)


if __name__ == "__main__":
    main()
