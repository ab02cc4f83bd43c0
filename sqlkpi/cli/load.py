from typing import Any

import click

from sqlkpi.api.loading import load
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import show_summary
from sqlkpi.cli.verb import verb
from sqlkpi.store.load_plan import ON_CHANGE


@verb("load", "sqlkpi load 'exports/*.csv' --db shop.duckdb --table visits --append")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--db", required=True, metavar="FILE", help="The DuckDB file, made if need be.")
@click.option("--table", required=True, metavar="NAME", help="The table to fill.")
@click.option("--append", is_flag=True, help="Add to the table, skipping content it already holds.")
@click.option("--replace", is_flag=True, help="Start the table again from these files.")
@click.option(
    "--on-change",
    type=click.Choice(ON_CHANGE),
    help="When a loaded file has new content: replace its earlier rows, or add to them.",
)
@options.summary_format
@opening.reading_options
@opening.engine_options
def command(style: str, **asked: Any) -> None:
    """Put files into a DuckDB table, all or nothing."""
    show_summary(load(**asked), style)
