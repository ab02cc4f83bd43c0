"""`why`."""

import datetime as dt

from sqlkpi.api.answer import Answer
from sqlkpi.api.opened import Opened
from sqlkpi.cells.dimensions import By
from sqlkpi.results.why import Why
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.period import Timing


class Explaining(Opened):
    def why(
        self,
        by: By | None = None,
        *,
        period: str = "week",
        before: str | None = None,
        after: str | None = None,
        as_of: str | dt.date | None = None,
        timezone: str = "UTC",
        week_start: str = "monday",
        breakdown: By | None = None,
        bins: int | None = None,
        top: int | None = None,
        min_n: float | None = None,
        alpha: float = 0.05,
    ) -> Answer[Why]:
        """The few segments that moved the KPI between two periods.

        Compares the ranges `before` and `after` ("2026-03-02..2026-03-08"), or else the last
        complete `period` with the one before it. Raises `NoPeriodsError` if the data lacks them.
        No cause has fewer than `min_n` rows in a period in which it has any. With `breakdown`, the
        rows are the full table of rate and mix effects for those dimensions.
        """
        # Imported here, so that the other verbs do not wait for numpy.
        from sqlkpi.analysis.why.explain import Request, explain

        timing = Timing(Calendar(period, timezone, week_start), before, after, as_of)
        request = Request(timing, by, breakdown, bins, top, min_n, alpha)
        with self.scope.asking() as reader:
            return self._answer(explain(reader, self.scope.kpi_text(), request))
