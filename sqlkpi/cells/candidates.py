"""Which columns could be dimensions, when the user names none."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.cells.reader import HEAD_ROWS, Reader
from sqlkpi.query.names import column, count_distinct, double, is_present, literal, own
from sqlkpi.query.parse import columns_in
from sqlkpi.query.rows import one_if
from sqlkpi.spec.column import ColumnType, words_of
from sqlkpi.spec.dimension import Skipped

_ID_WORDS = {"id", "uuid", "guid", "key"}
_VISITORS = ("visitor", "user", "customer", "client", "member", "cookie", "anonymous", "account")
# Below this many values, a column whose rows all differ may just be a small table's labels.
_FEWEST_IDS = 20
# The most that rounding moves a number, as a share of the step, with room for binary fractions.
_HALF = 0.501

GIVES_AWAY = "gives the outcome away"


@dataclass(frozen=True)
class Candidates:
    names: list[str]
    skipped: list[Skipped]
    unit: str | None
    """A visitor's id that repeats."""


def find_candidates(reader: Reader, kpi_inputs: Sequence[exp.Expr], n: exp.Expr) -> Candidates:
    relation = reader.use(optional=reader.names)
    roles = {
        "part of the KPI": columns_in(*kpi_inputs),
        "the weight": columns_in(reader.weight),
        "id: the unit": columns_in(reader.unit),
        "the time column": columns_in(reader.time),
    }
    reasons = {name: role for role, names in reversed(roles.items()) for name in names}
    for name, found in relation.columns.items():
        if name in relation.problems:
            reasons.setdefault(name, f"unreadable: {relation.problems[name]}")
        elif found.type.is_time:
            reasons.setdefault(name, "a date or time: name it in --by or --time to use it")
        elif found.type is ColumnType.NESTED:
            reasons.setdefault(name, "a list or map")
    unit = None
    labels = [
        name
        for name in reader.names
        if name not in reasons
        and relation.columns[name].type in (ColumnType.TEXT, ColumnType.INTEGER)
    ]
    for name, in_head in zip(labels, _head_counts(reader, labels), strict=True):
        if names_a_visitor(name) and _is_visitor(reader, name, in_head[0]):
            reasons[name] = "id: it names the visitor"
            if unit is None and reader.unit is None and _repeats(reader, name):
                unit = name
        elif _is_id(reader, name, *in_head, n):
            reasons[name] = "id: nearly every row has its own value"
    if len(kpi_inputs) == 2:
        numbers = [
            n for n in reader.names if n not in reasons and relation.columns[n].type.is_number
        ]
        reasons |= dict.fromkeys(_own_ratios(reader, numbers, *kpi_inputs), GIVES_AWAY)
    skipped = [Skipped(name, reasons[name]) for name in reader.names if name in reasons]
    return Candidates([name for name in reader.names if name not in reasons], skipped, unit)


def _head_counts(reader: Reader, names: Sequence[str]) -> list[tuple[int, int]]:
    """Distinct values and values present, among the first rows."""
    if not names:
        return []
    values = [own(f"value_{at}") for at in range(len(names))]
    counts = [*map(count_distinct, values), *(exp.Count(this=value.copy()) for value in values)]
    found = reader.fetch_one(exp.select(*counts).from_(reader.head(list(map(column, names)))))
    return list(zip(found[: len(names)], found[len(names) :], strict=True))


def _own_ratios(
    reader: Reader, names: Sequence[str], above: exp.Expr, below: exp.Expr
) -> list[str]:
    """The columns that hold each row's own ratio, perhaps rounded or as a percentage."""
    ratio = double(above) / exp.Nullif(this=double(below), expression=literal(0))
    gaps: dict[exp.Expr, str] = {
        exp.Abs(this=double(column(name)) - ratio * scale): name
        for name in names
        for scale in (1, 100)
    }

    def match(new: Sequence[exp.Expr]) -> list[bool]:
        widest = (exp.Max(this=own(f"value_{at}")) for at in range(len(new)))
        in_head = reader.fetch_one(exp.select(*widest).from_(reader.head(new)))
        return [
            (seen or 0) <= _HALF and _is_rounding(reader, gap, column(gaps[gap]))
            for gap, seen in zip(new, in_head, strict=True)
        ]

    found = reader.remembered_each("own ratio", list(gaps), match)
    return [name for name, is_so in zip(gaps.values(), found, strict=True) if is_so]


def _is_rounding(reader: Reader, gap: exp.Expr, number: exp.Expr) -> bool:
    """Rounding goes to a step of at most 1, and of at most the mean one between the values."""
    rows = reader.rows([gap, number])
    held = double(rows.value(number))
    span = exp.Max(this=held.copy()) - exp.Min(this=held.copy())
    found = rows.select(exp.Max(this=rows.value(gap)), span, count_distinct(held))
    widest, width, distinct = reader.fetch_one(found)
    # A flag that parts high rates from low ones would pass for a rate rounded to 0 or 1.
    return distinct > 2 and widest is not None and widest <= _HALF * min(width / (distinct - 1), 1)


def names_a_visitor(name: str) -> bool:
    words = words_of(name)
    if len(words) == 1:
        return words[0].removesuffix("id") in _VISITORS or words[0] == "uid"
    return bool(words) and words[-1] in _ID_WORDS and any(w in _VISITORS for w in words[-3:-1])


def _is_visitor(reader: Reader, name: str, distinct_in_head: int) -> bool:
    """A bare `user` may hold only `new` and `returning`."""
    if name.casefold().endswith("id") or distinct_in_head >= _FEWEST_IDS:
        return True
    rows = reader.rows([column(name)])
    distinct: int = reader.fetch_one(rows.select(count_distinct(rows.value(column(name)))))[0]
    return distinct >= _FEWEST_IDS


def _repeats(reader: Reader, name: str) -> bool:
    present = one_if(is_present(column(name)))
    rows = reader.rows([column(name)])
    counts = rows.select(count_distinct(rows.value(column(name))), rows.total(present))
    distinct, total = reader.fetch_one(counts)
    return bool(distinct < total)


def _is_id(reader: Reader, name: str, distinct: int, present: int, n: exp.Expr) -> bool:
    value = column(name)
    is_named_so = bool(_ID_WORDS.intersection(words_of(name)[-1:]))
    if distinct < (2 if is_named_so else _FEWEST_IDS) or distinct <= present / 2:
        return False
    if is_named_so and distinct >= 0.99 * HEAD_ROWS:
        return True
    rows = reader.rows([value], [n])
    held = rows.value(value)
    if reader.type_of(value) is ColumnType.INTEGER and not is_named_so:
        # An amount can differ in every row too, but only a row number leaves almost no gaps.
        span = double(exp.Max(this=held.copy())) - double(exp.Min(this=held.copy())) + 1
        width, count = reader.fetch_one(rows.select(span, exp.Count(this=held.copy())))
        if distinct < 0.99 * present or not 0.9 * count <= width <= 1.5 * count:
            return False
    counts = rows.select(count_distinct(held), rows.total(n)).where(is_present(held))
    distinct, total = reader.fetch_one(counts)
    return bool(distinct > total / 2)
