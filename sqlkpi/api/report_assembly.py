"""Asks each verb in turn, from one scan of the source, and gathers the answers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlglot import exp

from sqlkpi.analysis.choosing import usable
from sqlkpi.analysis.explorer import explore
from sqlkpi.analysis.gain import RANKABLE, rank
from sqlkpi.analysis.tree import MEASURABLE, Pruning, grow
from sqlkpi.analysis.trend import trend
from sqlkpi.api.explaining import Explaining
from sqlkpi.api.report_privacy import made_public, without_visitors
from sqlkpi.api.report_scan import ask_once
from sqlkpi.api.report_scrubbing import source_name
from sqlkpi.api.searching import Searching
from sqlkpi.api.training import Training
from sqlkpi.cells.dimensions import By
from sqlkpi.cells.question import Question
from sqlkpi.cells.reader import Reader
from sqlkpi.cells.scope import Scope
from sqlkpi.errors import UsageError, require_number
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import is_missing, literal, named
from sqlkpi.query.periods import period_start
from sqlkpi.render import words
from sqlkpi.results.gain import Gain
from sqlkpi.results.model import Trained
from sqlkpi.results.report import Report
from sqlkpi.results.why import Why
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.period import NoPeriodsError, Timing

_SEGMENTS_EACH_WAY = 5
_FEWEST_IN_A_SEGMENT = 30


@dataclass(frozen=True)
class Request:
    by: By | None
    title: str | None
    min_n: float
    bins: int | None
    timing: Timing
    model: Trained | bool


class _Held(Scope):
    """A scope inside another's `asking`: its questions share the cells and see the same rows."""

    @contextmanager
    def asking(self) -> Iterator[Reader]:
        yield Reader(self.source, self.kept, self.filters, self.weight, self.unit, self.time)


def assemble(scope: Scope, request: Request) -> Report:
    min_n, timing = request.min_n, request.timing
    require_number("--min-n", min_n, 0, whole=False)
    as_of = timing.as_of_day()
    if scope.time is None and (timing.given() or as_of):
        raise UsageError("--after and --as-of need --time, the date or timestamp of each row.")
    with scope.asking() as outer:
        day = None if scope.time is None else _day(outer, timing.calendar)
        held = _Held(**vars(scope))
        if day is not None and as_of is not None:
            is_past = is_missing(day).or_(day < literal(as_of))
            held = replace(held, filters=(*held.filters, to_sql(is_past)))
        with held.asking() as reader:
            question = ask_once(reader, held.kept, held.kpi_text(), request.by, request.bins, day)
            question.kpi.require("report", *MEASURABLE)
            report = Report(
                kpi=question.kpi,
                title=request.title,
                source=source_name(scope.source),
                min_n=min_n,
                dialect=reader.engine.dialect,
                filters=scope.filters,
            )
            return _with_parts(report, held, question, request)


def _day(reader: Reader, calendar: Calendar) -> exp.Expr:
    time, time_type = reader.time_column()
    if time_type is ColumnType.DATE:
        return time
    return period_start(time, time_type, replace(calendar, period="day"))


def _with_parts(report: Report, held: Scope, question: Question, request: Request) -> Report:
    reader, timing = question.reader, request.timing
    question, gain = _ranked(without_visitors(question), choose=request.by is None)
    whole = grow(question.about([]), Pruning(min_n=0))
    n = whole.nodes[0].n
    if not n or n < report.min_n:
        return made_public(report, question, None)
    if whole.unlabelled:
        count = words.number(whole.unlabelled) if whole.unlabelled >= report.min_n else "A few"
        reader.note(f"{count} rows have no outcome, and are left out.")
    n_values = {each.dimension: each.n_values for each in gain.gains} if gain else {}
    by_name = {each.name: each for each in question.dimensions}
    best_first = question.about([by_name[name] for name in n_values or by_name])
    report = replace(
        report,
        gain=gain,
        skipped=question.skipped,
        explorer=explore(best_first, n, n_values, report.min_n),
    )
    # The other verbs get the dimensions and the unit that were settled here.
    by = [_spelt(name, each.expression) for name, each in by_name.items()]
    held = replace(held, unit=to_sql(question.unit) if question.unit else None)
    if held.time is not None:
        # For ranges that the user named, `why` says itself that it cannot serve this KPI.
        is_served = question.kpi.kind is not KpiKind.AGGREGATE or timing.given()
        why = _why(held, by, request, reader) if is_served else None
        # Where `why` chose the periods, the trend agrees with it on the last complete one.
        end = why.period_after.end.date() if why and not timing.given() else timing.as_of_day()
        report = replace(report, why=why, trend=trend(question, timing.calendar, end))
    if gain:
        fewest = max(report.min_n, _FEWEST_IN_A_SEGMENT)
        found = (
            Searching(held)
            .segments(by, top=_SEGMENTS_EACH_WAY, min_n=fewest, bins=request.bins)
            .result
        )
        report = replace(report, segments=found)
    return made_public(report, question, _model(held, by, question, request))


def _ranked(question: Question, *, choose: bool) -> tuple[Question, Gain | None]:
    """With `choose`, only the usable dimensions stay."""
    if question.kpi.kind not in RANKABLE:
        can_choose = choose and question.kpi.kind is KpiKind.SUM
        return usable(question)[0] if can_choose else question, None
    gain = rank(question, choose=choose, rank_by="adjusted_gain", alpha=0.05, top=None)
    names = {each.dimension for each in gain.gains}
    kept = tuple(each for each in question.dimensions if each.name in names)
    return replace(question, dimensions=kept, skipped=gain.skipped), gain if kept else None


def _spelt(name: str, expression: exp.Expr) -> str:
    is_column = isinstance(expression, exp.Column) and expression.name == name
    return name if is_column else to_sql(named(expression, name))


def _why(held: Scope, by: Sequence[str], request: Request, reader: Reader) -> Why | None:
    timing, calendar = request.timing, request.timing.calendar
    try:
        why = Explaining(held).why(
            by,
            as_of=timing.as_of,
            bins=request.bins,
            min_n=request.min_n,
            **vars(calendar),
            before=timing.before,
            after=timing.after,
        )
    except NoPeriodsError:
        if timing.given():
            raise
        reader.note(f"No change is shown, as the last two complete {calendar.period}s lack data.")
        return None
    return why.result


def _model(held: Scope, by: Sequence[str], question: Question, request: Request) -> Trained | None:
    if isinstance(request.model, Trained):
        return request.model
    if not request.model or not by or question.kpi.kind not in (KpiKind.RATE, KpiKind.MEAN):
        return None
    return Training(held).train(by, db=False).result
