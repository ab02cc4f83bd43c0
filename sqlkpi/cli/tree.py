from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb


@verb(
    "tree",
    "sqlkpi tree visits.csv --kpi converted --by region,device",
    "sqlkpi tree visits.csv --kpi converted --auto --first region",
)
@options.kpi
@options.by
@click.option("--auto", is_flag=True, help="Let each node split on its best dimension of --by.")
@click.option("--first", metavar="DIMS", help="With --auto: the first levels, in this order.")
@options.rank_by
@options.alpha
@options.bins
@options.count("--top", 'Values to keep under each node; the rest become "other".')
@options.min_n('Fold nodes with fewer rows into "other".')
@options.count("--depth", "Levels to keep.")
@options.time
@shows_result
@opening.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """The KPI for every segment, level by level.

    The levels follow --by, or without it the three best dimensions. With --auto each node picks its
    own by --rank-by, and is split only if that passes --alpha. An alpha of 1 gives ID3.
    """
    display.show(visits.tree(**asked))
