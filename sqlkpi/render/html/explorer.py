"""The decomposition tree: its nodes spelt for the page's script, and the view that it opens on."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sqlkpi.render import phrases, words
from sqlkpi.render.html import bars
from sqlkpi.results.explorer import ROOT, Explorer, Figures, Split
from sqlkpi.spec.kpi import KpiKind

_OPEN_LEVELS = 3
# A list of up to _LONGEST_LIST values is shown whole, and a longer one cut to _SHORT_LIST.
_SHORT_LIST, _LONGEST_LIST = 8, 11
_LONGEST_LABEL = 120
_TONES = [
    f"{side} {doubt}".strip() for side in ("", "above", "below") for doubt in ("", "uncertain")
]


class Spelt(NamedTuple):
    n: str
    kpi: str
    low: str
    high: str
    tone: str


class Entry(NamedTuple):
    label: str
    node: int | None
    """None for an "other" that is too small to show."""
    is_other: bool = False


@dataclass(frozen=True)
class Level:
    dimension: str
    is_suggested: bool
    parent: int
    parent_row: int
    entries: list[Entry]
    open_row: int | None
    more: int


class TreeView:
    def __init__(self, explorer: Explorer) -> None:
        self.explorer, self.kpi = explorer, explorer.kpi
        self.overall = explorer.nodes[ROOT].kpi
        self.shares_scale = self.kpi.kind not in (KpiKind.SUM, KpiKind.AGGREGATE)
        self.fewest = phrases.size(self.kpi, explorer.min_n)
        self.levels: list[Level] = []
        """Follows the suggested dimensions into the nodes that add most to the KPI."""
        node, row = ROOT, 0
        while node in explorer.splits and len(self.levels) < _OPEN_LEVELS:
            self.levels.append(level := self._level(node, row))
            if level.open_row is None:
                break
            node, row = level.entries[level.open_row].node or ROOT, level.open_row

    def spelt(self, figures: Figures) -> Spelt:
        kpi, low, high = self.kpi, "", ""
        if figures.ci_low is not None:
            low, high = words.kpi_value(kpi, figures.ci_low), words.kpi_value(kpi, figures.ci_high)
        tone = bars.tone(figures, self.overall)
        if "uncertain" in words.caution(kpi, figures, self.overall):
            tone = f"{tone} uncertain".strip()
        return Spelt(words.number(figures.n), words.kpi_value(kpi, figures.kpi), low, high, tone)

    def scale(self, levels: list[Level]) -> str:
        shown = [e.node for level in levels for e in level.entries if e.node is not None]
        nodes = [self.explorer.nodes[node] for node in shown or [ROOT]]
        return bars.scale_of(nodes, self.overall if self.shares_scale else None)

    def data(self) -> dict[str, object]:
        explorer, labels = self.explorer, dict[str, int]()
        numbered: list[dict[object, int]] = [{} for _ in explorer.dimensions]

        def packed(split: Split) -> list[object]:
            known = numbered[split.dimension]
            for value in split.values:
                if value not in known:
                    known[value] = labels.setdefault(_label(value), len(labels))
            values, other = [known[value] for value in split.values], split.has_rest and split.other
            return [split.dimension, values, split.children, other, int(split.is_suggested)]

        @cache
        def text(figures: Figures) -> str:
            n, kpi, low, high, tone = self.spelt(figures)
            return f"{n}|{kpi}|{low}|{high}|{_TONES.index(tone)}"

        splits = {node: list(map(packed, each)) for node, each in explorer.splits.items()}
        return {
            "dimensions": list(map(_label, explorer.dimensions)),
            "labels": list(labels),
            "nodes": list(map(text, explorer.nodes)),
            "splits": splits,
            "bounded": sorted(explorer.bounded),
            "tones": _TONES,
            "opening": [level.parent for level in self.levels],
            "shortList": _SHORT_LIST,
            "longestList": _LONGEST_LIST,
            "sharesScale": self.shares_scale,
        }

    def _level(self, parent: int, parent_row: int) -> Level:
        explorer = self.explorer
        split = explorer.splits[parent][0]
        entries = list(map(Entry, map(_label, split.values), split.children))
        more = len(entries) - _SHORT_LIST if len(entries) > _LONGEST_LIST else 0
        del entries[len(entries) - more :]
        gains = {
            row: self._contribution(explorer.nodes[child], explorer.nodes[parent])
            for row, child in enumerate(split.children[: len(entries)])
            if child in explorer.splits and len(self.levels) + 1 < _OPEN_LEVELS
        }
        if split.has_rest and not more:
            entries.append(Entry("Other", split.other, is_other=True))
        open_row = max(gains, key=gains.__getitem__, default=None)
        name = _label(explorer.dimensions[split.dimension])
        return Level(name, split.is_suggested, parent, parent_row, entries, open_row, more)

    def _contribution(self, child: Figures, parent: Figures) -> float:
        if not self.shares_scale:
            return child.kpi or 0
        return child.n * ((child.kpi or 0) - (parent.kpi or 0))


def _label(value: object) -> str:
    label = words.printable(phrases.value(value))
    return label if len(label) <= _LONGEST_LABEL else f"{label[:_LONGEST_LABEL]}…"
