from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from sqlkpi.api.model import load_model
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb
from sqlkpi.errors import UsageError
from sqlkpi.model.visitor import parse_row
from sqlkpi.sources.opening import is_duckdb_file


@verb(
    "predict",
    "sqlkpi predict new_visits.csv --db shop.duckdb --keep visit_id",
    "sqlkpi predict --db shop.duckdb --row device=Tablet,region=Pune",
)
@opening.source_argument(required=False)
@click.option("--db", metavar="FILE", help="Where the model is (SOURCE, if a DuckDB file).")
@options.name
@click.option("--row", metavar="NAME=VALUE,...", help="One visitor to score, in place of SOURCE.")
@click.option("--into", metavar="TABLE", help="The table to write (NAME_predictions).")
@click.option(
    "--keep", multiple=True, metavar="COLUMNS", help="The source's columns to keep (all)."
)
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="The probability from which the prediction is positive (0.5).",
)
@click.option("--replace", is_flag=True, help="Replace predictions made from another source.")
@shows_result
@opening.source_options
def command(
    name: str,
    keep: tuple[str, ...],
    display: Display,
    source: str | list[str] | None = None,
    db: str | None = None,
    row: str | None = None,
    into: str | None = None,
    **asked: Any,
) -> None:
    """Score rows with a stored model, into a table or with -o a file."""
    if db is None and isinstance(source, str) and is_duckdb_file(Path(source)):
        db, source = source, source if row is None else None
    if db is None:
        raise UsageError("Say which database holds the model, with --db.")
    if (source is None) == (row is None):
        raise UsageError("Give either a SOURCE to score, or one visitor with --row.")
    model = load_model(db, name, wait=asked.get("wait"))
    keywords = opening.take_keywords(asked)
    if not display.sql and (into is not None or (row is None and display.output is None)):
        asked |= {"db": db, "into": into}
    with (
        nullcontext(parse_row(row))
        if row is not None
        else opening.opened(source, display, keywords) as rows
    ):
        display.show(model.predict(rows, keep=keep or None, **asked))
