"""A few cells that stand for a whole column of text when its type is chosen."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.sources.base import COPIES
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.columns import read_columns
from sqlkpi.sources.text.profile import profile
from sqlkpi.sources.text.spellings import DATE_PATTERNS, Marks, Shape

_DATES = {*DATE_PATTERNS, Shape.COMPACT_DATE}


class Specimen(NamedTuple):
    column: str
    kind: str
    """Cells of one kind are written alike."""
    cell: str
    rows: int


def specimens_of(
    engine: Engine, rows: exp.Expr, names: Sequence[str], options: ReadOptions
) -> list[Specimen]:
    found = profile(engine, rows, names, sql.literal(1), options) if names else {}
    specimens = [
        Specimen(
            name,
            f"{cells.shape.value} {cells.is_padded} {cells.detail}",
            " " * cells.is_padded + cells.example,
            cells.rows,
        )
        for name, column in found.items()
        for cells in column
    ]
    # The 30th of February is written like any other date, and still decides the column's type.
    if dated := [name for name in found if any(cells.shape in _DATES for cells in found[name])]:
        for name, reading in read_columns(engine, rows, dated, Marks(), options).items():
            if reading.problem:
                specimens.append(Specimen(name, reading.problem.cell, reading.problem.cell, 0))
    return specimens


def as_rows(specimens: Iterable[Specimen], names: Sequence[str]) -> exp.Subquery:
    """The columns `names` and COPIES, from which the same types follow as from all the cells."""
    merged: dict[tuple[str, str], Specimen] = {}
    for each in specimens:
        if other := merged.get((each.column, each.kind)):
            each = each._replace(cell=min(each.cell, other.cell), rows=each.rows + other.rows)
        merged[each.column, each.kind] = each
    listed = [*merged.values(), Specimen("", "", "", 0)]
    fields: Mapping[str, list[object]] = {
        "name": [each.column for each in listed],
        "cell": [each.cell for each in listed],
        "copies": [each.rows for each in listed],
    }
    stacked = exp.select(*(sql.as_own(call("unnest", v), name) for name, v in fields.items()))
    columns = [
        sql.named(sql.when(sql.own("name").eq(sql.literal(name)), sql.own("cell")), name)
        for name in names
    ]
    spread = exp.select(*columns, sql.named(sql.own("copies"), COPIES), copy=False)
    return spread.from_(stacked.subquery(copy=False), copy=False).subquery(copy=False)
