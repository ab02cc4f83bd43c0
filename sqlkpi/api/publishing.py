"""`publish` and `unpublish`."""

import os
from typing import Any

from sqlkpi.api.answer import Answer
from sqlkpi.api.explaining import Explaining
from sqlkpi.api.opened import Opened
from sqlkpi.api.searching import Searching
from sqlkpi.cells.dimensions import By
from sqlkpi.results.published import Published
from sqlkpi.results.segments import Segments
from sqlkpi.results.why import Why
from sqlkpi.spec.calendar import Calendar


class Publishing(Opened):
    def publish(
        self,
        by: By | None = None,
        *,
        db: Any = None,
        name: str = "kpi",
        replace: bool = False,
        snapshot: str | os.PathLike[str] | None = None,
        min_n: float | None = None,
        bins: int | None = None,
        period: str = "week",
        timezone: str = "UTC",
        week_start: str = "monday",
        segments: Answer[Segments] | bool = True,
        causes: Answer[Why] | bool = True,
        dry_run: bool = False,
    ) -> Answer[Published]:
        """Put live views, macros and findings into `db`, for people who have only SQL.

        With `snapshot`, write results alone to that file, with nodes under `min_n` (10) rows folded
        away; `db` is then written only if it is given. `segments` and `causes` take an answer that
        you have already, or False to leave that table out. With `dry_run` nothing is written, and
        `.sql` has the statements that make the views.
        """
        from sqlkpi.store.publish_job import Request, publish

        calendar = Calendar(period, timezone, week_start)

        def find_segments() -> Segments:
            if isinstance(segments, Answer):
                return segments.result
            return Searching(self.scope).segments(by, bins=bins).result

        def find_causes() -> Why:
            if isinstance(causes, Answer):
                return causes.result
            return Explaining(self.scope).why(by, bins=bins, **vars(calendar)).result

        has_causes = isinstance(causes, Answer) or (causes and self.scope.time is not None)
        request = Request(
            by=by,
            bins=bins,
            calendar=calendar,
            db=db,
            name=name,
            replace=replace,
            snapshot=snapshot,
            min_n=min_n,
            dry_run=dry_run,
            find_segments=find_segments if segments else None,
            find_causes=find_causes if has_causes else None,
        )
        return self._answer(publish(self.scope, request))

    def unpublish(self, *, db: Any = None, name: str = "kpi") -> Answer[Published]:
        """Remove what `publish` made under `name`. The model and its predictions stay."""
        from sqlkpi.store.publish_job import unpublish

        return self._answer(unpublish(self.scope.source, db, name))
