"""Rows that Python holds, as a query from which a table can be made."""

import json
from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlkpi.query.names import cast, literal, named


def as_lists(types: Mapping[str, str], rows: Sequence[Sequence[object]]) -> exp.Select:
    """For DuckDB. One literal holds a whole column, as a node for each value would be slow."""
    columns = []
    for at, (name, sql_type) in enumerate(types.items()):
        texts = [None if row[at] is None else str(row[at]) for row in rows]
        listed = cast(cast(literal(json.dumps(texts)), "JSON"), "TEXT[]")
        columns.append(named(cast(exp.Explode(this=listed), sql_type), name))
    return exp.select(*columns, copy=False)
