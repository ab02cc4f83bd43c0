"""Settles what kind of KPI a `--kpi` is on this data."""

from typing import Any

from sqlglot import exp

from sqlkpi import limits
from sqlkpi.cells.dimensions import starts_with_many_values
from sqlkpi.cells.kpi_form import KpiForm
from sqlkpi.cells.reader import Reader
from sqlkpi.engines.base import Row
from sqlkpi.errors import InputError, LimitError, listing
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import cast, double, first_of, literal, or_zero, own, when
from sqlkpi.query.rows import ONE
from sqlkpi.query.sums import grouped_by
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.kpi import Kpi, KpiKind

_YES = ("1", "true", "yes", "y")
_NO = ("0", "false", "no", "n")
_BLANK = ("", "na", "n/a", "#n/a", "nan", "null")
SPELLINGS = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0) | dict.fromkeys(_BLANK)


def resolve_kpi(reader: Reader, form: KpiForm) -> Kpi:
    if form.is_aggregate:
        _require_number(reader, form, form.outcome)
        return Kpi(form.text, KpiKind.AGGREGATE, form.outcome)
    if form.is_sum or form.base is not None:
        for each in form.inputs:
            _require_number(reader, form, each)
        if form.base is None:
            return Kpi(form.text, KpiKind.SUM, double(form.outcome))
        kind = KpiKind.RATE if _counts_trials(reader, form.outcome, form.base) else KpiKind.RATIO
        return Kpi(form.text, kind, double(form.outcome), double(form.base), classes=(0, 1))
    outcome_type = reader.type_of(form.outcome)
    if outcome_type is ColumnType.BOOLEAN:
        if isinstance(form.outcome, exp.Column) and not is_settled(reader, form):
            _refuse_yes_or_blank(reader, form, _outcomes(reader, form), [True])
        return Kpi(form.text, KpiKind.RATE, cast(form.outcome, "INT"), classes=(False, True))
    if outcome_type is ColumnType.TEXT and not form.is_written_out:
        return _text_kpi(reader, form)
    _require_number(reader, form, form.outcome)
    return _number_kpi(reader, form)


def _require_number(reader: Reader, form: KpiForm, node: exp.Expr) -> None:
    found = reader.type_of(node)
    if not found.is_number:
        raise InputError(f"--kpi {form.text} needs numbers, and {to_sql(node)} is {found.value}.")


def _outcomes(reader: Reader, form: KpiForm) -> dict[Any, float]:
    """Each value with its rows, commonest first. Past the limit on classes, some are left out."""

    def count() -> list[Row]:
        counts = grouped_by(reader.rows([form.outcome]), {"outcome": form.outcome}, {"n": ONE})
        return reader.engine.fetch(counts.limit(limits.CLASSES + 2, copy=False))

    found = reader.remembered("outcomes", [form.outcome], count)
    return {value: n for value, n in sorted(found, key=lambda r: (-r[1], str(r[0]))) if n > 0}


def is_settled(reader: Reader, form: KpiForm) -> bool:
    """Whether the kind of KPI is known without a look at each of the outcome's values."""
    if form.is_sum or form.is_aggregate or form.base is not None:
        return form.base is None
    if not isinstance(form.outcome, exp.Column):
        return reader.type_of(form.outcome) is ColumnType.BOOLEAN
    return reader.storage(form.outcome).ends(form.outcome) not in (None, (1, 1))


def _number_kpi(reader: Reader, form: KpiForm) -> Kpi:
    rate = Kpi(form.text, KpiKind.RATE, form.outcome, classes=(0, 1))
    ends = reader.storage(form.outcome).ends(form.outcome) if is_settled(reader, form) else None
    if ends in ((0, 0), (0, 1)):
        return rate
    if ends is None and (
        reader.has_cells([form.outcome]) or not starts_with_many_values(reader, form.outcome)
    ):
        outcomes = _outcomes(reader, form)
        if outcomes.keys() <= {0, 1, None} and not _is_more_than_0_or_1(reader, form.outcome):
            _refuse_yes_or_blank(reader, form, outcomes, [1])
            return rate
    low, high = ends or _head_ends(reader.widened(form.outcome), form.outcome)
    # Any centre gives the same answer, but for rounding.
    centre = float(low) if 1000 * (high - low) < abs(low) else 0.0
    return Kpi(form.text, KpiKind.MEAN, double(form.outcome), centre=centre)


