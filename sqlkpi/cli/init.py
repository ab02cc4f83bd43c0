from pathlib import Path
from typing import Any

import click

from sqlkpi.cli import options
from sqlkpi.cli.showing import tell, tell_notes
from sqlkpi.spec.calendar import PERIODS


@click.command("init", epilog=options.example("sqlkpi init 'exports/*.csv' --kpi converted"))
@click.argument("source", nargs=-1, required=True)
@options.kpi_option
@options.by_option
@options.bins_option
@options.time_option
@click.option("--period", type=click.Choice(PERIODS), help="What each run explains (week).")
@click.option("--timezone", default="UTC", show_default=True, help="Where days begin and end.")
@click.option("--week-start", metavar="DAY", default="monday", show_default=True)
@click.option("--db", metavar="FILE", help="Where runs publish (sqlkpi.duckdb).")
@click.option("--name", default="kpi", show_default=True, help="The prefix of what is stored.")
@click.option("-o", "--output", type=Path, default="sqlkpi.toml", show_default=True, metavar="FILE")
@click.option("--replace", is_flag=True, help="Overwrite the file if it exists.")
@options.source_options
def command(source: tuple[str, ...], **asked: Any) -> None:
    """Look at the data and write a commented sqlkpi.toml for `run`."""
    # Imported here, so that `sqlkpi --help` does not wait for pydantic.
    from sqlkpi.jobs.init import init

    written = init(source[0] if len(source) == 1 else list(source), **asked)
    tell_notes(written.notes)
    output = asked["output"]
    argument = "" if output == Path("sqlkpi.toml") else f" {output}"
    tell(f"Wrote {output}. Read it over, then try: sqlkpi run{argument}")
