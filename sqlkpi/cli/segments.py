from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display


@click.command("segments", epilog=options.example("sqlkpi segments visits.csv --kpi converted"))
@options.kpi_option
@options.by_option
@click.option("--top", type=int, help="Keep this many of the best, and as many of the worst.")
@click.option("--min-n", type=float, help="The fewest rows in a segment (30).")
@click.option("--depth", type=int, help="The most conditions in a segment (3).")
@click.option("--alpha", default=0.05, show_default=True, help="How often noise may pass as real.")
@options.bins_option
@options.time_option
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """The segments in which the KPI is best and worst."""
    display.show(visits.segments(**asked))
