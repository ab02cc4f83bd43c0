"""`report`."""

import datetime as dt
import os
from pathlib import Path

from sqlkpi.api.answer import Answer
from sqlkpi.api.opened import Opened
from sqlkpi.cells.dimensions import By
from sqlkpi.errors import UsageError
from sqlkpi.render.report import check_report_name, save_report
from sqlkpi.results.model import Trained
from sqlkpi.results.report import Report
from sqlkpi.sources.base import Source
from sqlkpi.sources.files.source import FileSource
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.period import Timing

MIN_N = 10


class ReportAnswer(Answer[Report]):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write HTML, Markdown or JSON, by the file's extension."""
        save_report(self.result, path)


class Reporting(Opened):
    def report(
        self,
        output: str | os.PathLike[str] | None = None,
        by: By | None = None,
        *,
        title: str | None = None,
        min_n: float = MIN_N,
        bins: int | None = None,
        period: str = "week",
        before: str | None = None,
        after: str | None = None,
        as_of: str | dt.date | None = None,
        timezone: str = "UTC",
        week_start: str = "monday",
        model: Answer[Trained] | Trained | bool = True,
    ) -> ReportAnswer:
        """Every verb's answer on one page, which is written to `output` if that is given.

        It shows nothing of a group with fewer than `min_n` rows, and no row from `as_of` on counts.
        `model` is a trained model to show rather than train one, or False for none.
        """
        from sqlkpi.api.report_assembly import Request, assemble

        if output is not None:
            check_report_name(output)
            _refuse_overwriting(Path(output), self.scope.source)
        shown = model.result if isinstance(model, Answer) else model
        if not isinstance(shown, Trained | bool):
            raise UsageError("model takes what train or load_model returns, or False for none.")
        timing = Timing(Calendar(period, timezone, week_start), before, after, as_of)
        report = assemble(self.scope, Request(by, title, min_n, bins, timing, shown))
        answer = ReportAnswer(report, report.dialect)
        if output is not None:
            answer.save(output)
        return answer


def _refuse_overwriting(output: Path, source: Source) -> None:
    paths = source.paths if isinstance(source, FileSource) and output.exists() else ()
    if any(path.exists() and output.samefile(path) for path in paths):
        raise UsageError(f"{output} would overwrite the source. Choose another name.")
