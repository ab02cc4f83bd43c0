from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display
from sqlkpi.spec.calendar import PERIODS

_EXAMPLE = options.example(
    "sqlkpi publish shop.duckdb --table visits --kpi converted --by region,device --time day",
    "sqlkpi publish 'warehouse/*.parquet' --kpi converted --snapshot results.duckdb",
)


@click.command("publish", epilog=_EXAMPLE)
@options.kpi_option
@options.by_option
@options.time_option
@click.option("--db", metavar="FILE", help="Where the views go (SOURCE, if a DuckDB file).")
@click.option("--name", default="kpi", show_default=True, help="The prefix of what is stored.")
@click.option("--replace", is_flag=True, help="Take over a name that holds another KPI.")
@click.option(
    "--snapshot",
    metavar="FILE",
    help="Write results, without rows, to this DuckDB file instead; with --db, as well.",
)
@click.option("--min-n", type=float, help='A snapshot folds smaller nodes into "other" (10).')
@options.bins_option
@click.option(
    "--period",
    type=click.Choice(PERIODS),
    default="week",
    show_default=True,
    help="Of the trend and the causes.",
)
@click.option("--timezone", default="UTC", show_default=True, help="Where periods begin and end.")
@click.option("--week-start", metavar="DAY", default="monday", show_default=True)
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """Views and macros for people who have only SQL.

    With --sql nothing is written: the statements that make the views are printed.
    """
    display.show(visits.publish(**asked, dry_run=display.sql))
