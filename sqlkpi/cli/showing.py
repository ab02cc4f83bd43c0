"""Results go to standard output or a file; all else goes to standard error."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import click

from sqlkpi.api.answer import Answer
from sqlkpi.cli.progress import clear_progress
from sqlkpi.render.output import formatted
from sqlkpi.render.words import printable
from sqlkpi.results.base import Result


@dataclass(frozen=True)
class Display:
    format: str = "table"
    output: Path | None = None
    sql: bool = False
    dialect: str | None = None

    def show(self, answer: Answer[Result]) -> None:
        clear_progress()
        if self.sql:
            statements = answer.to_sql(self.dialect)
            click.echo(f"{statements};" if statements else "-- Nothing was found to query.")
        elif self.output is not None:
            answer.save(self.output)
            tell(f"Wrote {self.output}")
        else:
            sys.stdout.write(formatted(answer.result, self.format, colour=sys.stdout.isatty()))
            sys.stdout.flush()
        tell_notes(answer.result.notes)


def tell(message: str) -> None:
    clear_progress()
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"Note: {printable(note)}")
