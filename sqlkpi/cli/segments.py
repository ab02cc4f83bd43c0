from typing import Any

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb


@verb("segments", "sqlkpi segments visits.csv --kpi converted")
@options.kpi
@options.by
@options.count("--top", "Keep this many of the best, and as many of the worst.")
@options.min_n("The fewest rows in a segment (30).")
@options.count("--depth", "The most conditions in a segment (3).")
@options.alpha
@options.bins
@options.time
@shows_result
@opening.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """The segments in which the KPI is best and worst."""
    display.show(visits.segments(**asked))
