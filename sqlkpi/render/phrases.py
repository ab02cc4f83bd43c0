"""A KPI, its values and its dates, as a manager would write them."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal

from sqlglot import exp

from sqlkpi.render import sentences, words
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.spec.period import DAY, Period
from sqlkpi.spec.segment import Range, value_label

# Columns are named for what happened, and rates for the thing.
_RATE_OF = {
    "bought": "purchase",
    "bounced": "bounce",
    "churned": "churn",
    "clicked": "click",
    "converted": "conversion",
    "purchased": "purchase",
    "renewed": "renewal",
    "retained": "retention",
    "won": "win",
}


def kpi_name(kpi: Kpi) -> str:
    """As the subject of a sentence."""
    if not kpi.text.replace(" ", "_").isidentifier():
        return _formula_name(kpi)
    name = kpi.text.replace("_", " ")
    if kpi.kind is not KpiKind.RATE:
        return f"Average {name}"
    name = name.removeprefix("is ").removeprefix("has ")
    return f"The {_RATE_OF.get(name.casefold(), name)} rate"


def _formula_name(kpi: Kpi) -> str:
    outcome, base = _column_in(kpi.outcome), _column_in(kpi.base)
    if kpi.base is not None:
        return f"The ratio of {outcome} to {base}" if outcome and base else kpi.text
    if outcome and kpi.kind in (KpiKind.SUM, KpiKind.MEAN):
        return f"{'Total' if kpi.kind is KpiKind.SUM else 'Average'} {outcome}"
    is_condition = kpi.kind is KpiKind.RATE and "(" not in kpi.text
    return f"The rate of {kpi.text}" if is_condition else kpi.text


def _column_in(term: exp.Expr | None) -> str | None:
    """Its name, where the term is a column as a double."""
    is_column = isinstance(term, exp.Cast) and isinstance(term.this, exp.Column)
    return term.this.name if term and is_column else None


def counted(kpi: Kpi) -> str:
    """What `n` counts."""
    if kpi.kind is not KpiKind.RATE or kpi.base is None:
        return "rows"
    return "rows" if isinstance(kpi.base.this, exp.Literal) else _column_in(kpi.base) or "trials"


def size(kpi: Kpi, n: float) -> str:
    return f"{words.number(n)} {counted(kpi)}"


def value(found: object) -> str:
    """A dimension's value. Ranges include their lower end."""
    if isinstance(found, tuple):
        return ", ".join(map(value, found))
    if not isinstance(found, Range) or found == Range(None, None):
        return value_label(found)
    low, high = (None if end is None else _edge(end) for end in (found.min, found.max))
    if low is None or high is None:
        return f"under {high}" if low is None else f"{low} and up"
    return f"{low} to under {high}"


def _edge(number: float) -> str:
    """In full. Separators start at five digits, as four may be a year."""
    if not 1e-9 <= abs(number) < 1e15:
        return str(number)
    return format(Decimal(str(number)), ",f" if abs(number) >= 10_000 else "f")


def days(first: dt.date, last: dt.date) -> str:
    """The month and the year are said once where both ends share them."""
    end = f"{last.day} {last:%b} {last.year}"
    if first.year != last.year:
        return f"{days(first, first)} – {end}"
    if first.month != last.month:
        return f"{first.day} {first:%b} – {end}"
    if first.day == 1 and (last + DAY).day == 1:
        return f"{last:%b} {last.year}"
    return end if first == last else f"{first.day}–{end}"


def period(span: Period) -> str:
    return days(span.first_day, span.last_day) if span.is_whole_days else span.label


def period_from(calendar: Calendar, start: dt.date) -> str:
    return days(start, calendar.next_start(start) - DAY)


def signed(kpi: Kpi, effect: float | None) -> str:
    return sentences.signed(kpi, effect).replace("-", "−", 1 if effect and effect < 0 else 0)


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
