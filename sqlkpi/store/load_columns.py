"""Fits the columns of new files to a table: adds and widens, and refuses what would lose data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.query.dialects import to_sql
from sqlkpi.spec.column import Column, ColumnType

_WIDE_INTEGERS = ("BIGINT", "UBIGINT", "HUGEINT", "UHUGEINT")


@dataclass(frozen=True)
class Slot:
    column: Column
    origin: str
    """The table or the file that gave it its type."""
    is_empty: bool = False
    """Whether it holds no value, so that any type would do."""


def stored_slots(engine: DuckDBEngine, table: str) -> tuple[Slot, ...]:
    def is_empty(column: Column) -> bool:
        held = (
            exp.select("1").from_(sql.table(table)).where(sql.is_present(sql.column(column.name)))
        )
        return column.sql_type == "VARCHAR" and not engine.fetch(held.limit(1))

    columns = engine.describe(exp.select("*").from_(sql.table(table)))
    return tuple(Slot(column, f"the table {table}", is_empty(column)) for column in columns)


def merge(stored: Sequence[Slot], incoming: Iterable[Slot]) -> list[Column]:
    """The columns that hold both."""
    slots = {slot.column.name.casefold(): slot for slot in stored}
    for new in incoming:
        key = new.column.name.casefold()
        # pandas picks the smallest type that holds one night's numbers.
        if new.column.type is ColumnType.INTEGER and new.column.sql_type not in _WIDE_INTEGERS:
            new = replace(new, column=replace(new.column, sql_type="BIGINT"))
        old = slots.setdefault(key, new)
        if not new.is_empty:
            column = new.column if old.is_empty else _wider(old, new)
            slots[key] = Slot(replace(column, name=old.column.name), old.origin)
    return [slot.column for slot in slots.values()]


def _wider(old: Slot, new: Slot) -> Column:
    held, coming = old.column, new.column
    if held.sql_type == coming.sql_type:
        return held
    match held.type, coming.type:
        case ColumnType.INTEGER, ColumnType.DECIMAL:
            return replace(coming, sql_type=f"DECIMAL(38,{coming.sql_type.split(',')[1]}")
        case ColumnType.INTEGER | ColumnType.FLOAT, ColumnType.FLOAT:
            return replace(coming, sql_type="DOUBLE")
        case ColumnType.DATE, ColumnType.TIMESTAMP:
            return coming
        case ColumnType.TIMESTAMP, ColumnType.DATE | ColumnType.TIMESTAMP:
            return held
        case ColumnType.TEXT, ColumnType.TEXT:
            return held
        case _ if held.type.is_number and coming.type.is_number:
            return held
    raise InputError(
        f"The column {held.name!r} is {held.sql_type} in {old.origin} but {coming.sql_type} in "
        f"{new.origin}. Nothing was written. Correct the file, or load all the files again with "
        f"--replace (and --text {held.name!r} to keep that column as written)."
    )


def shape_table(
    engine: DuckDBEngine, table: str, stored: Sequence[Slot], columns: Sequence[Column]
) -> None:
    """Creates or alters the table. Types are the engine's own spellings, never a user's words."""
    target = to_sql(sql.table(table))
    spelt = [f"{to_sql(sql.identifier(column.name))} {column.sql_type}" for column in columns]
    if not stored:
        engine.execute(f"CREATE OR REPLACE TABLE {target} ({', '.join(spelt)})")
        return
    for slot, column in zip(stored, columns, strict=False):
        if slot.column.sql_type != column.sql_type:
            value = to_sql(converted(sql.column(column.name), slot, column))
            name = to_sql(sql.identifier(column.name))
            engine.execute(
                f"ALTER TABLE {target} ALTER {name} TYPE {column.sql_type} USING {value}"
            )
    for definition in spelt[len(stored) :]:
        engine.execute(f"ALTER TABLE {target} ADD COLUMN {definition}")


def converted(value: exp.Expr, slot: Slot, column: Column) -> exp.Expr:
    """`value` in the column's type. One that would be rounded stops the statement."""
    if slot.column.sql_type == column.sql_type:
        return value
    if slot.is_empty:
        return exp.Null()
    cast = exp.TryCast(**sql.cast(value, column.sql_type).args)
    is_exact = exp.NullSafeEQ(this=sql.cast(cast, slot.column.sql_type), expression=value.copy())
    where = (
        f" in {slot.origin} would not be kept exactly as {column.sql_type}. Nothing was written."
    )
    failure = call("error", call("concat", f"The column {column.name!r}: ", value, where))
    return sql.when(is_exact, cast, failure)
