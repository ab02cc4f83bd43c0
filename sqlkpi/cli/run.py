import json
from pathlib import Path
from typing import Any

import click

from sqlkpi.cli import options
from sqlkpi.cli.progress import clear_progress
from sqlkpi.cli.showing import tell_notes
from sqlkpi.jobs.outcome import DeliveryError, Run


@click.command("run", epilog=options.example("sqlkpi run", "sqlkpi run --as-of 2026-03-16"))
@click.argument("config", type=Path, default="sqlkpi.toml", metavar="[FILE]")
@click.option("--as-of", metavar="DATE", help="Run as on this day, with the data from before it.")
@click.option("--format", "style", type=click.Choice(["table", "json"]), help="How to print.")
@options.engine_options
@click.pass_context
def command(context: click.Context, /, style: str | None, **asked: Any) -> None:
    """Do what sqlkpi.toml says: refresh, report, alert and deliver.

    The exit status is 3 if an alert fired, and 75 if another run or program held the database.
    """
    # Imported here, so that `sqlkpi --help` does not wait for pydantic.
    from sqlkpi.jobs.run import run

    try:
        done = run(**asked)
    except DeliveryError as error:
        _show(error.run, style)
        raise
    _show(done, style)
    context.exit(done.exit_status)


def _show(done: Run, style: str | None) -> None:
    clear_progress()
    click.echo(json.dumps(done.to_dict()) if style == "json" else str(done))
    tell_notes(done.notes)
