"""Times that Python cannot hold must still select their own rows."""

import duckdb
import pytest

import sqlkpi

NANOSECONDS = "'2026-01-05 10:00:00.000000001', '2026-01-06 10:00:00.000000007'"


@pytest.mark.parametrize(
    "times",
    [
        f"[{NANOSECONDS}]::TIMESTAMP_NS[]",
        f"[{NANOSECONDS}]::TIMESTAMPTZ_NS[]",
        "['infinity', '9999-12-31']::DATE[]",
        "['-infinity', '2026-01-05']::TIMESTAMP[]",
    ],
)
def test_a_time_selects_its_rows(times):
    rows = f"SELECT ({times})[range % 2 + 1] AS z, range % 2 = 0 OR range % 10 = 1 AS y"
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE visits AS {rows} FROM range(400)")
        visits = sqlkpi.open(connection, kpi="y")
        for found in (visits.tree(["z"]), visits.tree(["z"], auto=True)):
            nodes = [visits.where(row["where"]).tree([]).rows[0] for row in found.rows[1:]]
            assert sorted((node["n"], node["kpi"]) for node in nodes) == [(200, 0.2), (200, 1)]
        scores = visits.train(["z"], db=False).predict(visits).df()["probability"]
        assert scores[::2].min() > 0.9 and scores[1::2].max() < 0.3
