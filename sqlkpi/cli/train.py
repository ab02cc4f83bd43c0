from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb
from sqlkpi.spec.model import SPLITS


@verb("train", "sqlkpi train visits.csv --kpi converted --db shop.duckdb")
@options.kpi
@options.by
@click.option("--db", metavar="FILE", help="Where to store the model (SOURCE, if a DuckDB file).")
@options.name
@options.replace
@options.count("--depth", "The most splits on the way to a leaf.")
@options.min_n("The fewest rows in a leaf.")
@click.option("--no-prune", is_flag=True, help="Grow the whole tree, and keep its raw rates.")
@click.option(
    "--split",
    type=click.Choice(SPLITS),
    help="How to hold out a quarter (time with --time, else unit with --unit, else rows).",
)
@options.count("--bins", "Cut numbers into this many ranges first.")
@options.count("--cells", "Merge large data into at most this many cells.")
@options.time
@shows_result
@opening.opens_source
def command(visits: Dataset, display: Display, db: str | None = None, **asked: Any) -> None:
    """A decision tree that predicts the KPI, scored on held-out rows.

    With --sql nothing is stored: the query that scores the source is printed.
    """
    display.show(visits.train(db=False if display.sql else db, **asked))
