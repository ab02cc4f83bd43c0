from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display


@click.command(
    "tree", epilog=options.example("sqlkpi tree visits.csv --kpi converted --by region,device")
)
@options.kpi_option
@options.by_option
@options.bins_option
@click.option("--top", type=int, help='Values to keep under each node; the rest become "other".')
@click.option("--min-n", type=float, help='Fold nodes with fewer rows into "other".')
@click.option("--depth", type=int, help="Levels to keep.")
@options.time_option
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """The KPI for every segment, split in the order of --by."""
    display.show(visits.tree(**asked))
