"""Generated visits, and the clients that read a published database without sqlkpi."""

import json
import math
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest

BY = ["region", "device", "channel"]
ESTIMATE = ["n", "kpi", "ci_low", "ci_high", "share", "lift", "entropy"]
GAINS = ["dimension", "n_values", "gain", "gain_ratio", "adjusted_gain"]

_FOR_OLD_CLIENTS = {"storage_compatibility_version": "v1.4.0"}
# Isolated, and checked: this client must get by without sqlkpi.
_OLD_CLIENT = """
import duckdb, importlib.util, json, sys
assert importlib.util.find_spec("sqlkpi") is None and duckdb.__version__.startswith("1.4.")
found = duckdb.connect(sys.argv[1], read_only=sys.argv[1] != ":memory:").execute(sys.stdin.read())
names = [each[0] for each in found.description]
print(json.dumps([dict(zip(names, row)) for row in found.fetchall()], default=str))
"""


def visits(rows=6000, seed=0):
    """Six full weeks. Tablets convert badly, and in the last week so does Email."""
    random = np.random.default_rng(seed)

    def drawn(values, shares):
        return random.choice(np.array(values, dtype=object), rows, p=shares)

    frame = pd.DataFrame(
        {
            "visit_id": np.arange(rows),
            "region": drawn(["Mumbai", "Pune", "Delhi", "Goa", None], [0.5, 0.3, 0.15, 0.01, 0.04]),
            "device": drawn(["Mobile", "Desktop", "Tablet"], [0.5, 0.3, 0.2]),
            "channel": drawn(["Search", "Email", "Direct"], [0.4, 0.4, 0.2]),
            "seconds": random.exponential(60, rows).round(1),
            "day": pd.Timestamp("2026-02-02") + pd.to_timedelta(np.arange(rows) * 42 // rows, "D"),
        }
    )
    is_broken = (frame.channel == "Email") & (frame.day >= "2026-03-09")
    rate = np.where(frame.device == "Tablet", 0.1, 0.45) * np.where(is_broken, 0.1, 1)
    frame["converted"] = (random.random(rows) < rate).astype(int)
    frame["revenue"] = frame.converted * random.exponential(40, rows).round(2)
    frame["day"] = frame.day.dt.date
    return frame


def store(path, frame, table="visits"):
    with duckdb.connect(path, config=_FOR_OLD_CLIENTS) as connection:
        connection.register("given", frame)
        connection.execute(f'CREATE TABLE "{table}" AS FROM given')
    return path


def query(path, sql):
    with duckdb.connect(path, config=_FOR_OLD_CLIENTS) as connection:
        return records(connection.execute(sql))


def records(cursor):
    names = [each[0] for each in cursor.description or []]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def objects(path):
    found = query(
        path,
        "SELECT table_name AS name FROM information_schema.tables "
        "UNION SELECT function_name FROM duckdb_functions() WHERE NOT internal",
    )
    return {row["name"] for row in found if not row["name"].startswith("_sqlkpi_")}


def in_command_line_client(program, path, sql):
    place = [] if path is None else ["-readonly", str(path)]
    printed = _run([program, "-no-init", "-bail", "-json", *place], sql)
    return json.loads(printed or "[]")


def in_old_client(program, path, sql):
    return json.loads(_run([program, "-I", "-c", _OLD_CLIENT, str(path or ":memory:")], sql))


def sqlkpi_command(*arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "sqlkpi", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done


def table_of(answer):
    table = answer.result.table()
    return [dict(zip(table.names, row, strict=True)) for row in table.rows]


def assert_same(found, expected, columns, *, in_order=True):
    found, expected = ([[row[name] for name in columns] for row in r] for r in (found, expected))
    if not in_order:
        found, expected = (sorted(rows, key=_roughly) for rows in (found, expected))
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        assert one == [pytest.approx(v, 1e-9, 1e-10) if type(v) is float else v for v in other]


def _roughly(row):
    is_number = [isinstance(v, int | float) and math.isfinite(v) for v in row]
    return [f"{v:.6g}" if is_so else str(v) for v, is_so in zip(row, is_number, strict=True)]


def _run(command, sql):
    done = subprocess.run(command, input=sql, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout
