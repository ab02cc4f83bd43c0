"""`init`: looks at the data, and writes a commented sqlkpi.toml."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from sqlkpi.api import dataset
from sqlkpi.atomic import replacing
from sqlkpi.cells.dimensions import By
from sqlkpi.engines.servers import is_server
from sqlkpi.errors import UsageError, listing
from sqlkpi.jobs.config import DEFAULT_DB
from sqlkpi.jobs.config_file import DEFAULT_FILE, as_config
from sqlkpi.jobs.secrets import Secrets
from sqlkpi.jobs.survey import Survey, survey
from sqlkpi.render import words
from sqlkpi.render.captions import surprising
from sqlkpi.sources.files.finding import absolute
from sqlkpi.sources.files.source import Place
from sqlkpi.sources.opening import is_duckdb_file
from sqlkpi.spec.calendar import Calendar

_SECRET_IN_URL = re.compile(
    r"(://[^/:@]*:)(?!\d+/).+(?=@)|([?&;/](?:\w*password|token)=)[^&;]+", re.I
)
_ASKING = ("where", "weight")
_TWO_WEEKS = 14


@dataclass(frozen=True, repr=False)
class Written:
    path: Path
    text: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return self.text


class _Address(str):
    """A URL whose secrets have given way to `${VAR}`."""


def init(
    source: Place | Sequence[Place],
    kpi: str,
    *,
    by: By | None = None,
    output: Place = DEFAULT_FILE,
    db: Place | None = None,
    name: str = "kpi",
    period: str | None = None,
    timezone: str = "UTC",
    week_start: str = "monday",
    bins: int | None = None,
    replace: bool = False,
    **options: Any,
) -> Written:
    """Write a configuration for `run` to `output`. `options` are those of `sqlkpi.open`."""
    path = absolute(output, Path.cwd())
    if path.suffix != ".toml":
        raise UsageError(f"The name {output} must end in .toml.")
    if path.exists() and not replace:
        raise UsageError(f"{output} exists. Edit it, or add --replace to start again.")
    if not isinstance(source, str | os.PathLike | list | tuple):
        raise UsageError("A scheduled run needs a source with a name: files, a database or a URL.")
    Calendar(period or "week", timezone, week_start)
    with dataset.open(source, kpi, **options) as visits:
        found = survey(visits.scope, by, bins, timezone)
        table = getattr(visits.scope.source, "table", None)
    places = [source] if isinstance(source, str | os.PathLike) else list(source)
    sources = [_as_written(each, path.parent) for each in places]
    is_database = not is_server(places[0]) and is_duckdb_file(Path(places[0]))
    given = {"source": sources[0] if len(sources) == 1 else sources, **options, "table": table}
    asking = {key: given.pop(key, None) for key in _ASKING} | {"unit": found.unit, "bins": bins}
    is_short = found.days and (found.days.last_day - found.days.first_day).days < _TWO_WEEKS - 1
    text = _rendered(
        reading=_said({key: given[key] for key in given if key not in ("time", "unit")}),
        db=_as_written(db, path.parent) if db else sources[0] if is_database else DEFAULT_DB,
        asking=_said({"name": None if name == "kpi" else name, **asking}),
        calendar=Calendar(period or ("day" if is_short else "week"), timezone, week_start),
        name=name,
        is_chosen=by is None,
        **_findings(found),
    )
    written = tomllib.loads(text)
    variables = dict.fromkeys(
        re.findall(r"\$\{(SQLKPI_\w+)\}", f"{written['source']}{written['db']}")
    )
    as_config(written, Secrets(environment=dict.fromkeys(variables, "unknown")))
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
    notes = [f"The file holds no secret: set {variable} for each run." for variable in variables]
    return Written(path, text, (*found.notes, *notes))


def _findings(found: Survey) -> dict[str, object]:
    kpi, whole, days = found.kpi, found.whole, found.days
    level = words.kpi_value(kpi, whole.kpi)
    # Only where a period's value is about that of all the rows, which a sum's is not.
    has_limit = whole.ci_low is not None and whole.kpi is not None and whole.kpi > 0
    return {
        "kpi": kpi.text,
        "about": f"{level} over {words.number(whole.n)} rows so far.",
        "by": found.by,
        "others": listing(found.others),
        "skipped": [
            f"{each.column} ({each.reason.partition(':')[0]})" for each in surprising(found.skipped)
        ],
        "time": found.time,
        "span": f"{days.first_day} to {days.last_day} so far." if days else "Empty so far.",
        "limit": float(f"{0.8 * (whole.kpi or 0):.2g}") if has_limit else None,
    }


def _said(options: dict[str, Any]) -> dict[str, Any]:
    """Without the options that were left as they are."""
    return {k: v for k, v in options.items() if v is not False and v not in (None, (), [])}


def _as_written(place: Place, folder: Path) -> str:
    if is_server(place):

        def variable(match: re.Match[str]) -> str:
            start = match[1] or match[2]
            return start + ("${SQLKPI_TOKEN}" if "token" in start.lower() else "${SQLKPI_PASSWORD}")

        return _Address(_SECRET_IN_URL.sub(variable, str(place)))
    path = absolute(place, Path.cwd())
    if path.is_relative_to(folder) or not Path(place).expanduser().is_absolute():
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


def _rendered(**values: object) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"toml": _as_toml, "comment": words.printable}
    template = files(__package__).joinpath("sqlkpi.toml.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(values)


def _as_toml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    if isinstance(value, str) and not isinstance(value, _Address):
        value = re.sub(r"\$\{\w+\}", r"$\g<0>", value)
    # TOML's strings are JSON's, except that DEL must be escaped too.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
