from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb


@verb(
    "publish",
    "sqlkpi publish shop.duckdb --table visits --kpi converted --by region,device --time day",
    "sqlkpi publish 'warehouse/*.parquet' --kpi converted --snapshot results.duckdb",
)
@options.kpi
@options.by
@click.option("--db", metavar="FILE", help="Where the views go (SOURCE, if a DuckDB file).")
@options.name
@options.replace
@click.option(
    "--snapshot",
    metavar="FILE",
    help="Write results, without rows, to this DuckDB file instead; with --db, as well.",
)
@options.min_n('A snapshot folds smaller nodes into "other" (10).')
@options.bins
@options.calendar
@shows_result
@opening.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """Views and macros for people who have only SQL.

    With --sql nothing is stored: the statements that make the views are printed.
    """
    display.show(visits.publish(**asked, dry_run=display.sql))
