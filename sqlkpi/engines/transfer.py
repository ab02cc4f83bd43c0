"""Rows from a server, as a relation in a local DuckDB."""

import datetime as dt
import json
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal

from sqlglot import exp

from sqlkpi.engines.base import Row
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql
from sqlkpi.spec.column import Column, ColumnType

LOCAL_TYPES = {
    ColumnType.BOOLEAN: "BOOLEAN",
    ColumnType.INTEGER: "BIGINT",
    ColumnType.DECIMAL: "DECIMAL",
    ColumnType.FLOAT: "DOUBLE",
    ColumnType.TEXT: "TEXT",
    ColumnType.DATE: "DATE",
    ColumnType.TIMESTAMP: "TIMESTAMP",
    ColumnType.TIMESTAMPTZ: "TIMESTAMPTZ",
}
"""Values of these types arrive unchanged. Any other becomes text."""

_WIDEST_DECIMAL = 38


@contextmanager
def received(
    local: DuckDBEngine, columns: Sequence[Column], batches: Iterable[Sequence[Row]]
) -> Iterator[exp.Select]:
    """The rows travel as JSON text, which needs neither pandas nor Arrow."""
    staging = names.table(f"_sqlkpi_received_{uuid.uuid4().hex[:12]}", "main", "temp")
    texts = [f"text_{at}" for at in range(len(columns))]
    local.execute(f"CREATE TEMP TABLE {to_sql(staging)} ({' TEXT, '.join(texts)} TEXT)")
    try:
        for batch in filter(None, batches):
            lists = (
                json.dumps(list(map(_text, values)), ensure_ascii=False)
                for values in zip(*batch, strict=True)
            )
            unnested = (
                f"""unnest(from_json({to_sql(names.literal(each))}, '["VARCHAR"]'))"""
                for each in lists
            )
            local.execute(f"INSERT INTO {to_sql(staging)} SELECT {', '.join(unnested)}")
        typed = [
            names.named(names.cast(names.own(text), _type(local, staging, text, each)), each.name)
            for text, each in zip(texts, columns, strict=True)
        ]
        yield exp.select(*typed, copy=False).from_(staging.copy(), copy=False)
    finally:
        local.release(staging)


def _text(value: object) -> str | None:
    match value:
        case None | str():
            return value
        case Decimal():
            return f"{value:f}"
        case bytes():
            return value.hex()
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case dt.datetime():
            return value.isoformat(" ")
        case _:
            return str(value)


def _type(local: DuckDBEngine, staging: exp.Table, text: str, column: Column) -> str:
    if column.type is not ColumnType.DECIMAL:
        return LOCAL_TYPES.get(column.type, "TEXT")
    # PostgreSQL's decimals need not declare a scale, so take it from the values.
    [(whole, scale, is_infinite)] = local.fetch(
        f"SELECT coalesce(max(length(ltrim(split_part({text}, '.', 1), '-'))), 0), "
        f"coalesce(max(length(split_part({text}, '.', 2))), 0), "
        f"bool_or(NOT isfinite({text}::DOUBLE)) FROM {to_sql(staging)}"
    )
    if is_infinite or whole + scale > _WIDEST_DECIMAL:
        return "DOUBLE"
    return f"DECIMAL({max(whole + scale, 18)}, {scale})"
