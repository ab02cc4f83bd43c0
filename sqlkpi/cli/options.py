"""The options that several verbs take."""

from typing import Any

import click

from sqlkpi.cli.verb import Decorator, option_under, together
from sqlkpi.query.gain import RANKINGS
from sqlkpi.spec.calendar import PERIODS

kpi = click.option(
    "--kpi",
    required=True,
    metavar="KPI",
    help='A column, a condition or an aggregate: "sum(a) / sum(b)".',
)
by = click.option(
    "--by",
    multiple=True,
    metavar="DIMS",
    callback=lambda _context, _option, given: list(given) or None,
    help="Columns, or SQL expressions with AS name, separated by commas.",
)
bins = click.option(
    "--bins", type=int, metavar="N", help="Ranges to cut numbers into (10); 0 keeps every value."
)
alpha = click.option(
    "--alpha", type=float, metavar="P", help="How often noise may pass as real (0.05)."
)
rank_by = click.option(
    "--rank-by", type=click.Choice(RANKINGS), help=f"What makes a dimension best ({RANKINGS[0]})."
)
name = click.option(
    "--name", default="kpi", metavar="NAME", help="The prefix of what is stored (kpi)."
)
replace = click.option("--replace", is_flag=True, help="Take over a name that holds another KPI.")
summary_format = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json"]),
    default="table",
    help="How to print (table).",
)

_TIME: dict[str, Any] = {"metavar": "COLUMN", "help": "The date or timestamp of each row."}
time = click.option("--time", **_TIME)

_about_time = option_under("Time")
calendar = together(
    _about_time("--time", **_TIME),
    _about_time(
        "--period",
        type=click.Choice(PERIODS),
        help="The last complete one is compared with the one before (week).",
    ),
    _about_time("--timezone", metavar="ZONE", help="Where days begin and end (UTC)."),
    _about_time("--week-start", metavar="DAY", help="The first day of a week (monday)."),
)
comparison = together(
    _about_time("--before", metavar="A..B", help="The earlier of two ranges. Both ends count."),
    _about_time("--after", metavar="C..D", help="The later range, in place of the last period."),
    _about_time("--as-of", metavar="DATE", help="Look back from this day, not the data's end."),
)


def count(flag: str, help: str) -> Decorator:
    return click.option(flag, type=int, metavar="N", help=help)


def min_n(help: str) -> Decorator:
    return click.option("--min-n", type=float, metavar="N", help=help)
