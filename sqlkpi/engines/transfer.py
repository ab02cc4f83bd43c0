"""Rows from a server, as a relation in a local DuckDB."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal

from sqlglot import exp

from sqlkpi.engines.base import Row
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.listed import as_lists
from sqlkpi.spec.column import SQL_TYPES, Column, ColumnType

_WIDEST_DECIMAL = 38


@contextmanager
def received(
    local: DuckDBEngine, columns: Sequence[Column], batches: Iterable[Sequence[Row]]
) -> Iterator[exp.Select]:
    """They travel as text, which needs neither pandas nor Arrow. Rare types stay text."""
    texts = {f"text_{at}": "TEXT" for at in range(len(columns))}
    staging = local.keep(as_lists(texts, []))
    try:
        for batch in filter(None, batches):
            spelt = [list(map(_text, row)) for row in batch]
            local.execute(exp.insert(as_lists(texts, spelt), staging.copy(), copy=False))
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
        case _:
            return str(value)


def _type(local: DuckDBEngine, staging: exp.Table, text: str, column: Column) -> str:
    if column.type is not ColumnType.DECIMAL:
        return SQL_TYPES.get(column.type, "TEXT")
    # PostgreSQL's decimals need not declare a scale, so take it from the values.
    [(whole, scale, is_infinite)] = local.fetch(
        f"SELECT coalesce(max(length(ltrim(split_part({text}, '.', 1), '-'))), 0), "
        f"coalesce(max(length(split_part({text}, '.', 2))), 0), "
        f"bool_or(NOT isfinite({text}::DOUBLE)) FROM {to_sql(staging)}"
    )
    if is_infinite or whole + scale > _WIDEST_DECIMAL:
        return "DOUBLE"
    return f"DECIMAL({max(whole + scale, 18)}, {scale})"
