from typing import Any

from sqlkpi.api.dataset import Dataset
from sqlkpi.cli import opening, options
from sqlkpi.cli.showing import Display, shows_result
from sqlkpi.cli.verb import verb


@verb("rows", "sqlkpi rows visits.csv --where \"region = 'Pune'\"")
@options.count("--limit", "Rows to show (20).")
@shows_result
@opening.opens_source
def command(visits: Dataset, display: Display, **asked: Any) -> None:
    """The records under a node: give its condition to --where."""
    display.show(visits.rows(**asked))
