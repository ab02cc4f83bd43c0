"""A query's rows to a CSV or Parquet file, without passing through Python's memory."""

from contextlib import closing
from pathlib import Path

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.engines.remote import RemoteEngine
from sqlkpi.engines.transfer import received
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import cast, column, literal, named, when
from sqlkpi.render.tables import FORMULA_START, PLAIN_NUMBER, csv_cell
from sqlkpi.spec.column import Column, ColumnType

STREAMED = (".csv", ".parquet")


def stream(engine: Engine, query: exp.Select, path: Path) -> None:
    if isinstance(engine, RemoteEngine):
        with (
            closing(DuckDBEngine(engine.options)) as local,
            received(local, engine.describe(query), engine.batches(query)) as rows,
        ):
            stream(local, rows, path)
    elif isinstance(engine, DuckDBEngine):
        options = "FORMAT parquet"
        if path.suffix.lower() == ".csv":
            options = "FORMAT csv, HEADER"
            cells = map(_for_a_spreadsheet, engine.describe(query))
            query = exp.select(*cells).from_(query.subquery("scored"))
        engine.execute(f"COPY ({to_sql(query)}) TO {to_sql(literal(str(path)))} ({options})")


def _for_a_spreadsheet(found: Column) -> exp.Expr:
    """The rule of `tables.csv_cell`, in SQL."""
    value: exp.Expr = column(found.name)
    if found.type is ColumnType.TEXT:
        text = cast(value, "TEXT")
        starts, is_number = (
            exp.RegexpLike(this=text.copy(), expression=literal(pattern))
            for pattern in (FORMULA_START, PLAIN_NUMBER)
        )
        quoted = exp.DPipe(this=literal("'"), expression=text.copy())
        value = when(starts.and_(is_number.not_()), quoted, text)
    return named(value, str(csv_cell(found.name)))
