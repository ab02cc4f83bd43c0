"""Results go to standard output or a file; all else goes to standard error."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sqlkpi.api.answer import Answer
from sqlkpi.atomic import replacing
from sqlkpi.cli.progress import clear_progress
from sqlkpi.cli.verb import Command, option_under
from sqlkpi.errors import UsageError
from sqlkpi.query.dialects import DIALECTS
from sqlkpi.render.output import FORMATS, check_extension, formatted
from sqlkpi.render.words import printable
from sqlkpi.results.base import Result

if TYPE_CHECKING:
    from sqlkpi.jobs.outcome import Run
    from sqlkpi.results.loaded import Loaded

_option = option_under("Output")


@dataclass(frozen=True)
class Display:
    format: str = "table"
    output: Path | None = None
    sql: bool = False
    dialect: str | None = None

    def __post_init__(self) -> None:
        if self.dialect and not self.sql:
            raise UsageError("--dialect picks the engine that --sql is for. Add --sql, or drop it.")
        if self.output is not None and not self.sql:
            check_extension(self.output)
        elif self.output is not None and self.output.suffix.lower() not in (".sql", ".txt"):
            raise UsageError(f"With --sql, the name {self.output} must end in .sql or .txt.")

    def show(self, answer: Answer[Result]) -> None:
        clear_progress()
        if self.output is None:
            sys.stdout.write(self._text(answer))
            sys.stdout.flush()
        else:
            self._save(answer, self.output)
            tell(f"Wrote {self.output}")
        tell_notes(answer.result.notes)

    def _text(self, answer: Answer[Result]) -> str:
        if not self.sql:
            return formatted(answer.result, self.format, colour=sys.stdout.isatty())
        statements = answer.to_sql(self.dialect)
        return f"{statements};\n" if statements else "-- Nothing was found to query.\n"

    def _save(self, answer: Answer[Result], path: Path) -> None:
        if self.sql:
            with replacing(path) as draft:
                draft.write_text(self._text(answer), encoding="utf-8", newline="")
        else:
            answer.save(path)


def shows_result(command: Command) -> Command:
    """Takes the output options, and gives the command a `display`. Goes above `opens_source`."""

    @_option("--format", type=click.Choice(FORMATS), default="table", help="How to print (table).")
    @_option(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="Write a .csv, .json, .md, .txt, .parquet or .xlsx file instead; with --sql, .sql.",
    )
    @_option("--sql", is_flag=True, help="Print runnable SQL instead of the result.")
    @_option("--dialect", type=click.Choice(DIALECTS), help="The engine that --sql is for.")
    @wraps(command)
    def shown(**options: Any) -> Any:
        display = Display(*(options.pop(each.name, None) for each in fields(Display)))
        return command(display=display, **options)

    return shown


def show_summary(done: "Loaded | Run", style: str) -> None:
    """What `load` or `run` did."""
    clear_progress()
    click.echo(json.dumps(done.to_dict()) if style == "json" else _printable_lines(str(done)))
    tell_notes(done.notes)


def tell(message: str) -> None:
    clear_progress()
    click.echo(_printable_lines(message), err=True)


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"Note: {printable(note)}")


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
