import shlex
from pathlib import Path
from typing import Any

import click

from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import tell, tell_notes
from sqlkpi.cli.verb import verb


@verb("init", "sqlkpi init 'exports/*.csv' --kpi converted")
@opening.source_argument()
@options.kpi
@options.by
@options.bins
@click.option(
    "--db",
    metavar="FILE",
    help="Where runs publish (SOURCE, if a DuckDB file, else sqlkpi.duckdb).",
)
@options.name
@click.option(
    "-o",
    "--output",
    type=Path,
    default="sqlkpi.toml",
    metavar="FILE",
    help="The file to write (sqlkpi.toml).",
)
@click.option("--replace", is_flag=True, help="Overwrite that file if it exists.")
@options.calendar
@opening.source_options
def command(output: Path, **asked: Any) -> None:
    """Look at the data and write a commented sqlkpi.toml for `run`."""
    # Imported here, so that `sqlkpi --help` does not wait for pydantic.
    from sqlkpi.jobs.init import init

    tell_notes(init(output=output, **asked).notes)
    argument = "" if output == Path("sqlkpi.toml") else f" {shlex.quote(str(output))}"
    tell(f"Wrote {output}. Read it over, then try: sqlkpi run{argument}")
