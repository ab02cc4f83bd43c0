"""Cross tables of a few dimensions each, counted by the engine."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import prod

from sqlglot import exp

from sqlkpi.analysis.search.coding import Coded
from sqlkpi.query.coded import place, tally
from sqlkpi.query.names import as_own, own, own_table
from sqlkpi.stats.arrays import Floats

Crossing = tuple[int, ...]
"""Some axes, in ascending order."""

LARGEST_TABLE = 2**18
_LARGEST_SHARED = 2**14
_ROWS_PER_SHARED_CELL = 16
_CELLS_PER_QUERY = 2**19
_TABLES_PER_QUERY = 64


def shape_of(coded: Coded, crossing: Crossing) -> list[int]:
    return [len(coded.axes[axis].bands) - 1 for axis in crossing]


def crosstabs(
    coded: Coded, crossings: Sequence[Crossing], terms: Mapping[str, exp.Expr] | None = None
) -> Iterator[tuple[Crossing, Floats]]:
    """For each crossing, the sums (or those of `terms`) by the bands of each of its axes."""
    is_cheap = terms is None
    terms = terms or {name: own(name) for name in coded.sums}
    tables = _shared(coded, crossings)
    bands = {axis: f"band_{axis}" for axis in sorted({axis for each in tables for axis in each})}
    selected = [as_own(coded.band(axis), name) for axis, name in bands.items()]
    banded = coded.select(*selected, *map(as_own, terms.values(), terms))
    with coded.step("banded", banded, len(tables), is_cheap) as step:
        for batch in _batches(coded, tables):
            shapes = [shape_of(coded, table) for table in batch]
            places = map(place, ([bands[axis] for axis in table] for table in batch), shapes)
            parts = [tally(at, key, [*terms], own_table("banded")) for at, key in enumerate(places)]
            found = coded.tallies(parts, list(map(prod, shapes)), step.copy())
            for (table, served), shape, flat in zip(batch.items(), shapes, found, strict=True):
                for crossing in served:
                    others = tuple(at + 1 for at, axis in enumerate(table) if axis not in crossing)
                    yield crossing, flat.reshape(-1, *shape).sum(axis=others)


def _shared(coded: Coded, crossings: Sequence[Crossing]) -> dict[Crossing, list[Crossing]]:
    """The tables to count, and the crossings that each serves.

    Each table costs a pass over the cells whatever its size, so small crossings share one.
    """
    sizes = shape_of(coded, tuple(range(len(coded.axes))))
    room = min(_LARGEST_SHARED, coded.n / _ROWS_PER_SHARED_CELL)
    waiting, widest = set(crossings), max(map(len, crossings), default=0)

    def served(axes: Sequence[int]) -> list[Crossing]:
        subsets = (combinations(sorted(axes), width + 1) for width in range(widest))
        return [crossing for each in subsets for crossing in each if crossing in waiting]

    tables = {}
    for crossing in sorted(crossings, key=lambda each: (-len(each), each)):
        if crossing not in waiting:
            continue
        table = list(crossing)
        while True:
            spare = room / prod(sizes[axis] for axis in table)
            fitting = [a for a, size in enumerate(sizes) if a not in table and 1 < size <= spare]
            best = max(fitting, key=lambda a: (len(served([*table, a])), -sizes[a]), default=None)
            if best is None or served([*table, best]) == served(table):
                break
            table.append(best)
        tables[tuple(sorted(table))] = served(table)
        waiting.difference_update(served(table))
    return tables


def _batches(
    coded: Coded, tables: Mapping[Crossing, list[Crossing]]
) -> Iterator[dict[Crossing, list[Crossing]]]:
    batch: dict[Crossing, list[Crossing]] = {}
    cells = 0
    for table, served in tables.items():
        batch[table] = served
        cells += prod(shape_of(coded, table))
        if cells >= _CELLS_PER_QUERY or len(batch) >= _TABLES_PER_QUERY:
            yield batch
            batch, cells = {}, 0
    if batch:
        yield batch
