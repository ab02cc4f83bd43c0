"""`tree` against hand-written SQL on PostgreSQL and Spark, and the rows that reach Python.

python -m benchmarks.engines [--postgres ROWS] [--spark ROWS]    (0 leaves an engine out)
"""

import argparse
import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import sqlkpi
from benchmarks.harness import race, report
from benchmarks.tables import Shape
from tests.engines.servers import postgres_server, spark_server

BY = ["d1", "d2", "d3", "d4"]
KEYS = ", ".join(BY)
HAND_WRITTEN = {
    "ROLLUP by hand": f"""
        SELECT {KEYS}, count({{0}}), avg({{0}}) FROM visits GROUP BY ROLLUP ({KEYS})
    """,
    "grouped first, by hand": f"""
        SELECT {KEYS}, sum(n), sum(total) / sum(n)
        FROM (
            SELECT {KEYS}, count({{0}}) AS n, sum({{0}}) AS total FROM visits GROUP BY {KEYS}
        ) AS cells
        GROUP BY ROLLUP ({KEYS})
    """,
}
COLUMNS = "d1 text, d2 text, d3 text, d4 text, day date, converted int, revenue float8"

warnings.filterwarnings("ignore", "PySpark does not yet fully support")


@cache
def driver(url: str) -> Callable[[str], list[Any]]:
    """Runs SQL through the engine's own driver, on a connection that stays open."""
    if url.startswith("sc://"):
        from pyspark.sql import SparkSession

        session = SparkSession.builder.remote(url).create()
        return lambda sql: session.sql(sql).collect()
    import psycopg

    connection = psycopg.connect(url, autocommit=True)
    return lambda sql: connection.execute(sql).fetchall()


@cache
def opened(url: str, kpi: str) -> sqlkpi.Dataset:
    """Nothing is kept from one question to the next on a server, so each round scans."""
    return sqlkpi.open(url, kpi, table="visits")


def by_sqlkpi(url: str, kpi: str) -> tuple[int, float]:
    nodes = opened(url, kpi).tree(by=BY).result.nodes
    return len(nodes), sum(node.kpi for node in nodes)


def by_hand(url: str, sql: str) -> tuple[int, float]:
    rows = driver(url)(sql)
    return len(rows), sum(float(row[-1]) for row in rows)


def measure(engine: str, url: str, rows: int) -> None:
    """`tenth` holds a tenth of the rows, and `visits` each of those ten times."""
    for kpi in ("converted", "revenue"):
        contenders = {"sqlkpi tree": partial(by_sqlkpi, url, kpi)}
        for name, sql in HAND_WRITTEN.items():
            contenders[name] = partial(by_hand, url, sql.format(kpi))
        timings = race(contenders, rounds=3)
        nodes, total = timings["sqlkpi tree"].answer
        for timing in timings.values():
            assert timing.answer[0] == nodes and math.isclose(timing.answer[1], total), timings
        report(f"{engine}: {kpi} by 4 dimensions, {rows:,} rows, {nodes:,} nodes", timings)
    print(f"\n{engine}: rows that reach Python, from {rows // 10:,} and from {rows:,}")
    for verb in ("tree", "gain"):
        counts = []
        for table in ("tenth", "visits"):
            with sqlkpi.open(url, "converted", table=table) as visits:
                getattr(visits, verb)(by=BY)
                counts.append(visits.scope.source.engine.rows_received)
        print(f"  {verb:<28}{counts[0]:>9,}{counts[1]:>10,}", flush=True)


def on_postgres(rows: int) -> None:
    import psycopg

    with postgres_server("shared_buffers=512MB", "work_mem=64MB") as url:
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE TABLE tenth ({COLUMNS})")
            with connection.cursor().copy("COPY tenth FROM STDIN (FORMAT csv, HEADER match)") as to:
                to.write(Shape(rows // 10).csv().read_bytes())
            connection.execute(
                "CREATE UNLOGGED TABLE visits AS SELECT tenth.* FROM generate_series(1, 10), tenth"
            )
            connection.execute("VACUUM ANALYZE")
        measure("PostgreSQL", url, rows)


def on_spark(rows: int) -> None:
    with spark_server(settings={"spark.driver.memory": "2g"}) as (spark, url):
        spark.read.parquet(str(Shape(rows // 10).parquet())).write.saveAsTable("tenth")
        spark.sql("CREATE TABLE visits AS " + " UNION ALL ".join(["SELECT * FROM tenth"] * 10))
        measure("Spark", url, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", type=int, default=4_000_000, metavar="ROWS")
    parser.add_argument("--spark", type=int, default=10_000_000, metavar="ROWS")
    asked = parser.parse_args()
    if asked.postgres:
        on_postgres(asked.postgres)
    if asked.spark:
        on_spark(asked.spark)


if __name__ == "__main__":
    main()
