from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display
from sqlkpi.query.gain import RANKINGS


@click.command(
    "tree",
    epilog=options.example(
        "sqlkpi tree visits.csv --kpi converted --by region,device",
        "sqlkpi tree visits.csv --kpi converted --auto --first region",
    ),
)
@options.kpi_option
@options.by_option
@click.option("--auto", is_flag=True, help="Let each node split on its best dimension of --by.")
@click.option("--first", metavar="DIMS", help="With --auto: the first levels, in this order.")
@click.option(
    "--rank-by",
    type=click.Choice(RANKINGS),
    default=RANKINGS[0],
    show_default=True,
    help="With --auto: what makes a dimension the best.",
)
@click.option(
    "--alpha",
    default=0.05,
    show_default=True,
    help="With --auto: how often noise may be split. 1 gives ID3, a branch for each value.",
)
@options.bins_option
@click.option("--top", type=int, help='Values to keep under each node; the rest become "other".')
@click.option("--min-n", type=float, help='Fold nodes with fewer rows into "other".')
@click.option("--depth", type=int, help="Levels to keep.")
@options.time_option
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """The KPI for every segment, split in the order of --by or, with --auto, as suits each node."""
    display.show(visits.tree(**asked))
