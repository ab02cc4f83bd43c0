"""One question's access to a source: its columns, their types, and the quickest rows to read."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

from sqlglot import exp

from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.storage import Storage
from sqlkpi.engines.base import Row
from sqlkpi.errors import InputError, UsageError
from sqlkpi.query.names import (
    as_own,
    cast,
    column,
    count_distinct,
    double,
    is_missing,
    is_present,
    literal,
    own,
)
from sqlkpi.query.parse import columns_in, is_repeatable, parse_expression
from sqlkpi.query.rows import Rows, one_if
from sqlkpi.query.spelt_times import read_time
from sqlkpi.sources.base import COPIES, Relation, Source
from sqlkpi.spec.column import ColumnType

T = TypeVar("T")

HEAD_ROWS = 4096


class Reader:
    def __init__(
        self,
        source: Source,
        kept: KeptCells,
        filters: Sequence[str],
        weight: str | None,
        unit: str | None,
        time: str | None,
    ) -> None:
        self.source, self.engine, self._kept = source, source.engine, kept
        self.names, self.facts = source.names(), kept.facts
        self.filters = tuple(
            part for text in filters for part in _conjuncts(self.parse(text, "--where"))
        )
        self.weight = None if weight is None else self.parse(weight, "--weight")
        self.unit = None if unit is None else self.parse(unit, "--unit")
        self.time = None if time is None else self.parse(time, "--time")
        self.notes: list[str] = []
        self._relation: Relation | None = None
        self._weight_is_checked = weight is None
        self._types: dict[exp.Expr, ColumnType] = {}
        self._passing_facts: dict[Hashable, Any] = {}

    def parse(self, text: str, option: str) -> exp.Expr:
        """An expression with a value for each row."""
        node = parse_expression(text, self.names, option).unalias()
        require_row_level(node, option)
        return node

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def use(self, *expressions: exp.Expr | None, optional: Sequence[str] = ()) -> Relation:
        """Type the columns in play. Name them all at once, so that a text file is read once.

        An `optional` column that cannot be typed is left as text rather than refused.
        """
        needed = columns_in(*expressions, *self.filters, self.weight, self.unit)
        known = self._relation.columns if self._relation else {}
        if self._relation is None or not {*needed, *optional} <= known.keys():
            wanted = {*known, *needed, *optional}
            self._relation = self.source.relation([n for n in self.names if n in wanted])
        for name in ("", *needed):
            if name in self._relation.problems:
                raise InputError(self._relation.problems[name])
            for note in self._relation.notes.get(name, ()):
                self.note(note)
        return self._relation

    def type_of(self, expression: exp.Expr) -> ColumnType:
        relation = self.use(expression)
        if isinstance(expression, exp.Column):
            return relation.columns[expression.name].type
        if expression not in self._types:
            probe = Rows(relation.query.subquery("source")).select(as_own(expression, "value"))
            self._types[expression] = self.engine.describe(probe)[0].type
        return self._types[expression]

    def time_column(self) -> tuple[exp.Expr, ColumnType]:
        if self.time is None:
            raise UsageError("Name the date or time column with --time (in Python, time=).")
        time, time_type = self.time, self.type_of(self.time)
        if time_type.is_time:
            return time, time_type

        def spellings() -> list[str]:
            rows = self.rows([time])
            text = cast(rows.value(time), "TEXT")
            query = rows.select(exp.Min(this=text)).where(is_present(text))
            found = self.engine.fetch(query.group_by(exp.Length(this=text.copy())))
            return sorted((cell for (cell,) in found), key=len)

        cells = self.remembered("time spellings", [time], spellings)
        if not cells:
            return cast(exp.Null(), "DATE"), ColumnType.DATE
        if converted := read_time(time, cells[0], cells[-1]):
            return converted
        raise InputError(
            f"--time needs dates or timestamps, and {time.sql('duckdb')} holds {cells[0]!r}. "
            "Convert it, as in --time \"strptime(day, '%d.%m.%Y')\"."
        )

    def source_rows(self, *expressions: exp.Expr | None) -> Rows:
        """The filtered source itself: for SQL that users will run, and for row-level work."""
        query = self.use(*expressions).query
        wanted = columns_in(*expressions, *self.filters, self.weight, self.unit)
        return Rows(_origin(query, wanted), self.filters, self.weight)

    def rows(self, values: Sequence[exp.Expr], terms: Sequence[exp.Expr] = ()) -> Rows:
        """The quickest rows that give these values and the sums of these terms."""
        return self._kept.find(self.filters, values, terms) or self._scanned([*values, *terms])

    def cells(self, values: Sequence[exp.Expr], terms: Sequence[exp.Expr] = ()) -> Rows:
        """As `rows`, but a scan's result is kept: for few values, or for several queries."""
        if found := self._kept.find(self.filters, values, terms):
            return found
        rows = self._scanned([*values, *terms])
        return self._kept.keep(rows, values, terms, self.storage().array_scan(values))

    def storage(self, *values: exp.Expr) -> Storage:
        """To ask about these values."""
        return Storage(self.engine, self.use(*values), self.facts)

    def has_cells(self, values: Sequence[exp.Expr], terms: Sequence[exp.Expr] = ()) -> bool:
        return self._kept.find(self.filters, values, terms) is not None

    def head(self, values: Sequence[exp.Expr], count: int = HEAD_ROWS) -> exp.Subquery:
        """The first rows as `value_0`, ...: proof that something occurs, never that it does not."""
        rows = self._scanned(values)
        selected = (as_own(value, f"value_{at}") for at, value in enumerate(values))
        return rows.select(*selected).limit(count, copy=False).subquery("head", copy=False)

    def head_values(self, values: Sequence[exp.Expr]) -> list[int]:
        """How many distinct values each expression has at least."""

        def count(new: Sequence[exp.Expr]) -> Row:
            counts = [count_distinct(own(f"value_{at}")) for at in range(len(new))]
            return self.fetch_one(exp.select(*counts, copy=False).from_(self.head(new), copy=False))

        return self.remembered_each("head values", values, count)

    def with_filters(self, filters: Iterable[exp.Expr]) -> "Reader":
        other = copy(self)
        other.filters = tuple(filters)
        other._weight_is_checked = True
        return other

    def widened(self, *expressions: exp.Expr) -> "Reader":
        """For what should stay the same while drilling down, such as a column's ranges.

        Only the filters on these columns, the time or the weight still apply. A formula keeps all
        filters, as one of them may be what makes it valid.
        """
        if not self.filters or not isinstance(expressions[0], exp.Column):
            return self
        self.use(*expressions)
        columns = set(columns_in(*expressions, self.time, self.weight))
        return self.with_filters(f for f in self.filters if columns.intersection(columns_in(f)))

    def remembered(self, topic: Hashable, about: Sequence[exp.Expr], find: Callable[[], T]) -> T:
        """A small finding, looked for once while the source stays the same."""
        facts, key = self._facts_for(topic, about)
        if key not in facts:
            facts[key] = find()
        found: T = facts[key]
        return found

    def remembered_each(
        self,
        topic: Hashable,
        values: Sequence[exp.Expr],
        find: Callable[[Sequence[exp.Expr]], Iterable[T]],
    ) -> list[T]:
        """As `remembered` for each value, with the unknown ones looked for together."""
        places = {value: self._facts_for(topic, [value]) for value in values}
        if new := [value for value, (facts, key) in places.items() if key not in facts]:
            for (facts, key), found in zip(map(places.__getitem__, new), find(new), strict=True):
                facts[key] = found
        return [facts[key] for facts, key in map(places.__getitem__, values)]

    def holds_unfiltered(self, topic: Hashable, about: Sequence[exp.Expr]) -> bool:
        """Whether an earlier question without filters found this to be true."""
        return bool(self.facts.get((topic, *about, frozenset())))

    def _facts_for(
        self, topic: Hashable, about: Sequence[exp.Expr]
    ) -> tuple[dict[Hashable, Any], Hashable]:
        lasts = all(map(is_repeatable, [*about, *self.filters]))
        facts = self.facts if lasts else self._passing_facts
        return facts, (topic, *about, frozenset(self.filters))

    def fetch_one(self, query: exp.Expr) -> Row:
        return self.engine.fetch(query)[0]

    def _scanned(self, expressions: Sequence[exp.Expr]) -> Rows:
        tally = self.use(*expressions).tally
        if tally is None or not _can_tally([*expressions, *self.filters]):
            rows = self.source_rows(*expressions)
        else:
            rows = Rows(tally.subquery("source"), self.filters, column(COPIES))
            if self.weight is not None:
                rows = replace(rows, weight=double(self.weight) * column(COPIES))
        self._check_weight(rows)
        return rows

    def _check_weight(self, rows: Rows) -> None:
        if self._weight_is_checked or self.weight is None:
            return
        self._weight_is_checked = True
        name = self.weight.sql("duckdb")
        if not self.type_of(self.weight).is_number:
            raise InputError(f"--weight needs numbers, and {name} is not numeric.")
        weight = double(self.weight)
        is_bad = is_missing(weight).or_(weight < 0, weight >= literal(float("inf")))
        if self.fetch_one(rows.select(exp.Max(this=one_if(is_bad))))[0]:
            raise InputError(
                f"--weight {name} is missing or negative in some rows. Leave them out with "
                f"--where '{name} >= 0', or say what they weigh: --weight 'coalesce({name}, 1)'."
            )


def require_row_level(node: exp.Expr, option: str) -> None:
    inner = node.walk(prune=lambda each: isinstance(each, exp.Query))
    if any(isinstance(each, exp.AggFunc | exp.Window) for each in inner):
        raise UsageError(
            f"{option} takes a value of each row, and {node.sql('duckdb')} looks at several. "
            "Work it out with --query first."
        )


def _can_tally(expressions: Iterable[exp.Expr]) -> bool:
    return not any(each.find(exp.Rand, exp.Uuid) for each in expressions)


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    condition = condition.unnest() if isinstance(condition, exp.Paren) else condition
    parts = condition.flatten(unnest=False) if isinstance(condition, exp.And) else [condition]
    return [part.copy() for part in parts]


def _origin(query: exp.Select, wanted: Sequence[str]) -> exp.Table | exp.Subquery:
    """The table itself where the relation only lists its columns, for SQL that reads plainly."""
    clauses = {key for key, value in query.args.items() if value}
    used = [each for each in query.expressions if each.alias_or_name in wanted]
    if clauses == {"expressions", "from_"} and all(isinstance(e, exp.Column) for e in used):
        origin: exp.Table | exp.Subquery = query.args["from_"].this
        return origin
    return query.subquery("source")
