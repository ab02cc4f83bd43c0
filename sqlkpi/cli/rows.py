import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display


@click.command("rows", epilog=options.example("sqlkpi rows visits.csv --where \"region = 'Pune'\""))
@click.option("--limit", default=20, show_default=True, help="Rows to show.")
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, limit: int) -> None:
    """The records under a node: give its condition to --where."""
    display.show(visits.rows(limit))
