"""Dimensions by gain, drawn with bars."""

from rich.console import Group, RenderableType
from rich.text import Text

from sqlkpi.render import words
from sqlkpi.render.terminal.parts import Fitted, bar, skipped_lines, text
from sqlkpi.results.gain import Gain


def draw(result: Gain) -> RenderableType:
    in_bits = result.variance is None
    spell = "{:.5f}".format if in_bits else words.number
    whole = f"variance {words.number(result.variance)}"
    if in_bits:
        whole = f"entropy {words.number(result.entropy)} bits"
    headers = ("dimension", "values", "gain", "gain ratio", "adjusted", "", "p", "")
    scores = [max(getattr(gain, result.rank_by), 0) for gain in result.gains]
    rows: list[list[Text | str]] = [
        [
            text(gain.dimension),
            f"{gain.n_values:,}",
            *map(spell, (gain.gain, gain.gain_ratio, gain.adjusted_gain)),
            bar(score, max(scores), "cyan" if gain.significant else "dim"),
            words.p_value(gain.p_value),
            Text("real", "green") if gain.significant else Text("may be noise", "dim"),
        ]
        for gain, score in zip(result.gains, scores, strict=True)
    ]
    spare = (1,) if result.rank_by == "gain_ratio" else (3, 1)
    table = Fitted(headers, rows, left=(0, 5, 7), spare=spare, is_tree=False)
    title = f"What tells {result.kpi.text} apart (n {words.number(result.n)}, {whole})"
    return Group(text(title, "bold"), table, *skipped_lines(result.skipped))
