"""Turns a query with marks in it into a DuckDB macro, which fills them in from its arguments.

A macro can group by a list of names only through `query()`, which takes text. So the query is
written once for one dimension, and the macro repeats the marked parts for each.
"""

import re

from sqlglot import exp

from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import literal, own, own_table
from sqlkpi.query.views import RESERVED

ROWS = own_table("_sqlkpi_rows")
OUTCOME = own("__outcome__")
# These mean something only inside `Marks.each`.
POSITION, KEY = own("__position__"), own("__key__")
COLUMN, NAME, SHOWN_NAME = own("__column__"), own("__name__"), own("__shown__")


def _quoted(text: str) -> str:
    return f"""'"' || replace({text}, '"', '""') || '"'"""


_FOLDED = "list_transform(names, lambda other: lower(other))"
_IS_FREE = f"NOT list_contains({_FOLDED}, lower(name) || repeat('_', added))"
_FREE_NAME = (
    f"CASE WHEN list_contains({list(RESERVED)}, lower(name)) "
    f"THEN name || repeat('_', list_filter(range(1, len(names) + 1), lambda added: {_IS_FREE})[1]) "
    "ELSE name END"
)
_FILLINGS = {
    OUTCOME.name: _quoted("CAST(outcome AS VARCHAR)"),
    POSITION.name: "CAST(place AS VARCHAR)",
    KEY.name: "'dim_' || place",
    COLUMN.name: _quoted("name"),
    NAME.name: "'''' || replace(name, '''', '''''') || ''''",
    SHOWN_NAME.name: _quoted(_FREE_NAME),
}
_WRONG_ARGUMENTS = {
    "coalesce(len(names), 0) = 0 OR list_contains(names, '') OR list_count(names) < len(names)": (
        "The dimensions must be a list of column names."
    ),
    f"list_unique({_FOLDED}) < len(names)": "The dimensions name a column twice.",
    "typeof(outcome) <> 'VARCHAR' OR coalesce(CAST(outcome AS VARCHAR), '') = ''": (
        "The outcome must be the name of a column."
    ),
}


class Marks:
    def __init__(self) -> None:
        self._fillings = dict(_FILLINGS)

    def each(self, *nodes: exp.Expr, joined_by: str = ", ") -> exp.Column:
        """A mark that stands for the nodes, repeated for each dimension."""
        mark = own(f"__each{len(self._fillings)}__")
        one = self._text(joined_by.join(map(to_sql, nodes)))
        repeated = f"list_transform(names, lambda name, place: {one})"
        self._fillings[mark.name] = f"array_to_string({repeated}, {to_sql(literal(joined_by))})"
        return mark

    def macro(self, name: str, query: exp.Select) -> str:
        """It calls no other macro, which would not be found under an ATTACH alias."""
        usage = f" Call it as {name}('visits', ['region', 'device'], 'converted')."
        refusals = " ".join(
            f"WHEN {test} THEN error({to_sql(literal(message + usage))})"
            for test, message in _WRONG_ARGUMENTS.items()
        )
        text = f"CASE {refusals} ELSE {self._text(to_sql(query))} END"
        # The lambda gives a name to the list once it is known to be one.
        bound = f"list_transform([TRY_CAST(dimensions AS VARCHAR[])], lambda names: {text})[1]"
        return (
            f"CREATE MACRO {name}(source, dimensions, outcome) AS TABLE "
            f"WITH {to_sql(ROWS)} AS (SELECT * FROM query_table(source)) "
            f"SELECT * FROM query({bound})"
        )

    def _text(self, sql: str) -> str:
        pieces = filter(None, re.split(r"\b(__[a-z0-9]+__)\b", sql))
        return f"concat({', '.join(self._fillings.get(p) or to_sql(literal(p)) for p in pieces)})"
