from pathlib import Path
from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.api.reporting import MIN_N
from sqlkpi.cli import options
from sqlkpi.cli.showing import tell, tell_notes
from sqlkpi.spec.calendar import PERIODS


@click.command(
    "report",
    epilog=options.example("sqlkpi report visits.csv --kpi converted --time day -o report.html"),
)
@options.kpi_option
@options.by_option
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write: .html, .md or .json.",
)
@click.option("--title", help="The name at the top of the page.")
@click.option(
    "--min-n", type=float, default=MIN_N, show_default=True, help="Show no group with fewer rows."
)
@click.option("--model/--no-model", default=True, help="Whether to train a model and show it.")
@options.bins_option
@options.time_option
@click.option("--period", type=click.Choice(PERIODS), help="Of the trend and the change (week).")
@click.option("--before", metavar="A..B", help="With --after, the two ranges to compare.")
@click.option("--after", metavar="C..D", help="In place of the last complete period.")
@click.option("--as-of", metavar="DATE", help="Use only the data before this day.")
@click.option("--timezone", help="Where days begin and end (UTC).")
@click.option("--week-start", metavar="DAY", help="The first day of a week (monday).")
@options.opens_source
def command(visits: Dataset, output: Path, **asked: Any) -> None:
    """One page with the change, its causes and a tree to explore."""
    report = visits.report(output, **{k: v for k, v in asked.items() if v is not None})
    tell(f"Wrote {output}")
    tell_notes(report.result.notes)
