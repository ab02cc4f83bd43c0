"""Reads a sqlkpi.toml, and says in its own words what is wrong with one."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from sqlkpi.engines.base import EngineOptions
from sqlkpi.engines.servers import is_server
from sqlkpi.errors import UsageError, suggest
from sqlkpi.jobs.config import DEFAULT_DB, Config, Measure, Table
from sqlkpi.jobs.secrets import Secrets
from sqlkpi.render.report import check_report_name
from sqlkpi.sources.files.finding import absolute
from sqlkpi.sources.opening import is_duckdb_file
from sqlkpi.sources.options import ReadOptions

DEFAULT_FILE = "sqlkpi.toml"
_GROUPED = {
    "reading": [each.name for each in fields(ReadOptions)],
    "engine": [each.name for each in fields(EngineOptions)],
}
_TOP_KEYS = [key for name in Config.model_fields for key in _GROUPED.get(name, [name])]


@dataclass(frozen=True)
class Job:
    """A configuration, with the folder that its paths start from."""

    path: Path
    config: Config

    @property
    def source(self) -> str | Path | list[Path]:
        first, *rest = self.config.source
        if is_server(first):
            return first
        places = [absolute(each, self.path.parent) for each in self.config.source]
        return places if rest else places[0]

    @property
    def db(self) -> str | Path:
        given, source = self.config.db, self.source
        if given is None and isinstance(source, Path) and is_duckdb_file(source):
            return source
        if given and is_server(given):
            return given
        return absolute(given or DEFAULT_DB, self.path.parent)

    def report_path(self, name: str, period: str, *, is_past: bool = False) -> Path:
        """The name or the period is added where two reports would otherwise share a file."""
        pattern = self.config.report.output
        filled = pattern.replace("{name}", name).replace("{period}", period)
        path = absolute(filled, self.path.parent)
        if name != self.config.first_name and "{name}" not in pattern:
            path = path.with_stem(f"{path.stem}-{name}")
        if is_past and "{period}" not in pattern:
            path = path.with_stem(f"{path.stem}-{period}")
        return path


def read_job(path: Path, secrets: Secrets) -> Job:
    try:
        # Notepad starts a file with a byte order mark.
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(f"There is no {path}. Write one with `sqlkpi init`.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Text takes quotes, and text with a backslash "
            "takes 'single' ones."
        ) from None
    try:
        return Job(path.absolute(), as_config(written, secrets))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def with_keys(message: str, path: Path) -> str:
    """A verb's advice names options, and `run` takes them from the file."""
    named = [each.replace("-", "_") for each in re.findall(r"(?<!\S)--([a-z-]+)", message)]
    if "on_change" in named:
        return f"{message}\nFor run, set on_change under [load] in {path.name}."
    # The key `replace` is about the name. The option of `load` has no key.
    keys = [key for key in _TOP_KEYS if key in named and (key != "replace" or "name" in named)]
    if not keys:
        return message
    return f"{message}\nFor run, set {' or '.join(keys)} at the top of {path.name}."


def as_config(written: Mapping[str, Any], secrets: Secrets) -> Config:
    given = _prepared(written, secrets, ())
    for group, keys in _GROUPED.items():
        if group in given:
            raise UsageError(_unknown((group,)))
        given[group] = {key: given.pop(key) for key in keys if key in given}
    for key in {"missing", "text"} & given["reading"].keys():
        if isinstance(given["reading"][key], str):
            given["reading"][key] = [given["reading"][key]]
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        # A misspelt key is also a missing one, and says more. Values stay out: one may be secret.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise UsageError(_complaint(problem["type"], problem["loc"], problem["msg"])) from None
    _check(config)
    return config


def _prepared(value: Any, secrets: Secrets, place: tuple[str, ...]) -> Any:
    """With `${VAR}` filled in, and `week-start` spelt `week_start`."""
    if isinstance(value, list):
        return [_prepared(each, secrets, place) for each in value]
    if isinstance(value, Mapping):
        keys = {key: key if place == ("kpis",) else key.replace("-", "_") for key in value}
        if len(set(keys.values())) < len(keys):
            raise UsageError("A key is given twice, once with - and once with _.")
        return {new: _prepared(value[old], secrets, (*place, new)) for old, new in keys.items()}
    if not isinstance(value, str):
        return value
    expanded = secrets.expand(value)
    return value if place == ("notify", "urls") else expanded


def _complaint(kind: str, location: tuple[int | str, ...], message: str) -> str:
    place = tuple(each for each in location if each not in (*_GROUPED, "[key]"))
    if kind == "extra_forbidden":
        return _unknown(place)
    spelt = _spelt(place)
    if kind == "missing":
        return f"The key {spelt} is missing."
    if kind == "string_pattern_mismatch":
        return f"{spelt}: a name takes a letter, then up to 39 letters, digits and underscores."
    if place == ("alert",):
        return "Write each alert under [[alert]], with two brackets."
    if kind in ("model_type", "dict_type"):
        return f"{spelt} is a table: write its keys under [{spelt}]."
    if kind == "tuple_type":
        return f"{spelt} takes a text or a list of texts."
    return f"{spelt} {message.removeprefix('Value error, ').removeprefix('Input ')}."


def _spelt(place: tuple[int | str, ...]) -> str:
    parts = (f" {each + 1}" if isinstance(each, int) else f".{each}" for each in place)
    return "".join(parts).lstrip(".").replace("alert ", "[[alert]] ")


def _unknown(place: tuple[int | str, ...]) -> str:
    key, keys = str(place[-1]), _TOP_KEYS
    if len(place) > 1:
        hint = Config.model_fields[str(place[0])].annotation
        tables = (
            e for e in (hint, *get_args(hint)) if isinstance(e, type) and issubclass(e, Table)
        )
        keys = list(next(tables, Measure).model_fields)
    way_out = "Move it above the first [table]." if key in _TOP_KEYS else suggest(key, keys)
    return f"There is no key {_spelt(place)}. {way_out}"


def _check(config: Config) -> None:
    names = [*([config.name] if config.kpi else []), *config.kpis]
    if not names:
        raise UsageError('The key kpi is missing. Say what to measure, as in kpi = "converted".')
    if len({name.lower() for name in names}) < len(names):
        raise UsageError("Two KPIs have the same name.")
    wanted = [*(each.name for each in config.alert), *((config.model and config.model.names) or ())]
    for name in filter(None, wanted):
        if name not in names:
            raise UsageError(f"There is no KPI named {name!r}. {suggest(name, names)}")
    _ = config.calendar
    check_report_name(config.report.output)
    if config.time is None and any(a.change or a.stale_days is not None for a in config.alert):
        raise UsageError("An alert on change or stale_days needs the key time.")
    if config.notify and config.notify.when == "alert" and not config.alert:
        raise UsageError('[notify] has when = "alert", and there is no [[alert]].')
    if not all(config.source) or (len(config.source) > 1 and any(map(is_server, config.source))):
        raise UsageError("source takes one path, a list of files, or one server's URL.")
    if config.load and any(map(is_server, (config.source[0], config.db))):
        raise UsageError("[load] puts files into a DuckDB file. Leave it out for a server.")
    if is_server(config.db) and not is_server(config.source[0]):
        raise UsageError("db may name a server only when source is on that server.")
