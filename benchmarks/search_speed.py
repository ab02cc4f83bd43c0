"""`segments` and `tree --auto` against one hand-written GROUP BY over the same six dimensions.

python -m benchmarks.search_speed [ROWS]
"""

import sys
from functools import partial
from pathlib import Path

import duckdb

import sqlkpi
from benchmarks.harness import race, report
from benchmarks.tables import FOLDER

DIMENSIONS = ["region", "channel", "browser", "page", "plan", "device"]


def made(rows: int, *, is_busy: bool) -> Path:
    """One planted segment; if `is_busy`, every value of every dimension has an effect as well."""
    import numpy as np
    from scipy.special import expit

    from benchmarks.search_cases import inside, visits, with_outcomes

    path = FOLDER / f"search-{rows}-{'busy' if is_busy else 'calm'}.parquet"
    if not path.exists():
        random = np.random.default_rng(0)
        frame = visits(random, rows)
        score = -3 + inside(frame, {"channel": "channel1", "device": "device2"}).astype(float)
        for name in DIMENSIONS if is_busy else ():
            score += random.normal(0, 0.25, 200)[frame[name].cat.codes]
        FOLDER.mkdir(parents=True, exist_ok=True)
        duckdb.from_df(with_outcomes(random, frame, expit(score))).to_parquet(str(path))
    return path


def by_hand(path: Path) -> int:
    names = ", ".join(DIMENSIONS)
    with duckdb.connect() as connection:
        query = f"SELECT {names}, count(*), sum(converted) FROM read_parquet(?) GROUP BY {names}"
        return len(connection.execute(query, [str(path)]).df())


def segments(path: Path) -> int:
    with sqlkpi.open(path, kpi="converted") as opened:
        return len(opened.segments(DIMENSIONS).rows)


def tree(path: Path) -> int:
    with sqlkpi.open(path, kpi="converted") as opened:
        return len(opened.tree(DIMENSIONS, auto=True).rows)


def main(rows: int = 1_000_000) -> None:
    for title, is_busy in (("one planted segment", False), ("every value has an effect", True)):
        path = made(rows, is_busy=is_busy)
        verbs = {"GROUP BY, by hand": by_hand, "segments": segments, "tree --auto": tree}
        timings = race({name: partial(verb, path) for name, verb in verbs.items()}, rounds=3)
        report(f"{rows:,} rows, {title} (a ratio of 0.10 is ten times the GROUP BY)", timings)
        print("  rows returned:", ", ".join(f"{each.answer:,}" for each in timings.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
