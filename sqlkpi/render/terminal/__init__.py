"""Results as people see them in a terminal. Each verb's module has a `draw(result)`."""

import io
import shutil
from importlib import import_module

from rich.console import Console

from sqlkpi.results.base import Result

_PIPED_WIDTH = 120


def as_text(result: Result, *, colour: bool = False) -> str:
    """Without the notes, which go to standard error."""
    page = io.StringIO()
    console = Console(
        file=page,
        width=shutil.get_terminal_size((_PIPED_WIDTH, 24)).columns,
        force_terminal=colour,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    console.print(import_module(f"{__name__}.{result.verb}").draw(result))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
