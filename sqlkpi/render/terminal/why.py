"""The change as a waterfall, with a sentence for each cause; or the breakdown as a tree."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from rich.console import Group, RenderableType
from rich.text import Text

from sqlkpi.render import sentences, words
from sqlkpi.render.terminal.parts import Fitted, grid, guides, skipped_lines, text
from sqlkpi.results.why import Cause, Why
from sqlkpi.spec.segment import segment_label, value_label

_WIDTH = 28
_MOST_CHILDREN = 12


def draw(result: Why) -> RenderableType:
    parts: list[RenderableType] = [
        text(sentences.headline(result), "bold"),
        text(sentences.verdict(result)),
    ]
    if result.breakdown:
        parts += [Text(), _breakdown(result)]
    elif result.causes:
        lines = (
            text(f"{at}. {sentences.cause_sentence(result, cause)}")
            for at, cause in enumerate(result.causes, 1)
        )
        parts += [Text(), _waterfall(result), Text(), *lines]
    return Group(*parts, *skipped_lines(result.skipped))


def _waterfall(result: Why) -> RenderableType:
    kpi, before, after = result.kpi, result.before or 0, result.after or 0
    steps = [
        (f"{at}. {segment_label(cause.segment)}", str(cause.kind), cause.effect)
        for at, cause in enumerate(result.causes, 1)
    ]
    steps.append(
        ("everywhere" if result.everywhere else "unexplained", "", result.unexplained or 0)
    )
    levels = list(accumulate((effect for _, _, effect in steps), initial=before))
    low, span = min(levels), max(levels) - min(levels) or 1

    def stretch(start: float, end: float, mark: str, style: str) -> Text:
        left, right = sorted(round((each - low) / span * _WIDTH) for each in (start, end))
        return Text(" " * left + (mark * (right - left) or "▏"), style)

    table = grid("", "kind", "", "", left=(0, 1, 3))
    table.show_header = False
    table.add_row("before", "", words.kpi_value(kpi, before), stretch(before, before, "", "bold"))
    for (label, kind, effect), (start, end) in zip(steps, pairwise(levels), strict=True):
        style = "dim" if not kind else "green" if effect > 0 else "red"
        bar = stretch(start, end, "█" if kind else "░", style)
        table.add_row(text(label), kind, sentences.signed(kpi, effect), bar)
    table.add_row("after", "", words.kpi_value(kpi, after), stretch(after, after, "", "bold"))
    return table


def _breakdown(result: Why) -> RenderableType:
    kpi = result.kpi
    children: dict[tuple[object, ...], dict[object, dict[str, Cause]]] = {}
    for row in result.breakdown:
        *path, value = row.segment.values()
        children.setdefault(tuple(path), {}).setdefault(value, {})[row.kind] = row

    def lines(path: tuple[object, ...]) -> Iterator[tuple[int, list[str]]]:
        depth, siblings = len(path) + 1, list(children.get(path, {}).items())
        for value, pair in siblings[:_MOST_CHILDREN]:
            row = pair["rate"]
            label = f"{len(value)} other" if isinstance(value, tuple) else None
            levels = [words.kpi_value(kpi, each) for each in (row.kpi_before, row.kpi_after)]
            shares = map(words.percent, (row.share_before, row.share_after))
            yield depth, [label or value_label(value), *levels, *shares, *effects([pair])]
            yield from lines((*path, value))
        if rest := [pair for _, pair in siblings[_MOST_CHILDREN:]]:
            yield depth, [f"{len(rest):,} more", *[""] * 4, *effects(rest)]

    def effects(pairs: list[dict[str, Cause]]) -> list[str]:
        rate, mix = (sum(pair[kind].effect for pair in pairs) for kind in ("rate", "mix"))
        # What is left of a difference between equal numbers is not worth its digits.
        dust = 1e-12 * max(abs(result.before or 0), abs(result.after or 0))
        return [sentences.signed(kpi, e if abs(e) > dust else 0) for e in (rate, mix, rate + mix)]

    levels = [words.kpi_value(kpi, each) for each in (result.before, result.after)]
    found = [(0, ["All", *levels, "", "", *effects(list(children[()].values()))]), *lines(())]
    rows = [
        [guide + label, *cells]
        for guide, (_, (label, *cells)) in zip(guides([d for d, _ in found]), found, strict=True)
    ]
    levels_and_shares = ("before", "after", "share before", "share after")
    headers = (" › ".join(result.breakdown_by), *levels_and_shares, "rate", "mix", "effect")
    return Fitted(headers, rows, left=(0,), spare=(3, 4))
