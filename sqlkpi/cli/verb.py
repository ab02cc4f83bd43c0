"""What every verb has: a `--help` in sections that ends with an example, and `--debug`."""

from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class _SectionOption(click.Option):
    def __init__(self, *names: Any, section: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.section = section


class _Verb(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        """An option that was not given is not passed on, so that each default is written once."""
        ctx.params = {name: value for name, value in ctx.params.items() if value is not None}
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(getattr(option, "section", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=24)


def verb(name: str, *examples: str) -> Callable[[Command], click.Command]:
    def decorate(function: Command) -> click.Command:
        command = click.command(name, cls=_Verb, epilog=example(*examples))(function)
        debug_option(command)
        return command

    return decorate


def option_under(section: str) -> Callable[..., Decorator]:
    """Like `click.option`, for options that `--help` lists under this heading."""
    return lambda *names, **settings: click.option(
        *names, cls=_SectionOption, section=section, **settings
    )


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def _remember_debug(ctx: click.Context, _: click.Parameter, is_on: bool) -> None:
    ctx.meta["debug"] = is_on or ctx.meta.get("debug")


debug_option = click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_remember_debug,
    help="Show a traceback on failure.",
)
