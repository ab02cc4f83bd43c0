"""Rows that Python holds, as a query from which a table can be made."""

import json
from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from sqlkpi.query.lookups import inline_table
from sqlkpi.query.names import as_own, cast, literal, named, own


def as_values(
    types: Mapping[str, str | None], records: Iterable[Mapping[str, object]]
) -> exp.Select:
    """For any engine. A type of None is left to the engine."""
    inner = [f"column_{at}" for at in range(len(types))]
    selected = [
        named(own(held) if sql_type is None else cast(own(held), sql_type), name)
        for held, (name, sql_type) in zip(inner, types.items(), strict=True)
    ]
    rows = [[record.get(name) for name in types] for record in records]
    listed = inline_table("listed", inner, rows or [[None] * len(types)])
    query = exp.select(*selected).from_(listed, copy=False)
    return query if rows else query.where(exp.false(), copy=False)


def as_numbers(columns: Mapping[str, Iterable[float]]) -> exp.Select:
    """For DuckDB, as `as_lists` but quicker still. The names are sqlkpi's own."""
    lists = (cast(literal(repr(list(map(float, each)))), "DOUBLE[]") for each in columns.values())
    return exp.select(*map(as_own, (exp.Explode(this=each) for each in lists), columns), copy=False)


def as_lists(types: Mapping[str, str], rows: Sequence[Sequence[object]]) -> exp.Select:
    """For DuckDB. One literal holds a whole column, as a node for each value would be slow."""
    columns = []
    for at, (name, sql_type) in enumerate(types.items()):
        texts = [None if row[at] is None else str(row[at]) for row in rows]
        listed = cast(cast(literal(json.dumps(texts, ensure_ascii=False)), "JSON"), "TEXT[]")
        columns.append(named(cast(exp.Explode(this=listed), sql_type), name))
    return exp.select(*columns, copy=False)
