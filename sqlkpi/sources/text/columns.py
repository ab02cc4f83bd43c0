"""The readings of a set of text columns, from the rows that hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.errors import listing
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.choosing import choose, misfit
from sqlkpi.sources.text.profile import profile
from sqlkpi.sources.text.reading import Reading
from sqlkpi.sources.text.spellings import Marks

Readings = Mapping[str, Reading]


def read_columns(
    engine: Engine,
    rows: exp.Expr,
    names: Sequence[str],
    marks: Marks,
    options: ReadOptions,
    copies: exp.Expr | None = None,
) -> dict[str, Reading]:
    """`options.text` holds exact names. Each of `rows` stands for `copies`, by default one."""
    readings = dict.fromkeys(names, Reading(missing=tuple(options.missing)))
    if unknown := [name for name in names if name not in options.text]:
        columns = profile(engine, rows, unknown, copies, options)
        readings |= {name: choose(name, columns[name], marks, options) for name in unknown}
    if times := [name for name in names if readings[name].type.is_time]:
        # The 30th of February has the shape of a date.
        failing = [
            call("min", sql.when(readings[name].fails_on(cell), call("trim", cell)))
            for name in times
            for cell in [sql.column(name)]
        ]
        [cells] = engine.fetch(exp.select(*failing, copy=False).from_(rows.copy(), copy=False))
        for name, cell in zip(times, cells, strict=True):
            if cell is not None:
                labels = Reading(missing=tuple(options.missing), is_doubtful=True)
                readings[name] = replace(labels, problem=misfit(cell, "a date"))
    return readings


def lookalike_notes(
    engine: Engine, rows: exp.Expr, labels: Mapping[str, exp.Expr]
) -> dict[str, str]:
    """For each column of labels, a note on values that differ only in case or accent encoding."""
    if not labels:
        return {}
    place, label = sql.own("place"), sql.own("label")
    stacked = exp.select(
        sql.as_own(call("unnest", list(range(len(labels)))), "place"),
        sql.as_own(call("unnest", list(labels.values())), "label"),
        copy=False,
    ).from_(rows.copy(), copy=False)
    alike = (
        exp.select(place, sql.as_own(call("list_sort", call("list", label)), "spellings"))
        .from_(stacked.distinct(copy=False).subquery(copy=False), copy=False)
        .group_by(place, call("lower", call("nfc_normalize", label)), copy=False)
        .having(call("count", label) > 1, copy=False)
    )
    first = exp.select(place, call("min", sql.own("spellings"))).from_(alike.subquery(copy=False))
    names = list(labels)
    return {
        names[index]: f"In {names[index]!r}, {listing(map(repr, spellings), 4)} differ only in "
        "letter case or in how accents are stored, and make separate segments."
        for index, spellings in engine.fetch(first.group_by(place, copy=False))
    }
