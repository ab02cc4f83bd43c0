"""The macros in a DuckDB database. All names that are published there share them."""

from functools import cache

from sqlkpi.cells.kpi import SPELLINGS
from sqlkpi.engines.base import OWN_MARK
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.macros import drill_down, information_gain
from sqlkpi.query.names import literal
from sqlkpi.results.published import PublishedObject
from sqlkpi.store.database import Database

_CALL = "('table', ['dimension', ...], 'outcome')"
_MACROS = {
    "drill_down": (drill_down, f"A tree for any table and order: drill_down{_CALL}."),
    "information_gain": (information_gain, f"Gains for any table: information_gain{_CALL}."),
}
# Table macros and scalar ones share their names.
_COMMENTS = f"""
    SELECT lower(function_name), coalesce(comment, '') FROM duckdb_functions()
    WHERE database_name = current_database() AND schema_name = current_schema()
        AND lower(function_name) IN {tuple(_MACROS)}
"""


def put_macros(database: Database, notes: list[str]) -> list[PublishedObject]:
    if not isinstance(engine := database.engine, DuckDBEngine):
        notes.append("The macros are left out, as only DuckDB has them.")
        return []
    users_own, made = _drop_own(engine)[1], []
    for name, (_, about) in _MACROS.items():
        if name in users_own:
            notes.append(f"{database.label} has a macro {name} of its own, which is left alone.")
            continue
        engine.execute(_statement(name))
        engine.execute(f"COMMENT ON MACRO TABLE {name} IS {to_sql(literal(f'{about} {OWN_MARK}'))}")
        made.append(_described(database, name))
    return made


def drop_macros(database: Database) -> list[PublishedObject]:
    if not isinstance(database.engine, DuckDBEngine):
        return []
    return [_described(database, name) for name in _drop_own(database.engine)[0]]


@cache
def _statement(name: str) -> str:
    return _MACROS[name][0](SPELLINGS)


def _drop_own(engine: DuckDBEngine) -> tuple[list[str], list[str]]:
    """The names dropped, and the names that are the user's."""
    comments = {row[0]: row[1] for row in sorted(engine.fetch(_COMMENTS))}
    own = [name for name, comment in comments.items() if comment.endswith(OWN_MARK)]
    for name in own:
        engine.execute(f"DROP MACRO TABLE {name}")
    return own, [name for name in comments if name not in own]


def _described(database: Database, name: str) -> PublishedObject:
    return PublishedObject(name, "macro", database.label, _MACROS[name][1])
