from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display
from sqlkpi.spec.model import SPLITS

_EXAMPLE = options.example("sqlkpi train visits.csv --kpi converted --db shop.duckdb")


@click.command("train", epilog=_EXAMPLE)
@options.kpi_option
@options.by_option
@click.option("--db", metavar="FILE", help="Where to store the model (SOURCE, if a DuckDB file).")
@click.option("--name", default="kpi", show_default=True, help="The prefix of what is stored.")
@click.option("--replace", is_flag=True, help="Take over a name that holds another KPI.")
@click.option("--depth", type=int, help="The most splits on the way to a leaf.")
@click.option("--min-n", type=float, help="The fewest rows in a leaf.")
@click.option("--no-prune", is_flag=True, help="Grow the whole tree, and keep its raw rates.")
@click.option(
    "--split",
    type=click.Choice(SPLITS),
    help="How to hold out a quarter (time with --time, else unit with --unit, else rows).",
)
@click.option("--bins", type=int, help="Cut numbers into this many ranges first.")
@click.option("--cells", type=int, help="Merge large data into at most this many cells.")
@options.time_option
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, db: str | None, **asked: Any) -> None:
    """A decision tree that predicts the KPI, scored on held-out rows.

    With --sql nothing is stored: the query that scores the source is printed.
    """
    display.show(visits.train(db=False if display.sql else db, **asked))
