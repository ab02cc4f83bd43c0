from typing import Any

import click

from sqlkpi.api import dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display
from sqlkpi.cli.verb import verb
from sqlkpi.errors import UsageError


@verb("unpublish", "sqlkpi unpublish shop.duckdb --name kpi")
@click.argument("database", required=False)
@click.option("--db", metavar="FILE", help="The same as DATABASE.")
@options.name
@opening.wait_option
def command(name: str, database: str | None = None, db: str | None = None, **asked: Any) -> None:
    """Remove what publish made. Models and predictions stay."""
    if (db := db or database) is None:
        raise UsageError("Say which database to remove the views from.")
    with dataset.open(db, **asked) as opened:
        Display().show(opened.unpublish(db=db, name=name))
