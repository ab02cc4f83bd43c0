from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb


@verb(
    "why",
    "sqlkpi why visits.csv --kpi converted --time day",
    "sqlkpi why visits.csv --kpi converted --time day --by region,device \\",
    "    --before 2026-03-02..2026-03-08 --after 2026-03-09..2026-03-15",
)
@options.kpi
@options.by
@click.option("--breakdown", metavar="DIMS", help="List every rate and mix effect, in this order.")
@options.bins
@options.count("--top", "Causes to list; in a breakdown, values under each segment.")
@options.min_n("Name no segment with fewer rows than this in a period.")
@options.alpha
@options.calendar
@options.comparison
@shows_result
@opening.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """Which segments moved the KPI between two periods."""
    display.show(visits.why(**asked))
