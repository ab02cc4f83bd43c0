"""What DuckDB's storage tells of a source without a scan, whatever the question's filters."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from sqlglot import exp

from sqlkpi.cells.array_scan import ArrayScan, Glance, array_scan
from sqlkpi.engines.base import Engine, Row
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.calls import call
from sqlkpi.query.names import literal, stacked, when
from sqlkpi.query.rows import Rows
from sqlkpi.sources.base import Relation
from sqlkpi.spec.column import ColumnType

# With fewer, a glance costs more than it can save.
_MANY_ROWS = 1_500_000
# More seldom fit an array, and a glance at them is wasted.
_MOST_KEYS = 6
# They are tried in turn, and a column with more tends to have many that a glance misses.
_MOST_LABELS = 150
_LEAST_SHARED = 0.6


@dataclass(frozen=True)
class Storage:
    engine: Engine
    relation: Relation
    facts: dict[Hashable, Any]

    def ends(self, value: exp.Expr) -> tuple[int, int] | None:
        """The least and greatest of a column of integers."""
        if not self._is_at_hand or not isinstance(value, exp.Column):
            return None
        if self.relation.columns[value.name].type not in (ColumnType.INTEGER, ColumnType.BOOLEAN):
            return None
        if (key := ("ends", value)) not in self.facts:
            recorded = self.relation.recorded_ends
            [found] = self.engine.fetch(recorded(value.name)) if recorded else [(None, None)]
            if None in found:
                found = self._look_up(exp.Min(this=value.copy()), exp.Max(this=value.copy()))
            self.facts[key] = found
        low, high = self.facts[key]
        return None if low is None else (int(low), int(high))

    def array_scan(self, values: Sequence[exp.Expr]) -> ArrayScan | None:
        """A quick way to group many rows by values that are few."""
        if not 2 <= len(values) <= _MOST_KEYS or not (glances := self._glances(values)):
            return None
        assert isinstance(self.engine, DuckDBEngine)
        return array_scan(self.engine, self._rows(), values, glances)

    def with_dictionary(self, values: Sequence[exp.Expr]) -> frozenset[exp.Expr]:
        return frozenset(value for value, glance in self._glances(values).items() if glance.labels)

    @property
    def _is_at_hand(self) -> bool:
        return self.relation.samples is not None and self.relation.tally is None

    def _rows(self) -> int:
        if "stored rows" not in self.facts:
            self._look_up()
        rows: int = self.facts["stored rows"]
        return rows

    def _look_up(self, *statistics: exp.Expr) -> Row:
        """The count comes free with them."""
        everything = Rows(self.relation.query.subquery("source"))
        query = everything.select(exp.Count(this=exp.Star()), *statistics)
        [(self.facts["stored rows"], *found)] = self.engine.fetch(query)
        return tuple(found)

    def _glances(self, values: Sequence[exp.Expr]) -> dict[exp.Expr, Glance]:
        columns = [value for value in dict.fromkeys(values) if isinstance(value, exp.Column)]
        if not columns or not self._is_at_hand or self._rows() < _MANY_ROWS:
            return {}
        known: dict[exp.Expr, Glance] = self.facts.setdefault("glances", {})
        if new := [each for each in columns if each not in known]:
            known.update(zip(new, self._glance_at(new), strict=True))
        return {each: known[each] for each in columns}

    def _glance_at(self, columns: Sequence[exp.Column]) -> Iterator[Glance]:
        assert self.relation.samples is not None
        texts = {c for c in columns if self.relation.columns[c.name].sql_type == "VARCHAR"}

        def look(at: int, sample: exp.Select) -> exp.Select:
            query = Rows(sample.subquery("glanced", copy=False)).select(literal(at))
            for each in columns:
                query.select(_labels(each) if each in texts else _count(each), copy=False)
                query.select(exp.Max(this=call("vector_type", each)), copy=False)
            return query

        looks = starmap(look, enumerate(self.relation.samples(self._rows())))
        found = sorted(self.engine.fetch(stacked(list(looks))))
        first, last = found[0], found[-1]
        for each, early, late, layout in zip(
            columns, first[1::2], last[1::2], first[2::2], strict=True
        ):
            if each in texts:
                yield _of_text(early or [], late or [], layout == "DICTIONARY_VECTOR")
            else:
                yield Glance(max(early or 0, late or 0))


def _count(value: exp.Expr) -> exp.Expr:
    """From a list: a DISTINCT aggregate sets up a hash table, which takes longer than a glance."""
    return call("list_unique", call("list", value))


def _labels(text: exp.Expr) -> exp.Expr:
    present = call("list_distinct", call("list", text))
    has_gaps = exp.Count(this=text.copy()) < exp.Count(this=exp.Star())
    return when(has_gaps, call("list_append", present, None), present)


def _of_text(early: list[str | None], late: list[str | None], has_dictionary: bool) -> Glance:
    labels = tuple(dict.fromkeys([*early, *late]))
    # Where the labels drift, or the rows are sorted by them, most rows have yet others.
    is_steady = len({*early} & {*late}) > _LEAST_SHARED * len(labels)
    is_useful = has_dictionary and is_steady and len(labels) <= _MOST_LABELS
    return Glance(len(labels), labels if is_useful else ())
