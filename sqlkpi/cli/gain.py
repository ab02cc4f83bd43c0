from typing import Any

import click

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import options
from sqlkpi.cli.showing import Display
from sqlkpi.query.gain import RANKINGS


@click.command("gain", epilog=options.example("sqlkpi gain visits.csv --kpi converted"))
@options.kpi_option
@options.by_option
@click.option("--rank-by", type=click.Choice(RANKINGS), default=RANKINGS[0], show_default=True)
@click.option("--alpha", default=0.05, show_default=True, help="How often noise may pass as real.")
@options.bins_option
@click.option("--top", type=int, help="Dimensions to list.")
@options.time_option
@options.shows_result
@options.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """Which dimensions tell most about the outcome."""
    display.show(visits.gain(**asked))
