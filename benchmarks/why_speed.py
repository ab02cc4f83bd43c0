"""`why` on 1M rows with six dimensions, one of 200 values, beside one GROUP BY over the six.

python -m benchmarks.why_speed
"""

from functools import partial

import duckdb

import sqlkpi
from benchmarks.harness import race, report
from benchmarks.tables import FOLDER

ROWS = 1_000_000
SIZES = {"city": 200, "channel": 8, "browser": 6, "page": 5, "device": 3, "member": 2}
PLANTED = [{"city": "city_0", "device": "device_1"}, {"channel": "channel_2"}]


def table():
    """Two weeks, so that `why` has to read every row. Each planted segment halves its rate."""
    path = FOLDER / f"why-{ROWS}.parquet"
    if path.exists():
        return path

    def uniform(salt):
        return f"(hash(xor(hash(i), hash('{salt}'))) >> 11) / 2 ** 53"

    def matches(segment):
        return " AND ".join(f"{name} = '{value}'" for name, value in segment.items())

    values = (
        f"'{name}_' || floor({size} * ({uniform(name)}) ** 2)::INT AS {name}"
        for name, size in SIZES.items()
    )
    factors = (f"if(day >= DATE '2026-03-09' AND {matches(each)}, 0.5, 1)" for each in PLANTED)
    FOLDER.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    duckdb.sql(f"""
        SELECT {", ".join(values)}, DATE '2026-03-02' + (i * 14 // {ROWS})::INT AS day,
            ({uniform("outcome")} < 0.06 * {" * ".join(factors)})::INT AS converted
        FROM range({ROWS}) AS numbers(i)
    """).write_parquet(str(draft))
    return draft.replace(path)


def why(path):
    with sqlkpi.open(path, "converted", time="day") as visits:
        return [row["segment"] for row in visits.why(list(SIZES)).rows]


def by_hand(path):
    query = f"SELECT {', '.join(SIZES)}, count(*), sum(converted) FROM '{path}' GROUP BY ALL"
    with duckdb.connect() as connection:
        return connection.sql(query).to_arrow_table().num_rows


def main():
    path = table()
    timings = race({"sqlkpi why": partial(why, path), "GROUP BY by hand": partial(by_hand, path)})
    report(f"why, {ROWS:,} rows (the aim: a ratio of at most 10, and under 1,000 MB)", timings)
    found = timings["sqlkpi why"].answer
    print(
        f"  named {sum(each in found for each in PLANTED)} of {len(PLANTED)} planted causes", end=""
    )
    print(f" and {sum(each not in PLANTED for each in found)} others")


if __name__ == "__main__":
    main()
