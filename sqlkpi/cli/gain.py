from typing import Any

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb


@verb("gain", "sqlkpi gain visits.csv --kpi converted")
@options.kpi
@options.by
@options.rank_by
@options.alpha
@options.bins
@options.count("--top", "Dimensions to list.")
@options.time
@shows_result
@opening.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """Which dimensions tell most about the outcome."""
    display.show(visits.gain(**asked))
