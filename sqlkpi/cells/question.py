"""A KPI and its dimensions, resolved against a source: where every verb starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from sqlkpi.cells.candidates import find_candidates
from sqlkpi.cells.dimensions import By, cut_numbers, parse_dimensions, typed_dimensions
from sqlkpi.cells.kpi import resolve_kpi
from sqlkpi.cells.kpi_form import KpiForm, kpi_form, parse_kpi
from sqlkpi.cells.reader import Reader
from sqlkpi.cells.scans import has_few_cells, keep_earlier_cells, scan_once
from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.names import column, own
from sqlkpi.query.rows import Rows, one_if
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import SPREAD, cells_query, key_names, summed, terms_of, with_pairs
from sqlkpi.spec.dimension import Dimension, Skipped
from sqlkpi.spec.kpi import Kpi, KpiKind


@dataclass(frozen=True)
class Question:
    reader: Reader
    form: KpiForm
    kpi: Kpi
    dimensions: tuple[Dimension, ...]
    unit: exp.Expr | None = None
    skipped: tuple[Skipped, ...] = ()

    def about(self, dimensions: Sequence[Dimension]) -> "Question":
        return replace(self, dimensions=tuple(dimensions))

    @cached_property
    def terms(self) -> dict[str, exp.Expr]:
        return terms_of(self.kpi)

    @property
    def adds_up(self) -> bool:
        """Whether a segment's estimate follows from the sums of its parts, without the rows."""
        kind = self.kpi.kind
        return kind is KpiKind.SUM or (kind is not KpiKind.AGGREGATE and not self.unit)

    def source_rows(self) -> Rows:
        """The source itself, for SQL that users will run."""
        expressions = [each.expression for each in self.dimensions]
        return self.reader.source_rows(*self.form.inputs, *expressions, self.unit)

    def rows(self, *, keep: bool = True) -> Rows:
        """The quickest rows to read. With `keep`, a scan leaves its cells for next time."""
        if self.kpi.kind is KpiKind.AGGREGATE:
            self.reader.rows([])
            return self.source_rows()
        values = [*map(dimension_key, self.dimensions), *([self.unit] if self.unit else [])]
        terms = list(self.terms.values())
        if self.unit is None:
            keep_earlier_cells(self.reader, values, terms)
        else:
            keep = keep and self.reader.engine.keeps_many_cells
        return (self.reader.cells if keep else self.reader.rows)(values, terms)

    def cells(self, sums: Sequence[str] | None = None, *, keep: bool = True) -> exp.Select:
        """`dim_1`, `dim_2`, ... and the sums (see `terms_of`). With a unit, also `pairs`."""
        names = list(sums or self.terms)
        terms = {name: self.terms[name] for name in dict.fromkeys(["n", *names])}
        cells = cells_query(self.rows(keep=keep), self.dimensions, terms, self.unit)
        if self.unit is None:
            return cells
        keys = key_names(len(self.dimensions))
        merged = exp.select(*map(own, keys), *summed([*terms, "pairs"]))
        merged.from_(with_pairs(cells).subquery("paired", copy=False), copy=False)
        return merged.group_by(*map(own, keys), copy=False)

    def has_few_cells(self) -> bool:
        values = list(map(dimension_key, self.dimensions))
        if self.reader.has_cells(values, list(self.terms.values())):
            return True
        return self.unit is None and has_few_cells(self.reader, values)

    @cached_property
    def clustering(self) -> "Clustering":
        if self.unit is None or self.kpi.kind is KpiKind.AGGREGATE:
            return Clustering()
        kpi = self.kpi
        if kpi.kind is KpiKind.CLASSES:
            kpi = Kpi(kpi.text, KpiKind.RATE, one_if(kpi.outcome.eq(kpi.classes[0])))
        elif kpi.kind is KpiKind.SUM:
            kpi = replace(kpi, kind=KpiKind.MEAN)
        terms = {k: v for k, v in terms_of(kpi).items() if k in ("n", "base", *SPREAD)}
        rows = self.reader.rows([self.unit], list(terms.values()))
        steps = Steps().add("unit_sums", cells_query(rows, [], terms, self.unit))
        steps.apply("unit_correlation")
        found = steps.from_last(own("correlation"), own("pairs_per_row"))
        correlation, pairs = self.reader.fetch_one(steps.finish(found))
        correlation = min(max(correlation or 0.0, 0.0), 1.0)
        return Clustering(correlation, 1 + correlation * (pairs or 0.0))


@dataclass(frozen=True)
class Clustering:
    """How alike the rows of one unit are."""

    correlation: float = 0.0
    inflation: float = 1.0
    """How many rows are worth one independent row, over all. A segment's is
    1 + correlation x pairs / n."""


def ask(
    reader: Reader,
    kpi: str,
    by: By | None,
    *,
    bins: int | None = None,
    also: Sequence[exp.Expr] = (),
    is_one_grouping: bool = False,
    by_day: exp.Expr | None = None,
) -> Question:
    """With `by` None, every column that could be a dimension (see `analysis.choosing`).

    `also` is whatever else the verb will read, such as the time column. A verb that will group by
    all the dimensions at once, however many cells that makes, says `is_one_grouping`. One that
    will group by them and the day gives `by_day`.
    """
    expressions = {} if by is None else parse_dimensions(reader, by)
    used = [parse_kpi(reader, kpi), *expressions.values(), *also]
    reader.use(*used, optional=reader.names if by is None else ())
    form = kpi_form(reader, kpi)
    unit, skipped = reader.unit, []
    if by is None:
        resolved = resolve_kpi(reader, form)
        found = find_candidates(reader, form.inputs, terms_of(resolved)["n"])
        expressions, skipped = {name: column(name) for name in found.names}, found.skipped
        if found.unit is not None:
            unit = column(found.unit)
            reader.note(
                f"{found.unit} repeats, so it is taken as the unit: intervals and tests allow for "
                "several rows from one visitor."
            )
    dimensions = typed_dimensions(reader, expressions)
    if by is not None:
        if not form.is_aggregate and unit is None and (by_day or not also):
            scan_once(reader, form, dimensions, bins, is_one_grouping, by_day)
        resolved = resolve_kpi(reader, form)
    cut = cut_numbers(reader, dimensions, terms_of(resolved)["n"], bins)
    return Question(reader, form, resolved, cut, unit, tuple(skipped))
