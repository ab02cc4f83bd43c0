"""The quickest scan that DuckDB has: it counts each row into an array with a slot for each cell.

A glance at the stored rows suggests the labels. Rows with any other are counted afterwards, so
the glance decides how long the scan takes, never what it finds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.calls import call
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.enums import Labels, grouped_by_enums, has_other_label
from sqlkpi.query.names import count_distinct, is_missing, own
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import Terms, grouped_by
from sqlkpi.sources.base import Relation

FEWEST_ROWS = 1_500_000
# Each thread fills and reads an array of its own, outside the memory limit.
_MOST_BITS, _ROWS_PER_SLOT = 20, 8
# What is taken for a range or a formula, which the glance does not work out.
_GUESSED_VALUES = 12


class Glance(NamedTuple):
    values: int
    is_text: bool = False
    labels: tuple[str | None, ...] = ()
    """Only for text that is stored with a dictionary. Other text is slow to cast."""


def repays_a_glance(rows: int) -> bool:
    return rows >= FEWEST_ROWS


def glance_at(engine: Engine, relation: Relation, columns: Sequence[exp.Expr]) -> Iterator[Glance]:
    assert relation.sample is not None
    texts = {each for each in columns if relation.columns[each.name].sql_type == "VARCHAR"}
    looks: list[exp.Expr] = []
    for each in columns:
        listed = call("list", exp.Distinct(expressions=[each.copy()]))
        looks.append(listed if each in texts else count_distinct(each.copy()))
        looks.append(exp.Max(this=call("vector_type", each)))
    [found] = engine.fetch(Rows(relation.sample.subquery("glanced")).select(*looks))
    for each, seen, layout in zip(columns, found[::2], found[1::2], strict=True):
        if each not in texts:
            yield Glance(seen)
            continue
        # The text of an ENUM cannot hold a NUL.
        labels = tuple(label for label in seen or () if "\0" not in (label or ""))
        # A lone label suggests rows that are sorted by it, so that most have another.
        is_useful = layout == "DICTIONARY_VECTOR" and len(labels) > 1
        yield Glance(len(labels), True, labels if is_useful else ())


@dataclass(frozen=True)
class ArrayScan:
    engine: DuckDBEngine
    labels: Labels
    bits: int
    has_plain_text: bool
    """Whether DuckDB will need a hash table after all."""

    def keep(self, rows: Rows, keys: Terms, terms: Terms) -> exp.Table:
        """`grouped_by`, in a kept table."""
        engine, plain = self.engine, grouped_by(rows, keys, terms)
        with engine.setting("perfect_ht_threshold", self.bits):
            if not self.labels:
                return engine.keep(plain)
            # Made from the plain query, the columns keep their collations.
            table = engine.keep(plain.limit(0, copy=False))
            try:
                self._fill(to_sql(table), rows, keys, terms)
            except BaseException:
                engine.release(table)
                raise
        return table

    def _fill(self, table: str, rows: Rows, keys: Terms, terms: Terms) -> None:
        cells = to_sql(grouped_by_enums(rows, keys, terms, self.labels))
        is_unlisted = to_sql(is_missing(own(next(iter(terms)))))
        statements = f"INSERT INTO {table} {cells}; DELETE FROM {table} WHERE {is_unlisted}"
        [(deleted,)] = self.engine.fetch(statements)
        if deleted:
            others = replace(rows, filters=(*rows.filters, has_other_label(self.labels)))
            self.engine.execute(f"INSERT INTO {table} {to_sql(grouped_by(others, keys, terms))}")


def array_scan(
    engine: DuckDBEngine, rows: int, values: Sequence[exp.Expr], glances: dict[exp.Expr, Glance]
) -> ArrayScan | None:
    """None where there may be too many cells."""
    bits = min((rows // engine.threads // _ROWS_PER_SLOT).bit_length() - 1, _MOST_BITS)
    sizes = (glances[value].values if value in glances else _GUESSED_VALUES for value in values)
    if sum((size + 1).bit_length() for size in sizes) > bits:
        return None
    labels = {value: glance.labels for value, glance in glances.items() if glance.labels}
    return ArrayScan(
        engine, labels, bits, any(g.is_text and not g.labels for g in glances.values())
    )
