"""The quickest scan that DuckDB has: it counts each row into an array with a slot for each cell.

A glance at the stored rows suggests the labels. Rows with any other are counted the plain way, so
the glance decides how long the scan takes, never what it finds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.enums import Labels, grouped_by_enums
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import Terms, grouped_by

# Each thread fills and reads an array of its own, outside the memory limit.
_MOST_BITS, _ROWS_PER_SLOT = 20, 8
# What is taken for a range or a formula, which the glance does not work out.
_GUESSED_VALUES = 12


class Glance(NamedTuple):
    values: int
    labels: tuple[str | None, ...] = ()
    """Only for text that is stored with a dictionary. Other text is slow to look up."""


@dataclass(frozen=True)
class ArrayScan:
    engine: DuckDBEngine
    labels: Labels
    bits: int

    def keep(self, rows: Rows, keys: Terms, terms: Terms) -> exp.Table:
        """`grouped_by`, in a kept table."""
        used = filter(None, [*keys.values(), *terms.values(), rows.weight])
        with self.engine.setting("perfect_ht_threshold", self.bits):
            # A subquery may read columns that the shared scan would not pass on.
            if not self.labels or any(each.find(exp.Query) for each in used):
                return self.engine.keep(grouped_by(rows, keys, terms))
            return self.engine.keep(grouped_by_enums(rows, keys, terms, self.labels))


def array_scan(
    engine: DuckDBEngine, rows: int, values: Sequence[exp.Expr], glances: dict[exp.Expr, Glance]
) -> ArrayScan | None:
    """None where there may be too many cells."""
    bits = min((rows // engine.threads // _ROWS_PER_SLOT).bit_length() - 1, _MOST_BITS)
    sizes = (glances[value].values if value in glances else _GUESSED_VALUES for value in values)
    if sum((size + 1).bit_length() for size in sizes) > bits:
        return None
    labels = {value: glance.labels for value, glance in glances.items() if glance.labels}
    return ArrayScan(engine, labels, bits)
