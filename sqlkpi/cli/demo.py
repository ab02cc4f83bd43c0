import shlex
from pathlib import Path

import click

from sqlkpi.api.answer import Answer
from sqlkpi.cli.showing import Display
from sqlkpi.cli.verb import verb
from sqlkpi.jobs.demo import demo
from sqlkpi.results.base import Result

_NEXT = """
Open {report} in a browser. Then try:
  cd {folder}
  sqlkpi tree shop.duckdb --kpi converted --auto
  sqlkpi tree shop.duckdb --kpi revenue --by region,device
  sqlkpi predict --db shop.duckdb --row channel=Email,device=Desktop,landing_page=/sale
  duckdb shop.duckdb "FROM kpi_tree WHERE depth = 1"
"""


@verb("demo", "sqlkpi demo playground")
@click.argument("folder", metavar="[DIR]", default="sqlkpi-demo", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """The whole job, on data that it makes itself.

    It writes visits.csv, shop.duckdb and report.html into DIR (sqlkpi-demo).
    """
    made = demo(folder, _narrate)
    click.echo(_NEXT.format(report=made.report, folder=shlex.quote(str(folder))), nl=False)


def _narrate(purpose: str, call: str, answer: Answer[Result] | None) -> None:
    click.secho(f"\n# {purpose}", bold=True, fg="cyan")
    click.secho(f"$ sqlkpi {call}", dim=True)
    if answer is not None:
        Display().show(answer)
