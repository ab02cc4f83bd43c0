"""`tree` and `gain`, first and repeated, against DuckDB, polars and pandas written by hand.

Every contender starts from the stored data and ends with a DataFrame of its answer.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from math import isclose
from pathlib import Path
from typing import Any

from benchmarks.harness import race, report
from benchmarks.tables import Shape

FORMS = ("parquet", "files", "csv", "database", "frame", "text_frame")
"""A frame holds its labels as categoricals, and a text frame as pandas' default strings."""
_FRAMES = FORMS[-2:]
Question = tuple[str, Sequence[str], tuple[str, str] | None]
"""A verb, its dimensions, and a dimension and value to filter by."""


@cache
def _frame(path: Path, is_text: bool) -> Any:
    import pandas as pd

    frame = pd.read_parquet(path)
    return frame if is_text else frame.astype(dict.fromkeys(frame.select_dtypes("str"), "category"))


def source_of(shape: Shape, form: str) -> Any:
    if form in _FRAMES:
        return _frame(shape.parquet(), form == "text_frame")
    return getattr(shape, form)()


def _digest(verb: str, values: Any) -> float:
    """One number that a wrong count or rate in any node, or a wrong gain, would change."""
    return float(sum(values) if verb == "gain" else (values["n"] * values["kpi"] ** 2).sum())


def with_sqlkpi(shape: Shape, form: str, questions: Sequence[Question]) -> list[float]:
    import sqlkpi

    digests = []
    with sqlkpi.open(source_of(shape, form), kpi="converted") as visits:
        for verb, by, only in questions:
            asked = visits.where("{} = '{}'".format(*only)) if only else visits
            found = getattr(asked, verb)(by=by).df()
            digests.append(_digest(verb, found["gain"] if verb == "gain" else found))
    return digests


def with_duckdb(shape: Shape, form: str, questions: Sequence[Question]) -> list[float]:
    import duckdb

    source, digests = source_of(shape, form), []
    opened = duckdb.connect(source, read_only=True) if form == "database" else duckdb.connect()
    with opened as connection:
        connection.execute("SET enable_progress_bar = false")
        if form in _FRAMES:
            connection.register("visits", source)
        table = "visits" if form in ("database", *_FRAMES) else f"'{source}'"
        for verb, by, only in questions:
            keys = ", ".join(by)
            rows = f"FROM {table}" + (" WHERE {} = '{}'".format(*only) if only else "")
            sums = f"grouping({keys}) AS level, count(*) AS n, avg(converted) AS kpi"
            if verb == "tree":
                query = f"SELECT {keys}, {sums} {rows} GROUP BY ROLLUP ({keys}) ORDER BY ALL"
            else:
                query = f"SELECT {sums} {rows} GROUP BY GROUPING SETS ({keys})"
            found = connection.sql(query).df()
            if verb == "gain":
                found = [_gain(part["n"], part["kpi"]) for _, part in found.groupby("level")]
            digests.append(_digest(verb, found))
    return digests


def with_polars(shape: Shape, form: str, questions: Sequence[Question]) -> list[float]:
    import polars as pl

    [(verb, by, _)] = questions
    rows = (pl.scan_csv if form == "csv" else pl.scan_parquet)(source_of(shape, form))
    sums = {"n": pl.len().cast(pl.Int64), "k": pl.col("converted").cast(pl.Int64).sum()}
    rate = (pl.col("k") / pl.col("n")).alias("kpi")
    if verb == "gain":
        queries = [rows.group_by(name).agg(**sums).with_columns(rate) for name in by]
        parts = pl.collect_all(queries, engine="streaming")
        return [_digest(verb, [_gain(p["n"].to_numpy(), p["kpi"].to_numpy()) for p in parts])]
    cells = rows.group_by(by).agg(**sums).collect(engine="streaming")
    levels = [cells.group_by(by[:at]).agg(pl.sum("n", "k")) for at in range(1, len(by) + 1)]
    nodes = pl.concat([cells.select(pl.sum("n", "k")), *levels], how="diagonal")
    return [_digest(verb, nodes.with_columns(rate).sort(by))]


