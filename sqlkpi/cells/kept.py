"""Cells held in the engine, so that later questions need not scan again."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from sqlkpi.cells.array_scan import ArrayScan
from sqlkpi.engines.base import Engine
from sqlkpi.query.names import own
from sqlkpi.query.parse import is_repeatable
from sqlkpi.query.rows import ONE, Rows
from sqlkpi.query.sums import grouped_by

_MOST_TABLES = 8


@dataclass(frozen=True)
class _Entry:
    table: exp.Table
    rows: Rows
    filters: frozenset[exp.Expr]
    is_repeatable: bool


class KeptCells:
    """Shared by an opened source and its filtered views, which all have one weight."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._entries: list[_Entry] = []
        self._version: Hashable | None = None
        self.facts: dict[Hashable, Any] = {}
        """Small findings about the source, such as ranges. They last as long as the cells."""

    def begin(self, version: Hashable | None) -> None:
        if version is None or version != self._version:
            self._release(self._entries)
            self.facts.clear()
        self._version = version

    def end(self) -> None:
        lasting = [e for e in self._entries if e.is_repeatable and self._version is not None]
        self._release([e for e in self._entries if e not in lasting[-_MOST_TABLES:]])

    def find(
        self, filters: Sequence[exp.Expr], values: Sequence[exp.Expr], terms: Sequence[exp.Expr]
    ) -> Rows | None:
        """Cells that give exactly what the source would under `filters`."""
        for entry in reversed(self._entries):
            further = tuple(each for each in filters if each not in entry.filters)
            if entry.filters <= set(filters) and entry.rows.covers([*values, *further], terms):
                return replace(entry.rows, filters=further)
        return None

    def keep(
        self,
        rows: Rows,
        values: Sequence[exp.Expr],
        terms: Sequence[exp.Expr],
        scan: ArrayScan | None = None,
    ) -> Rows:
        """`rows` grouped by `values`, or `rows` themselves where the engine keeps nothing."""
        keys = {value: f"key_{at}" for at, value in enumerate(dict.fromkeys(values))}
        derivable = Rows(rows.origin, keys=keys).covers
        summed = dict.fromkeys(term for term in terms if not derivable([term]))
        sums = {term: f"sum_{at}" for at, term in enumerate(summed)}
        grouping = rows, _by_name(keys), {"copies": ONE} | _by_name(sums)
        table = scan.keep(*grouping) if scan else self._engine.keep(grouped_by(*grouping))
        if table is None:
            return rows
        cells = Rows(table, weight=own("copies"), keys=keys, sums=sums)
        repeatable = all(map(is_repeatable, [*rows.filters, *keys, *sums]))
        self._entries.append(_Entry(table, cells, frozenset(rows.filters), repeatable))
        return cells

    def coarsen(
        self, filters: Sequence[exp.Expr], values: Sequence[exp.Expr], terms: Sequence[exp.Expr]
    ) -> None:
        """Group kept cells again by fewer values, so that later questions read fewer of them."""
        finer = self.find(filters, values, terms)
        if finer is not None and self.keep(finer, values, terms) is not finer:
            entry = self._entries[-1]
            lasts = entry.is_repeatable and all(map(is_repeatable, filters))
            self._entries[-1] = replace(entry, filters=frozenset(filters), is_repeatable=lasts)

    def _release(self, entries: Sequence[_Entry]) -> None:
        for entry in list(entries):
            self._entries.remove(entry)
            self._engine.release(entry.table)


def _by_name(columns: dict[exp.Expr, str]) -> dict[str, exp.Expr]:
    return {name: node for node, name in columns.items()}
