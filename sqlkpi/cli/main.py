"""The `sqlkpi` command: finds the verb, and turns failures into a message and a status."""

import logging
import sys
from importlib import import_module
from typing import Any

import click

from sqlkpi import __version__
from sqlkpi.cli.verb import debug_option, example
from sqlkpi.errors import Error, suggest
from sqlkpi.garbage import seldom_collected

_VERBS = (
    *("demo", "load", "tree", "gain", "segments", "why", "rows"),
    *("train", "predict", "publish", "unpublish", "report", "init", "run"),
)
_INTERRUPTED = 130


class _Verbs(click.Group):
    """Each verb is `command` in the module of its name, imported only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _VERBS:
            ctx.fail(f"There is no command {cmd_name!r}. {suggest(cmd_name, _VERBS)}")
        command: click.Command = import_module(f"sqlkpi.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from sqlkpi.cli.progress import showing_progress
        from sqlkpi.cli.showing import tell

        try:
            with showing_progress():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            if ctx.meta.get("debug"):
                raise
            if isinstance(error, KeyboardInterrupt):
                tell("Interrupted.")
                ctx.exit(_INTERRUPTED)
            if isinstance(error, Error):
                tell(f"Error: {error}")
                ctx.exit(error.exit_status)
            tell(f"Error: {type(error).__name__}: {error}\nAdd --debug for a traceback.")
            ctx.exit(1)


@click.group(
    cls=_Verbs,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("sqlkpi tree visits.csv --kpi converted --by region,device"),
)
@click.version_option(__version__, prog_name="sqlkpi")
@debug_option
def cli() -> None:
    """Who converts, and why did it change? Start with `sqlkpi demo`.

    A command's SOURCE is a CSV, Parquet, JSON Lines or xlsx file, a folder or glob of them, a
    DuckDB file, or a postgresql:// or sc:// (Spark) URL.
    """


@seldom_collected()
def main() -> None:
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    # A pipe on Windows, or a bare cron job, may not default to UTF-8.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    cli(prog_name="sqlkpi")
