from pathlib import Path
from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import tell, tell_notes
from sqlkpi.cli.verb import verb


@verb("report", "sqlkpi report visits.csv --kpi converted --time day -o report.html")
@options.kpi
@options.by
@click.option(
    "-o",
    "--output",
    type=Path,
    default="report.html",
    metavar="FILE",
    help="The file to write: .html, .md or .json (report.html).",
)
@click.option("--title", help="The name at the top of the page.")
@options.min_n("Show no group with fewer rows (10).")
@click.option("--model/--no-model", default=True, help="Whether to train a model and show it.")
@options.bins
@options.calendar
@options.comparison
@opening.opens_source
def command(visits: Dataset, output: Path, **asked: Any) -> None:
    """One page with the change, its causes and a tree to explore."""
    report = visits.report(output, **asked)
    tell(f"Wrote {output}")
    tell_notes(report.result.notes)