def with_pandas(shape: Shape, form: str, questions: Sequence[Question]) -> list[float]:
    import pandas as pd

    [(verb, by, _)] = questions
    rows, columns = source_of(shape, form), [*by, "converted"]
    if form == "parquet":
        rows = pd.read_parquet(rows, columns=columns, read_dictionary=by)
    elif form == "csv":
        rows = pd.read_csv(rows, usecols=columns, dtype=dict.fromkeys(by, "category"))
    if verb == "gain":
        parts = [rows.groupby(name, dropna=False)["converted"].agg(["size", "mean"]) for name in by]
        return [_digest(verb, [_gain(part["size"], part["mean"]) for part in parts])]
    cells = rows.groupby(list(by), dropna=False)["converted"].agg(n="size", k="sum").reset_index()
    keys = (list(by[:at]) for at in range(1, len(by) + 1))
    levels = [cells.groupby(each, dropna=False)[["n", "k"]].sum() for each in keys]
    nodes = pd.concat([cells[["n", "k"]].sum().to_frame().T, *(e.reset_index() for e in levels)])
    return [_digest(verb, nodes.assign(kpi=nodes["k"] / nodes["n"]))]


def _gain(n: Any, rate: Any) -> float:
    import numpy as np

    def entropy(p: Any) -> Any:
        p = np.clip(p, 1e-15, 1 - 1e-15)
        return -p * np.log2(p) - (1 - p) * np.log2(1 - p)

    return float(entropy(np.average(rate, weights=n)) - np.average(entropy(rate), weights=n))


def _rounds(shape: Shape, form: str) -> int:
    is_slow = form in ("csv", "text_frame") or shape.width > 4
    return 3 if shape.rows >= (10_000_000 if is_slow else 100_000_000) else 11


def opened_for_each(shape: Shape, form: str, questions: Sequence[Question]) -> list[float]:
    return [digest for each in questions for digest in with_sqlkpi(shape, form, [each])]


def compare(title: str, shape: Shape, form: str, questions: Sequence[Question]) -> None:
    peers: dict[str, Callable[..., list[float]]] = {"sqlkpi": with_sqlkpi, "DuckDB": with_duckdb}
    if len(questions) == 1 and form in ("parquet", "files", "csv"):
        peers["polars"] = with_polars
    if len(questions) == 1 and form in ("parquet", *_FRAMES) and shape.rows <= 10_000_000:
        peers["pandas"] = with_pandas
    getattr(shape, "parquet" if form in _FRAMES else form)()
    works = {name: partial(work, shape, form, questions) for name, work in peers.items()}
    timings = race(works, rounds=_rounds(shape, form))
    for name, timing in timings.items():
        pairs = zip(timing.answer, timings["sqlkpi"].answer, strict=True)
        if not all(isclose(theirs, ours, rel_tol=1e-7) for theirs, ours in pairs):
            raise SystemExit(f"{title}: {name} and sqlkpi disagree")
    report(f"{title}: {shape.rows:,} rows, {form}", timings)


def other_dimensions(shape: Shape, form: str, labels: Sequence[str]) -> None:
    """Cells that a question cannot use should cost it nothing."""
    questions: list[Question] = [("tree", labels[:3], None), ("tree", labels[-3:], None)]
    ways = {"one opened source": with_sqlkpi, "opened for each": opened_for_each}
    works = {name: partial(way, shape, form, questions) for name, way in ways.items()}
    report(f"Two trees on different dimensions: {shape.rows:,} rows, {form}", race(works))


def ten_questions(shape: Shape) -> list[Question]:
    a, b, c, d = shape.dimensions
    first, second = ((name, shape.label(name, 0)) for name in (a, b))
    return [
        ("tree", [a, b, c, d], None),
        ("gain", [a, b, c, d], None),
        ("tree", [d, c], None),
        ("tree", [b, a], None),
        ("tree", [b, c, d], first),
        ("gain", [b, c, d], first),
        ("tree", [c, a, b], None),
        ("tree", [d, a], second),
        ("gain", [a, c, d], second),
        ("tree", [d, c, b], None),
    ]


def run(shape: Shape, forms: Sequence[str] = FORMS) -> None:
    labels = [name for name in shape.dimensions if name not in shape.numeric]
    for form in forms:
        if shape.width == 4:
            compare("First tree, 4 dimensions", shape, form, [("tree", labels, None)])
        compare(f"First gain, {len(labels)} dimensions", shape, form, [("gain", labels, None)])
        if shape.width == 4:
            compare("Ten questions", shape, form, ten_questions(shape))
        elif shape.width > 8:
            compare("First tree, 10,000 values", shape, form, [("tree", ["d2", "d6"], None)])
        elif form == "parquet":
            other_dimensions(shape, form, labels)
