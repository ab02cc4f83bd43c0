"""The templates, and what they may call. Whatever they print is escaped for their format."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sqlkpi.render import captions, phrases, sentences, story, words
from sqlkpi.render.html import bars, charts
from sqlkpi.render.tables import markdown_text
from sqlkpi.results.report import FindingName
from sqlkpi.spec.segment import segment_label


@cache
def for_html() -> Environment:
    return _environment(words.printable, autoescape=True)


@cache
def for_markdown() -> Environment:
    return _environment(markdown_text, autoescape=False)


def static(*names: str) -> Markup:
    folder = files(__package__) / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _environment(spell: Callable[[str], str], *, autoescape: bool) -> Environment:
    def finalize(value: object) -> object:
        is_text = isinstance(value, str) and not isinstance(value, Markup)
        return spell(str(value)) if is_text else value

    environment = Environment(
        loader=PackageLoader(str(__package__)),
        autoescape=autoescape,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update(
        bars=bars,
        captions=captions,
        charts=charts,
        phrases=phrases,
        sentences=sentences,
        story=story,
        words=words,
        name_of=FindingName.of,
        segment_label=segment_label,
    )
    return environment
