"""What is to be published, resolved against the source, and the live views of it."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlglot import exp

from sqlkpi import limits
from sqlkpi.analysis.choosing import usable
from sqlkpi.analysis.gain import RANKABLE
from sqlkpi.analysis.tree import MEASURABLE, best_order
from sqlkpi.cells.dimensions import By
from sqlkpi.cells.question import Question, ask
from sqlkpi.cells.reader import Reader
from sqlkpi.errors import LimitError
from sqlkpi.query.conditions import all_of
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.gain import gain_query, gain_steps
from sqlkpi.query.names import cast, column
from sqlkpi.query.periods import period_start
from sqlkpi.query.rollup import tree_steps
from sqlkpi.query.rows import Rows
from sqlkpi.query.steps import Steps
from sqlkpi.query.views import dimension_columns, tree_view, trend_view
from sqlkpi.query.zones import in_utc
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.store.publish_parts import Part


@dataclass(frozen=True)
class Subject:
    """The question behind each part, or None where the part does not apply."""

    whole: Question
    tree: Question | None
    gain: Question | None
    trend: Question | None
    calendar: Calendar

    @property
    def is_whole(self) -> bool:
        """Whether `n` cannot be a fraction."""
        reader = self.whole.reader
        return reader.weight is None or reader.type_of(reader.weight) is ColumnType.INTEGER

    def part(self, suffix: str, query: exp.Select, *, is_view: bool = False) -> Part:
        kpi, calendar = self.whole.kpi.text, self.calendar
        dimensions = self.tree.dimensions if self.tree and suffix == "tree" else ()
        levels = ", ".join(each.name for each in dimensions)
        about = {
            "tree": f"{kpi} for every segment{f', by {levels}' if levels else ''}.",
            "gain": f"What each dimension tells about {kpi}, best first.",
            "trend": f"{kpi} by {calendar.period} ({calendar.timezone}).",
        }
        columns = {
            name: f"Level {at + 1}: {_described(dimensions[at])}."
            for at, name in enumerate(dimension_columns(dimensions))
        }
        return Part(suffix, query, about[suffix], is_view, columns)


def resolve(
    reader: Reader, kpi: str, by: By | None, bins: int | None, calendar: Calendar
) -> Subject:
    time = reader.time_column() if reader.time is not None else None
    whole = tree = ask(reader, kpi, by, bins=bins, also=[time[0]] if time else ())
    is_measurable, is_rankable = whole.kpi.kind in MEASURABLE, whole.kpi.kind in RANKABLE
    if by is None:
        whole = usable(whole)[0]
        tree = best_order(whole) if is_measurable else whole
    if not is_measurable:
        reader.note(f"There is no tree or trend, as {kpi} holds classes. Give --kpi a condition.")
    if not is_rankable:
        reader.note(f"There is no gain, as {kpi} is not a rate, a mean or a ratio.")
    elif not whole.dimensions:
        reader.note("There is no gain, as no column is usable as a dimension.")
    trend = None
    if is_measurable:
        if len(tree.dimensions) > limits.TREE_LEVELS:
            raise LimitError(f"A tree has at most {limits.TREE_LEVELS} levels. Shorten --by.")
        if time:
            moment = (
                time[0] if time[1] is ColumnType.TIMESTAMPTZ else in_utc(time[0], _zoned(reader))
            )
            period = Dimension("period", period_start(moment, time[1], calendar), ColumnType.DATE)
            trend = _plain(whole).about([period])
    return Subject(
        whole=whole,
        tree=_plain(tree) if is_measurable else None,
        gain=_plain(whole) if is_rankable and whole.dimensions else None,
        trend=trend,
        calendar=calendar,
    )


def live_views(subject: Subject) -> list[Part]:
    queries = {}
    if tree := subject.tree:
        queries["tree"] = tree_view(steps_of(tree), tree.dimensions, is_whole=subject.is_whole)
    if gain := subject.gain:
        inflation = gain.clustering.inflation
        steps = gain_steps(_rows(gain), gain.kpi, gain.dimensions, gain.unit, inflation)
        queries["gain"] = gain_query(steps)
    if trend := subject.trend:
        queries["trend"] = trend_view(steps_of(trend), is_whole=subject.is_whole)
    parts = [subject.part(suffix, query, is_view=True) for suffix, query in queries.items()]
    reader = subject.whole.reader
    parts.append(_source_view(reader))
    if not reader.use().follows_new_files:
        reader.note("The views read the files that are there now. Publish again to add later ones.")
    if reader.engine.dialect == "duckdb":
        for part in parts:
            _anchor_paths(part.query)
    only = f" Only rows where {to_sql(all_of(reader.filters))}." if reader.filters else ""
    return [replace(part, about=part.about + only) for part in parts]


def steps_of(question: Question) -> Steps:
    return tree_steps(_rows(question), question.kpi, question.dimensions, question.unit)


def _source_view(reader: Reader) -> Part:
    """Only the scored rows read it, so dropping an unrelated column breaks no other view."""
    reader.use(optional=reader.names)
    origin = reader.use().query.subquery("source")
    query = Rows(origin, _filters(reader)).select(*map(column, reader.names))
    columns = {name: f"The source's column {name}." for name in reader.names}
    return Part("source", query, f"The rows of {reader.source.label}, typed.", True, columns)


def _anchor_paths(query: exp.Select) -> None:
    """A --query may name files from the working directory, which a view does not remember."""
    for table in query.find_all(exp.Table):
        place = table.this
        if isinstance(place, exp.Func) and (given := next(place.iter_expressions(), None)):
            texts = given.expressions if isinstance(given, exp.Array) else [given]
            paths = [each for each in texts if each.is_string]
        else:
            paths = [place] if isinstance(place, exp.Identifier) and "." in place.name else []
        for path in paths:
            if not Path(path.name).is_absolute() and glob.glob(path.name, recursive=True):  # noqa: PTH207
                path.set("this", str(Path(glob.escape(str(Path.cwd()))) / path.name))


def _rows(question: Question) -> Rows:
    return replace(question.source_rows(), filters=_filters(question.reader))


def _filters(reader: Reader) -> tuple[exp.Expr, ...]:
    return tuple(in_utc(each, _zoned(reader)) for each in reader.filters)


def _zoned(reader: Reader) -> Sequence[str]:
    columns = reader.use().columns
    return [name for name, found in columns.items() if found.type is ColumnType.TIMESTAMPTZ]


def _plain(question: Question) -> Question:
    """With values that read the same in every client, whatever its time zone."""
    reader, kpi, zoned = question.reader, question.kpi, _zoned(question.reader)
    dimensions = []
    for each in question.dimensions:
        node, found = in_utc(each.expression, zoned), each.type
        if found is ColumnType.OTHER:
            node, found = cast(node, "TEXT"), ColumnType.TEXT
        elif found is ColumnType.TIMESTAMPTZ:
            found = reader.type_of(node)
        dimensions.append(replace(each, expression=node, type=found))
    kpi = replace(
        kpi, outcome=in_utc(kpi.outcome, zoned), base=kpi.base and in_utc(kpi.base, zoned)
    )
    return replace(question, kpi=kpi, dimensions=tuple(dimensions))


def _described(dimension: Dimension) -> str:
    is_column = isinstance(dimension.expression, exp.Column)
    text = dimension.name if is_column else to_sql(dimension.expression)
    return text if dimension.edges is None else f"{text}, in ranges"
