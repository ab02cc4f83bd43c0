"""The `why` verb, from the question to the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlkpi.analysis.choosing import named_or_chosen
from sqlkpi.analysis.gain import check_ranking
from sqlkpi.analysis.tree import Pruning
from sqlkpi.analysis.why import checks
from sqlkpi.analysis.why.breakdown import break_down
from sqlkpi.analysis.why.causes import Account, account_for
from sqlkpi.analysis.why.grid import fetch_grid
from sqlkpi.analysis.why.periods import Comparison, settle
from sqlkpi.analysis.why.screening import choose_axes
from sqlkpi.analysis.why.statements import statements
from sqlkpi.analysis.why.tallies import Cube, Tally, Values, cube_of
from sqlkpi.cells.dimensions import By, parse_dimensions
from sqlkpi.cells.kpi_form import kpi_form, parse_kpi
from sqlkpi.cells.question import Question, ask
from sqlkpi.cells.reader import Reader
from sqlkpi.errors import UsageError
from sqlkpi.results.base import count
from sqlkpi.results.why import Why
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.period import NoPeriodsError, Timing

_SERVED = (KpiKind.RATE, KpiKind.MEAN, KpiKind.RATIO, KpiKind.SUM)


@dataclass(frozen=True)
class Request:
    timing: Timing
    by: By | None = None
    breakdown: By | None = None
    bins: int | None = None
    top: int | None = None
    min_n: float | None = None
    alpha: float = 0.05

    def __post_init__(self) -> None:
        Pruning(self.top, self.min_n)
        check_ranking("gain", self.alpha)


def explain(reader: Reader, kpi: str, request: Request) -> Why:
    by = request.breakdown if request.by is None else request.by
    named = [parse_dimensions(reader, each) for each in (by, request.breakdown) if each is not None]
    used = [parse_kpi(reader, kpi), reader.time, *(e for each in named for e in each.values())]
    reader.use(*used, optional=reader.names if by is None else ())
    comparison = settle(reader, request.timing)
    # From here on, every query reads these periods alone.
    reader.filters += (comparison.clock.during(*comparison.slices),)
    question = _question(reader, kpi, by, request.bins, comparison)
    kind, min_n = question.kpi.kind, request.min_n or 0
    with cube_of(question, comparison) as cube:
        whole = _checked_whole(question, comparison, cube)
        values, skipped = _searchable(question, cube, is_named=by is not None)
        axes = choose_axes(question, cube, values, len(comparison.slices))
    account = Account()
    is_defined = kind is KpiKind.SUM or min(whole.base) > 0
    if is_defined:
        grid = fetch_grid(question, comparison, axes, whole)
        account = account_for(grid, whole, len(values), request.alpha, min_n)
    else:
        reader.note(f"The denominator of {kpi} is not above 0 in both periods, so none is named.")
    is_significant = account.p_value <= request.alpha
    _note_findings(
        question, comparison, cube, min_n, is_real=is_significant or bool(account.causes)
    )
    causes = list(account.causes)
    for renaming in checks.renamings(cube.values, whole, min_n):
        reader.note(checks.renaming_note(renaming))
        causes = checks.without_renamed(causes, renaming)
    found, causes = len(causes), causes[: request.top]
    result = Why(
        kpi=question.kpi,
        before=whole.kpi(kind, 0),
        after=whole.kpi(kind, 1),
        period_before=comparison.before,
        period_after=comparison.after,
        n_before=count(whole.n[0]),
        n_after=count(whole.n[1]),
        p_value=account.p_value,
        significant=is_significant,
        everywhere=account.everywhere,
        causes=tuple(causes),
        unlisted=found - len(causes),
        skipped=skipped,
    )
    if request.breakdown is not None and is_defined:
        if request.by is not None:
            question = _question(reader, kpi, request.breakdown, request.bins, comparison)
        if not question.dimensions:
            raise UsageError("--breakdown needs a dimension.")
        result = replace(
            result,
            breakdown=break_down(question, comparison, whole, request.top, min_n),
            breakdown_by=tuple(each.name for each in question.dimensions),
        )
    if account.everywhere:
        reader.note("The change is everywhere: most of it is a shift that all segments share.")
    return replace(
        result,
        notes=tuple(reader.notes),
        queries=statements(question, comparison, None if result.breakdown else causes),
    )


def _question(
    reader: Reader, kpi: str, by: By | None, bins: int | None, comparison: Comparison
) -> Question:
    form = kpi_form(reader, kpi)
    # In a table of totals, a plain dimension can all but settle a sum, and is no leak.
    choose = ask if form.is_sum and form.base is None else named_or_chosen
    question = choose(reader, kpi, by, bins=bins, also=[comparison.clock.time])
    question.kpi.require("why", *_SERVED)
    return question


def _checked_whole(question: Question, comparison: Comparison, cube: Cube) -> Tally:
    for period, n in zip(comparison.periods, cube.whole.n, strict=True):
        if not n > 0:
            raise NoPeriodsError(f"No row in {period.label} has a value for {question.kpi.text}.")
    return cube.whole


def _searchable(
    question: Question, cube: Cube, *, is_named: bool
) -> tuple[Sequence[Values], tuple[Skipped, ...]]:
    values, skipped = [], list(question.skipped)
    for each in cube.values:
        if each.count > 1 and (each.shared or is_named):
            values.append(each)
        elif not is_named:
            reason = "constant" if each.count <= 1 else "no value is in both periods"
            skipped.append(Skipped(each.dimension.name, reason))
    if not values:
        question.reader.note("No dimension has values to tell apart. Name some with --by.")
    return values, tuple(sorted(skipped, key=lambda each: question.reader.names.index(each.column)))


def _note_findings(
    question: Question, comparison: Comparison, cube: Cube, min_n: float, *, is_real: bool
) -> None:
    reader, kpi, whole = question.reader, question.kpi, cube.whole
    rows = [n + missing for n, missing in zip(whole.n, cube.unlabelled, strict=True)]
    if jump := checks.missing_jump(cube.unlabelled, rows):
        reader.note(f"Missing values of {kpi.text} {jump}. Those rows are left out.")
    for note in checks.missing_notes(cube.values, whole, min_n):
        reader.note(note)
    for note in checks.reversal_notes(cube.values, whole, kpi.kind) if is_real else ():
        reader.note(note)
    before, after = comparison.periods
    if kpi.kind is KpiKind.SUM and before.length != after.length:
        reader.note(
            f"{before.label} and {after.label} differ in length, which by itself moves a sum. "
            "That part of the change is left unexplained."
        )
