from pathlib import Path
from typing import Any

import click

from sqlkpi.api.model import load_model
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display
from sqlkpi.errors import UsageError
from sqlkpi.model.visitor import parse_row
from sqlkpi.sources.opening import is_duckdb_file
from sqlkpi.spec.model import DEFAULT_THRESHOLD

_EXAMPLE = options.example(
    "sqlkpi predict new_visits.csv --db shop.duckdb --keep visit_id",
    "sqlkpi predict --db shop.duckdb --row device=Tablet,region=Pune",
)


@click.command("predict", epilog=_EXAMPLE)
@click.argument("source", nargs=-1)
@click.option("--db", metavar="FILE", help="Where the model is (SOURCE, if a DuckDB file).")
@click.option("--name", default="kpi", show_default=True, help="The name it was trained under.")
@click.option("--row", metavar="NAME=VALUE,...", help="One visitor to score, in place of SOURCE.")
@click.option("--into", metavar="TABLE", help="The table to write (NAME_predictions).")
@click.option(
    "--keep", multiple=True, metavar="COLUMNS", help="The source's columns to keep (all)."
)
@click.option(
    "--threshold",
    default=DEFAULT_THRESHOLD,
    show_default=True,
    help="The probability from which the prediction is positive.",
)
@click.option("--replace", is_flag=True, help="Replace predictions made from another source.")
@options.shows_result
@options.source_options
def command(
    source: tuple[str, ...],
    db: str | None,
    name: str,
    row: str | None,
    into: str | None,
    keep: tuple[str, ...],
    display: Display,
    **asked: Any,
) -> None:
    """Score rows with a stored model, into a table or with -o a file."""
    if db is None and len(source) == 1 and is_duckdb_file(Path(source[0])):
        db, source = source[0], () if row is not None else source
    if db is None:
        raise UsageError("Say which database holds the model, with --db.")
    if bool(source) == (row is not None):
        raise UsageError("Give a SOURCE to score, or one visitor with --row, but not both.")
    options.refuse_overwriting(display.output, (*source, db))
    rows = parse_row(row) if row is not None else source[0] if len(source) == 1 else list(source)
    is_stored = not display.sql and (into is not None or (row is None and display.output is None))
    model = load_model(db, name, wait=asked["wait"])
    asked |= {"db": db, "into": into} if is_stored else {}
    display.show(model.predict(rows, keep=keep or None, **asked))
