import click

from sqlkpi.api import dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display
from sqlkpi.errors import UsageError


@click.command("unpublish", epilog=options.example("sqlkpi unpublish shop.duckdb --name kpi"))
@click.argument("database", required=False)
@click.option("--db", metavar="FILE", help="The same as DATABASE.")
@click.option("--name", default="kpi", show_default=True, help="The prefix it was published with.")
@click.option("--wait", type=click.FloatRange(0), help="Seconds to wait for a lock (30).")
def command(database: str | None, db: str | None, name: str, wait: float | None) -> None:
    """Remove what publish made. Models and predictions stay."""
    if (db := db or database) is None:
        raise UsageError("Say which database to remove the views from.")
    with dataset.open(db, wait=wait) as opened:
        Display().show(opened.unpublish(db=db, name=name))
