import json
from typing import Any

import click

from sqlkpi.api.loading import load
from sqlkpi.cli import options
from sqlkpi.cli.progress import clear_progress
from sqlkpi.cli.reading_options import reading_options
from sqlkpi.cli.showing import tell_notes
from sqlkpi.render.words import printable
from sqlkpi.store.load_plan import ON_CHANGE


@click.command(
    "load",
    epilog=options.example("sqlkpi load 'exports/*.csv' --db shop.duckdb --table visits --append"),
)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--db", required=True, metavar="FILE", help="The DuckDB file, made if need be.")
@click.option("--table", required=True, help="The table to fill.")
@click.option("--append", is_flag=True, help="Add to the table, skipping content it already holds.")
@click.option("--replace", is_flag=True, help="Start the table again from these files.")
@click.option(
    "--on-change",
    type=click.Choice(ON_CHANGE),
    help="When a loaded file has new content: replace its earlier rows, or add to them.",
)
@click.option("--format", "style", type=click.Choice(["table", "json"]), help="How to print.")
@reading_options
@options.engine_options
def command(files: tuple[str, ...], style: str | None, **asked: Any) -> None:
    """Put files into a DuckDB table, all or nothing."""
    loaded = load(list(files), **asked)
    clear_progress()
    click.echo(json.dumps(loaded.to_dict()) if style == "json" else printable(str(loaded)))
    tell_notes(loaded.notes)
