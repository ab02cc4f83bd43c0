"""The published tree, live and in a snapshot, against a ROLLUP written by hand.

Each contender keeps its connection open, as a BI tool does, and ends with every row of its answer.
"""

import shutil
import sys
import tempfile
from functools import cache, partial
from math import isclose
from pathlib import Path

import duckdb

from benchmarks.harness import race, report
from benchmarks.tables import Shape


@cache
def _connection(path: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, read_only=True)
    connection.execute("SET enable_progress_bar = false")
    return connection


def ask(path: Path, sql: str) -> tuple[float, float]:
    """The conversions over all nodes, and a sum that a wrong rate in any node would change."""
    found = _connection(path).execute(sql).fetchnumpy()
    return float(found["n"] @ found["kpi"]), float(found["n"] @ found["kpi"] ** 2)


def by_hand(table: str, dimensions: list[str]) -> str:
    keys = ", ".join(dimensions)
    return (
        f"SELECT GROUPING({keys}) AS level, {keys}, count(*) AS n, avg(converted) AS kpi "
        f"FROM {table} GROUP BY ROLLUP ({keys})"
    )


def compare(shape: Shape, form: str, folder: Path) -> None:
    import sqlkpi

    by, db, snapshot = (
        shape.dimensions,
        folder / f"{form}.duckdb",
        folder / f"{form}-results.duckdb",
    )
    if form == "table":
        source, table = shutil.copyfile(shape.database(), db), "visits"
    else:
        source, table = shape.parquet(), f"'{shape.parquet()}'"
    with sqlkpi.open(source, kpi="converted") as visits:
        visits.publish(by, db=db, snapshot=snapshot, segments=False)
    rows = "visits" if form == "table" else "kpi_source"
    same_columns = ", ".join(["depth", *by, "n", "kpi"])
    timings = race(
        {
            "hand-written ROLLUP": partial(ask, db, by_hand(table, by)),
            "live kpi_tree": partial(ask, db, "FROM kpi_tree"),
            "  only the ROLLUP's columns": partial(ask, db, f"SELECT {same_columns} FROM kpi_tree"),
            "drill_down macro": partial(ask, db, f"FROM drill_down('{rows}', {by}, 'converted')"),
            "snapshot kpi_tree": partial(ask, snapshot, "FROM kpi_tree"),
            "  only those columns": partial(ask, snapshot, f"SELECT {same_columns} FROM kpi_tree"),
        },
        rounds=9,
    )
    hand, live, narrow, macro, stored, stored_narrow = timings.values()
    for timing in (live, narrow, macro):
        assert all(map(isclose, timing.answer, hand.answer)), "The trees differ."
    # Folding keeps each level's conversions, but drops the levels under a folded node.
    assert isclose(stored.answer[0], hand.answer[0], rel_tol=1e-3), "The snapshot differs."
    report(f"{shape.rows:,} rows, {len(by)} levels, {form}", timings)
    whole, same = (each.seconds / hand.seconds for each in (live, narrow))
    print(f"  live takes {whole:.2f}x its time, {same:.2f}x for the same columns (goal: 1.25)")
    whole, same = (hand.seconds / each.seconds for each in (stored, stored_narrow))
    print(f"  the snapshot is {whole:.0f}x faster, {same:.0f}x for the same columns (goal: 10)")


def main(rows: int = Shape.rows) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for form in ("parquet", "table"):
            compare(Shape(rows), form, Path(folder))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
