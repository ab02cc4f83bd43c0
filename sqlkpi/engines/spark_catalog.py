"""Finding and replacing tables and views on Spark, which has no transactions.

Each table is written in full under another name. Only when all are written does each take the
place of the earlier one, by two renames that are undone if any of them fails.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from sqlkpi.engines.base import ListedTable, StoredObject
from sqlkpi.engines.remote import stored_tables
from sqlkpi.errors import Error, UsageError
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.rewriting import is_native

_NEW, _OLD = "_sqlkpi_new_", "_sqlkpi_old_"


@dataclass(frozen=True)
class _Change:
    new: StoredObject | None
    query: exp.Query | None = None


class SparkCatalog:
    def __init__(self, call: Callable[[Callable[[Any], Any]], Any]) -> None:
        self._call = call
        self._changes: dict[str, _Change] | None = None
        self._written: set[str] = set()

    def tables(self) -> list[ListedTable]:
        return [
            ListedTable(
                None if each.isTemporary else ".".join(each.namespace),
                each.name,
                each.tableType == "VIEW",
                each.description or "",
                is_visible=True,
            )
            for each in self._call(lambda spark: spark.catalog.listTables())
        ]

    def table(self, parts: Sequence[str], *, refresh: bool) -> exp.Table | None:
        if (found := self._look_up(parts, refresh=refresh)) is None:
            return None
        if found.isTemporary:
            return names.table(*reversed(parts))
        catalog = found.catalog if found.catalog != "spark_catalog" else None
        return names.table(found.name, ".".join(found.namespace), catalog)

    def find(self, name: str) -> StoredObject | None:
        if self._changes is None:
            return self._stored(name)
        if name.lower() in self._changes:
            return self._changes[name.lower()].new
        if (found := self._stored(name)) is None and (aside := self._stored(_OLD + name)):
            # An earlier run was cut off between its two renames.
            self._rename(aside.kind, aside.name, name)
            return self._stored(name)
        return found

    def put(self, new: StoredObject, query: exp.Query, earlier: StoredObject | None) -> None:
        assert self._changes is not None
        if not re.fullmatch(r"\w+", new.name, re.ASCII):
            raise UsageError(f"Spark takes only letters, digits and _ in a name, not {new.name!r}.")
        if not new.is_view:
            self._discard(_NEW + new.name)
            self._written.add(_NEW + new.name)
            self._create(new, _NEW + new.name, self.as_staged(query))
        self._changes.pop(new.name.lower(), None)  # Views are made in the order they were put.
        self._changes[new.name.lower()] = _Change(new, query.copy())

    def drop(self, found: StoredObject) -> None:
        assert self._changes is not None
        self._changes[found.name.lower()] = _Change(None)

    def stage(self, name: str) -> None:
        """Rows that are then added to the table go to a copy, so that a failure undoes them too."""
        if self._changes is None or name.lower() in self._changes:
            return
        if (found := self.find(name)) is not None and found.is_own:
            self.put(found, exp.select("*").from_(names.table(name)), found)

    def as_staged(self, query: Any) -> Any:
        """The query, reading what has been put in this transaction."""
        if not self._changes:
            return query
        query = query.copy()
        for table in stored_tables(query):
            change = self._changes.get(table.name.lower())
            if table.db or is_native(table) or change is None or change.new is None:
                continue
            alias = names.identifier(table.alias_or_name)
            if change.new.is_view:
                table.replace(self.as_staged(change.query).subquery(alias))
                continue
            table.set("this", names.identifier(_NEW + change.new.name))
            if isinstance(table.parent, exp.From | exp.Join):
                table.set("alias", exp.TableAlias(this=alias))
        return query

    @contextmanager
    def staging(self) -> Iterator[None]:
        changes: dict[str, _Change] = {}
        self._changes, self._written = changes, set()
        try:
            yield
            with ExitStack() as undo:
                for name, change in changes.items():
                    self._swap(name, change, undo)
                undo.pop_all()
            for name in changes:
                with suppress(Error):
                    self._discard(_OLD + name)
        except BaseException:
            for name in self._written:
                with suppress(Error):
                    self._discard(name)
            raise
        finally:
            self._changes = None

    def _swap(self, name: str, change: _Change, undo: ExitStack) -> None:
        if (earlier := self._stored(name)) is not None:
            self._discard(_OLD + name)
            undo.callback(self._restore, name)
            self._rename(earlier.kind, name, _OLD + name)
        else:
            undo.callback(self._discard, name)
        if change.new is not None and change.new.is_view:
            self._create(change.new, name, change.query)
        elif change.new is not None:
            self._rename("TABLE", _NEW + name, name)

    def _restore(self, name: str) -> None:
        if (aside := self._stored(_OLD + name)) is not None:
            self._discard(name)
            self._rename(aside.kind, aside.name, name)

    def _create(self, new: StoredObject, name: str, query: Any) -> None:
        comment = _sql(names.literal(new.comment))
        self._run(f"CREATE {new.kind} {_quoted(name)} COMMENT {comment} AS {_sql(query)}")

    def _rename(self, kind: str, name: str, to: str) -> None:
        self._run(f"ALTER {kind} {_quoted(name)} RENAME TO {_quoted(to)}")

    def _discard(self, name: str) -> None:
        if (found := self._stored(name)) is not None:
            self._run(f"DROP {found.kind} {_quoted(name)}")

    def _stored(self, name: str) -> StoredObject | None:
        if (found := self._look_up([name], refresh=name.startswith("_sqlkpi_"))) is None:
            return None
        is_view = found.isTemporary or found.tableType == "VIEW"
        return StoredObject(found.name, is_view, found.description or "")

    def _look_up(self, parts: Sequence[str], *, refresh: bool) -> Any:
        spelt = ".".join(map(_quoted, parts))

        def look_up(spark: Any) -> Any:
            if not spark.catalog.tableExists(spelt):
                return None
            if refresh:
                spark.catalog.refreshTable(spelt)
            return spark.catalog.getTable(spelt)

        return self._call(look_up)

    def _run(self, sql: str) -> None:
        self._call(lambda spark: spark.sql(sql))


def _sql(node: exp.Expr) -> str:
    return to_sql(node, "spark")


def _quoted(name: str) -> str:
    return _sql(names.identifier(name))
