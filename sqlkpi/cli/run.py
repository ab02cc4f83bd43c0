from pathlib import Path
from typing import Any

import click

from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import show_summary
from sqlkpi.cli.verb import verb
from sqlkpi.jobs.outcome import DeliveryError


@verb("run", "sqlkpi run", "sqlkpi run --as-of 2026-03-16")
@click.argument("config", type=Path, default="sqlkpi.toml", metavar="[FILE]")
@click.option("--as-of", metavar="DATE", help="Run as on this day, with the data from before it.")
@options.summary_format
@opening.engine_options
@click.pass_context
def command(context: click.Context, /, style: str, **asked: Any) -> None:
    """Do what sqlkpi.toml says: refresh, report, alert and deliver.

    The exit status is 3 if an alert fired, and 75 if another run or program held the database.
    """
    # Imported here, so that `sqlkpi --help` does not wait for pydantic.
    from sqlkpi.jobs.run import run

    try:
        done = run(**asked)
    except DeliveryError as error:
        show_summary(error.run, style)
        raise
    show_summary(done, style)
    context.exit(done.exit_status)
