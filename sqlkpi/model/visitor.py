"""One visitor, typed in, as a source of one row."""

import re
from collections.abc import Mapping
from typing import Any

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError, UsageError, suggest
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import cast, literal, named
from sqlkpi.sources.database import DatabaseSource
from sqlkpi.sources.options import ReadOptions
from sqlkpi.spec.column import SQL_TYPES, ColumnType, find_name
from sqlkpi.spec.model import TreeModel


def parse_row(text: str) -> dict[str, object]:
    """`device=Tablet,region=Pune`. A value may hold commas, unless a name and `=` follow one."""
    values: dict[str, object] = {}
    for pair in re.split(r",(?=[^,=]*=)", text):
        name, sign, value = (part.strip() for part in pair.partition("="))
        if not name or not sign or name in values:
            raise UsageError(
                f"--row takes name=value pairs, each name once, and {pair!r} is not one."
            )
        values[name] = value or None
    return values


def visitor_source(model: TreeModel, given: Mapping[str, Any]) -> tuple[DatabaseSource, list[str]]:
    """The source, and the model's columns that were not given. Those are missing in it."""
    columns = {str(name): find_name(str(name), model.columns) for name in given}
    absent = [name for name in model.columns if name not in columns.values()]
    for name, match in columns.items():
        is_known = match is not None or find_name(name, model.dimensions) is not None
        if not is_known and (hint := suggest(name, absent)).startswith("Did you mean"):
            raise UsageError(f"The model has no column {name!r}. {hint}")
    engine, selected = DuckDBEngine(), []
    for (name, match), value in zip(columns.items(), given.values(), strict=True):
        trained = model.columns[match] if match else None
        selected.append(named(_typed(engine, name, value, trained), name))
    selected += [named(_typed(engine, name, None, model.columns[name]), name) for name in absent]
    if not selected:
        raise UsageError("Give at least one value, as in --row device=Tablet.")
    source = DatabaseSource(engine, None, ReadOptions(query=to_sql(exp.select(*selected))))
    return source, absent


def _typed(engine: DuckDBEngine, name: str, value: Any, trained: ColumnType | None) -> exp.Expr:
    if not isinstance(value, str | int | None):
        import pandas as pd

        if not pd.api.types.is_scalar(value):
            raise UsageError(f"A dict is one visitor, but {name} has many values. Use a DataFrame.")
        value = None if pd.isna(value) else value.item() if hasattr(value, "item") else value
    sql_type = SQL_TYPES.get(trained or ColumnType.TEXT, "VARCHAR")
    if value is None:
        return cast(exp.Null(), sql_type)
    if not isinstance(value, str) or trained is None or sql_type == "VARCHAR":
        return cast(literal(value), "DOUBLE") if isinstance(value, float) else literal(value)
    # A cast to a whole number would round 2.5.
    is_fraction = trained.is_number and not re.fullmatch(r"[+-]?\d+", value.strip())
    typed = cast(literal(value), "DOUBLE" if is_fraction else sql_type)
    try:
        engine.fetch(exp.select(typed.is_(exp.Null())))
    except InputError:
        raise InputError(
            f"{name} takes {trained.value} values, and {value!r} is not one."
        ) from None
    return typed
