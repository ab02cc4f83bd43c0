"""A KPI, its values and its dates, as a manager would write them."""

import datetime as dt
from collections.abc import Sequence

from sqlglot import exp

from sqlkpi.render import sentences, words
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.spec.period import Period
from sqlkpi.spec.segment import Range, value_label


def kpi_name(kpi: Kpi) -> str:
    """As the subject of a sentence."""
    if not kpi.text.replace(" ", "_").isidentifier():
        is_condition = kpi.kind is KpiKind.RATE and kpi.base is None and "(" not in kpi.text
        return f"The rate of {kpi.text}" if is_condition else kpi.text
    return f"The {kpi.text} rate" if kpi.kind is KpiKind.RATE else f"Average {kpi.text}"


def counted(kpi: Kpi) -> str:
    """What `n` counts."""
    if kpi.kind is not KpiKind.RATE or kpi.base is None:
        return "rows"
    trials = kpi.base.this
    if isinstance(trials, exp.Literal):
        return "rows"
    return trials.name if isinstance(trials, exp.Column) else "trials"


def size(kpi: Kpi, n: float) -> str:
    return f"{words.number(n)} {counted(kpi)}"


def value(found: object) -> str:
    """A dimension's value. Ranges include their lower end."""
    if isinstance(found, tuple):
        return ", ".join(map(value, found))
    if not isinstance(found, Range) or found == Range(None, None):
        return value_label(found)
    if found.min is None or found.max is None:
        return f"under {found.max}" if found.min is None else f"{found.min} and up"
    return f"{found.min} to under {found.max}"


def days(first: dt.date, last: dt.date) -> str:
    """Such as `9–15 Mar 2026`."""
    end = f"{last.day} {last:%b} {last.year}"
    if first.year != last.year:
        return f"{days(first, first)} – {end}"
    if first.month != last.month:
        return f"{first.day} {first:%b} – {end}"
    return end if first == last else f"{first.day}–{end}"


def period(span: Period) -> str:
    return days(span.first_day, span.last_day) if span.is_whole_days else span.label


def signed(kpi: Kpi, effect: float | None) -> str:
    return sentences.signed(kpi, effect).replace("-", "−", 1 if effect and effect < 0 else 0)


def times(lift: float | None) -> str:
    return words.NO_NUMBER if lift is None else f"{lift:.2f}×"


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
