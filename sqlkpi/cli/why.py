from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display
from sqlkpi.spec.calendar import PERIODS

_EXAMPLE = options.example(
    "sqlkpi why visits.csv --kpi converted --time day",
    "sqlkpi why visits.csv --kpi converted --time day --by region,device \\",
    "    --before 2026-03-02..2026-03-08 --after 2026-03-09..2026-03-15",
)


@click.command("why", epilog=_EXAMPLE)
@options.kpi_option
@options.time_option
@options.by_option
@click.option(
    "--period",
    type=click.Choice(PERIODS),
    default="week",
    show_default=True,
    help="Compare the last complete one with the one before.",
)
@click.option("--before", metavar="A..B", help="The earlier range. Both ends count.")
@click.option("--after", metavar="C..D", help="The later range.")
@click.option("--as-of", metavar="DATE", help="Look back from this day, not the data's end.")
@click.option("--timezone", default="UTC", show_default=True, help="Where days begin and end.")
@click.option("--week-start", metavar="DAY", default="monday", show_default=True)
@click.option("--breakdown", metavar="DIMS", help="List every rate and mix effect, in this order.")
@options.bins_option
@click.option("--top", type=int, help="Causes to list; in a breakdown, values under each segment.")
@click.option("--min-n", type=float, help="Name no segment with fewer rows than this in a period.")
@click.option("--alpha", default=0.05, show_default=True, help="How often noise may pass as real.")
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """Which segments moved the KPI between two periods."""
    display.show(visits.why(**asked))
