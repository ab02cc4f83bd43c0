"""Counts the cells of each shape in each column, in one query."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call, matches, one_of
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text import spellings
from sqlkpi.sources.text.dates import may_hold_compact_dates, names_a_time
from sqlkpi.sources.text.spellings import Shape


@dataclass(frozen=True)
class Cells:
    """The cells of one column that are written alike."""

    shape: Shape
    detail: str
    """A number's unit, a marker's spelling, or the outline of a date."""
    rows: int
    example: str
    is_padded: bool = False


def trimmed(cell: exp.Expr, missing: Sequence[str] = ()) -> exp.Expr:
    """The cell without spaces around it, or NULL where that leaves nothing."""
    text = call("trim", cell)
    if not missing:
        return exp.Nullif(this=text, expression=sql.literal(""))
    return sql.when(exp.Not(this=one_of(text, ("", *missing))), text)


def profile(
    engine: Engine,
    rows: exp.Expr,
    names: Sequence[str],
    copies: exp.Expr | None,
    options: ReadOptions,
) -> Mapping[str, list[Cells]]:
    """`rows` has a text column of each name, and each of its rows stands for `copies`.

    Without `copies` the rows are streamed, in memory that does not depend on how many they are.
    """
    place, raw, cell, shape = map(sql.own, ("place", "raw", "cell", "shape"))
    stacked = exp.select(
        sql.as_own(call("unnest", list(range(len(names)))), "place"),
        sql.as_own(call("unnest", [sql.column(name) for name in names]), "raw"),
        sql.as_own(copies or sql.literal(1), "copies"),
        copy=False,
    ).from_(rows.copy(), copy=False)
    if copies:
        summed = sql.as_own(call("sum", sql.own("copies")), "copies")
        stacked = exp.select(place, raw, summed).from_(stacked.subquery()).group_by(place, raw)
    cells = _extended(stacked, trimmed(raw, options.missing), "cell")
    shaped = _extended(cells, _shape(cell, place, names, options), "shape")
    counted = exp.select(
        place,
        shape,
        _detail(cell, shape),
        call("sum", sql.own("copies")),
        call("min", cell),
        call("bool_or", exp.NullSafeNEQ(this=raw.copy(), expression=cell.copy())),
        copy=False,
    ).from_(shaped.subquery(copy=False), copy=False)
    counted = counted.where(sql.is_present(raw), copy=False)
    counted.set("group", exp.Group(all=True))
    found: dict[str, list[Cells]] = defaultdict(list)
    for index, name, detail, count, example, is_padded in engine.fetch(counted):
        found[names[index]].append(Cells(Shape(name), detail, count, example or "", is_padded))
    return {name: sorted(found[name], key=lambda each: each.example) for name in names}


def _extended(query: exp.Select, node: exp.Expr, name: str) -> exp.Select:
    wider = exp.select(exp.Star(), sql.as_own(node, name), copy=False)
    return wider.from_(query.subquery(copy=False), copy=False)


def _shape(cell: exp.Expr, place: exp.Expr, names: Sequence[str], options: ReadOptions) -> exp.Expr:
    def among(chosen: list[str]) -> exp.Expr:
        places = [sql.literal(names.index(name)) for name in chosen]
        return exp.In(this=place.copy(), expressions=places) if places else exp.false()

    tests = [(Shape.MARKER, sql.is_missing(cell))]
    if options.date_format:
        year = call("year", call("try_strptime", cell, options.date_format))
        may_be_date = exp.or_(
            among(list(filter(names_a_time, names))), exp.Not(this=matches(cell, r"\d+"))
        )
        tests.append((Shape.GIVEN_DATE, exp.and_(may_be_date, year >= 1000)))
    is_compact = matches(cell, spellings.COMPACT_DATE)
    patterns = {**spellings.NUMBER_PATTERNS, **spellings.DATE_PATTERNS, Shape.CODE: spellings.CODE}
    tests += [
        (Shape.COMPACT_DATE, exp.and_(among([*filter(may_hold_compact_dates, names)]), is_compact)),
        (Shape.WHOLE, matches(cell, patterns.pop(Shape.WHOLE))),
        (Shape.MARKER, call("lower", cell).isin(*spellings.MARKERS)),
        (Shape.TRUTH, call("lower", cell).isin("true", "false")),
        (Shape.WORD, matches(cell, r"\D*")),
        *((shape, matches(cell, pattern)) for shape, pattern in patterns.items()),
    ]
    branches = [(test, sql.literal(shape.value)) for shape, test in tests]
    return sql.first_of(branches, sql.literal(Shape.WORD.value))


def _detail(cell: exp.Expr, shape: exp.Expr) -> exp.Expr:
    plain = (Shape.WHOLE, Shape.POINT_EITHER_WAY, Shape.PLAIN_POINT)
    numbers = tuple(each.value for each in spellings.NUMBER_PATTERNS if each not in plain)
    iso = (Shape.ISO_DATE, Shape.ISO_STAMP)
    dates = tuple(each.value for each in spellings.DATE_PATTERNS if each not in iso)
    outline = call("regexp_replace", cell, r"\d\d?", "9", "g")
    return sql.first_of(
        [
            (shape.isin(Shape.MARKER.value), call("coalesce", cell, "")),
            (shape.isin(*numbers), call("regexp_extract", cell, spellings.UNIT)),
            (shape.isin(*dates, Shape.COMPACT_DATE.value), outline),
        ],
        sql.literal(""),
    )