def _head_ends(reader: Reader, number: exp.Expr) -> tuple[float, float]:
    def look() -> Row:
        ends = exp.select(exp.Min(this=own("value_0")), exp.Max(this=own("value_0")))
        return reader.fetch_one(ends.from_(reader.head([double(number)]), copy=False))

    low, high = reader.remembered("head ends", [number], look)
    return low or 0.0, high or 0.0


def _is_more_than_0_or_1(reader: Reader, outcome: exp.Expr) -> bool:
    """Revenue is still a mean under a filter that leaves only its zeros."""
    return bool(reader.filters) and reader.widened(outcome).head_values([outcome])[0] > 2


def _text_kpi(reader: Reader, form: KpiForm) -> Kpi:
    outcomes = _outcomes(reader, form)
    spellings = {value: str(value).strip(" ").lower() for value in outcomes if value is not None}
    text = cast(form.outcome, "TEXT")
    if set(spellings.values()) <= {*_YES, *_NO, *_BLANK}:
        yes, no = ([v for v, s in spellings.items() if s in words] for words in (_YES, _NO))
        blank_as_missing = {None if v not in (*yes, *no) else v: n for v, n in outcomes.items()}
        _refuse_yes_or_blank(reader, form, blank_as_missing, yes)
        folded = exp.Lower(this=exp.Trim(this=text))
        # The spellings seen come first: a live view then seldom has to fold letter case.
        tests = [
            (text.isin(*map(str, seen)), literal(y)) for seen, y in ((no, 0), (yes, 1)) if seen
        ]
        tests += [(folded.isin(*_NO), literal(0)), (folded.isin(*_YES), literal(1))]
        labels = (no[0] if no else "no", yes[0] if yes else "yes")
        return Kpi(form.text, KpiKind.RATE, first_of(tests), classes=labels)
    if len(spellings) > limits.CLASSES:
        raise LimitError(
            f"{form.text} is text with more than {limits.CLASSES} values "
            f"({listing(spellings, 3)}), too many for classes. Give --kpi a condition or a number."
        )
    return Kpi(form.text, KpiKind.CLASSES, form.outcome, classes=tuple(sorted(spellings)))


def _refuse_yes_or_blank(
    reader: Reader, form: KpiForm, outcomes: dict[Any, float], yes: list[Any]
) -> None:
    if form.is_written_out or not isinstance(form.outcome, exp.Column):
        return
    if None not in outcomes or len(outcomes) < 2 or not outcomes.keys() <= {None, *yes}:
        return
    if reader.filters:
        # One node may hold only conversions and blanks, in a column that does have a "no".
        other = when(form.outcome.isin(*yes), exp.Null(), form.outcome)
        everywhere = exp.select(exp.Count(this=other)).from_(reader.source_rows().origin.copy())
        if reader.fetch_one(everywhere)[0]:
            return
    name = to_sql(form.outcome)
    raise InputError(
        f'{form.text} holds only {listing(yes)} and blanks, so the blanks may mean "no". '
        f"If they do, use --kpi '{name} IS NOT NULL'. If they are unknown, add "
        f"--where '{name} IS NOT NULL'."
    )


def _counts_trials(reader: Reader, outcome: exp.Expr, base: exp.Expr) -> bool:
    successes, trials = (or_zero(double(each)) for each in (outcome, base))
    misfit = exp.or_(
        successes < 0,
        successes > trials,
        *(exp.Floor(this=each.copy()).neq(each) for each in (successes, trials)),
    )

    def fits() -> bool:
        rows = reader.rows([misfit])
        return not reader.engine.fetch(rows.select(literal(1)).where(rows.value(misfit)).limit(1))

    # What holds for all rows holds for some, which spares a drill-down the scan.
    if reader.holds_unfiltered("fits", [misfit]):
        return True
    return reader.remembered("fits", [misfit], fits)
