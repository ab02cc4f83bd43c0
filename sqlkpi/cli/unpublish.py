import click

from sqlkpi.api import dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display


@click.command("unpublish", epilog=options.example("sqlkpi unpublish shop.duckdb --name kpi"))
@click.argument("db")
@click.option("--name", default="kpi", show_default=True, help="The prefix it was published with.")
@click.option("--wait", type=click.FloatRange(0), help="Seconds to wait for a locked DB (30).")
def command(db: str, name: str, wait: float | None) -> None:
    """Remove what publish made. Models and predictions stay."""
    with dataset.open(db, wait=wait) as opened:
        Display().show(opened.unpublish(db=db, name=name))
