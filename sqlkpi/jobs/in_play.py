"""The source's columns that a configuration reads."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.jobs.config import Config
from sqlkpi.query.parse import columns_in, parse_expression, split_list


@dataclass(frozen=True)
class InPlay:
    names: tuple[str, ...]
    clock: str | None
    """The time column, if nothing asks more of it than its day."""
    is_everything: bool
    """Whether the dimensions are left for sqlkpi to choose."""


def columns_in_play(config: Config, names: Sequence[str]) -> InPlay:
    texts = [("where", alert.where) for alert in config.alert]
    measures = config.measures.values()
    for measure in measures:
        texts += [(key, getattr(measure, key)) for key in ("kpi", "where", "weight", "unit")]
        texts += [("by", text) for text in split_list(measure.by or (), names)]
    used = columns_in(*(parse_expression(text, names, key) for key, text in texts if text))
    time = parse_expression(config.time, names, "time") if config.time else None
    clock = time.name if isinstance(time, exp.Column) and time.name not in used else None
    is_everything = any(measure.by is None for measure in measures)
    wanted = set(names if is_everything else [*used, *columns_in(time)]) or {names[0]}
    return InPlay(tuple(sorted(wanted)), clock, is_everything)
