"""What is said beside each part, in a report or a notebook."""

from collections.abc import Sequence

from sqlkpi.render import words
from sqlkpi.render.phrases import counted, joined
from sqlkpi.results.explorer import ROOT, Explorer
from sqlkpi.results.gain import DimensionGain, Gain
from sqlkpi.results.model import Rule
from sqlkpi.results.model_summary import ModelSummary
from sqlkpi.results.report import Report
from sqlkpi.results.trend import Trend
from sqlkpi.results.why import Cause, Why
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.segment import value_label

_RAISING_RULES, _LOWERING_RULES = 4, 3
_OTHER_JOBS = ("part of the KPI", "the time column", "the weight")


def section(report: Report, part: str, is_drawn: bool = True) -> tuple[str, str]:
    """The heading of one of the report's parts, and the sentences under it."""
    if part == "trend" and report.trend:
        period = report.trend.calendar.period
        return f"{period.capitalize()} by {period}", _trend_key(report.trend) * is_drawn
    if part == "why":
        unit = ", in percentage points (pp)" * (report.kpi.kind is KpiKind.RATE)
        return "What moved it", f"Each cause’s part in the change{unit}."
    if part == "gain" and report.gain:
        return "What matters most", (
            "How much of the difference in outcomes each dimension explains on its own, "
            "after allowing for chance."
        )
    if part == "segments":
        return "Highest and lowest segments", (
            "Groups that differ from the whole by more than chance, largest impact first. "
            "They can overlap."
        )
    if part == "model" and report.model:
        return "What predicts it", model_verdict(report.model)
    return "Drill down", "All the data, split by one dimension after another."


def _trend_key(trend: Trend) -> str:
    told = ["Weeks are named by their first day."] * (trend.calendar.period == "week")
    if any(point.ci_low is not None for point in trend.points):
        told.append("The band is the 95% interval.")
    if not all(point.complete for point in trend.points):
        told.append(f"A hollow point is an incomplete {trend.calendar.period}.")
    return " ".join(told)


def segments_key() -> str:
    return (
        "The upright line is the overall value, and lift is a group’s value over it. Impact is how "
        "much more or less the group brings than it would at the overall value."
    )


def tree_key(explorer: Explorer) -> str:
    if explorer.nodes[ROOT].ci_low is None:
        return "Each column has a scale of its own. “Other” gathers the smallest groups."
    return (
        "Blue is clearly above the overall value, which the upright line marks, and orange clearly "
        "below. The whisker and the range under it are the 95% interval; a pale bar rests on "
        "little data. “Other” gathers the smallest groups."
    )


def movement(why: Why, cause: Cause) -> str:
    if not cause.n_before or not cause.n_after:
        return "new" if cause.n_after else "gone"
    if cause.kind == "rate" or why.kpi.kind is KpiKind.SUM:
        before, after = (words.kpi_value(why.kpi, v) for v in (cause.kpi_before, cause.kpi_after))
        return f"{before} → {after}"
    return f"{words.percent(cause.share_before)} → {words.percent(cause.share_after)} of traffic"


def remainder(why: Why) -> str:
    if why.everywhere:
        return "A shift in all segments"
    return "Everything else" if why.causes else "Change"


def telling_rules(model: ModelSummary) -> Sequence[Rule]:
    """Those that move the KPI most each way, as the most extreme ones tend to be tiny."""
    rules = model.rules
    if len(rules) <= _RAISING_RULES + _LOWERING_RULES or model.kpi.kind is KpiKind.CLASSES:
        return rules[: _RAISING_RULES + _LOWERING_RULES]
    mean = sum(rule.n * rule.observed for rule in rules) / sum(rule.n for rule in rules)
    by_impact = sorted(rules, key=lambda rule: rule.n * (mean - rule.observed))
    chosen = {*by_impact[:_RAISING_RULES], *by_impact[-_LOWERING_RULES:]}
    return [rule for rule in rules if rule in chosen]


def rules_shown(model: ModelSummary) -> str:
    shown = len(telling_rules(model))
    if shown == model.leaves or not model.beats_constant:
        return ""
    which = "are largest" if model.kpi.kind is KpiKind.CLASSES else "weigh most, up or down"
    return f"Of its {model.leaves:,} rules, these {shown} {which}."


def predicted(model: ModelSummary, rule: Rule) -> str:
    if isinstance(rule.prediction, float) and rule.probability is None:
        return words.number(rule.prediction)
    chance = words.percent(rule.probability)
    if model.kpi.kind is not KpiKind.CLASSES:
        return chance
    return f"{value_label(rule.prediction)} ({chance})"


def skipped_notes(skipped: Sequence[Skipped]) -> tuple[str, ...]:
    told = words.by_reason(surprising(skipped)).items()
    return tuple(f"Not split by {joined(names)} ({reason})." for reason, names in told)


def surprising(skipped: Sequence[Skipped]) -> list[Skipped]:
    """Without the columns that the call itself gave another job."""
    return [each for each in skipped if each.reason not in _OTHER_JOBS]


def gain_verdict(gain: Gain) -> str:
    real = [each.dimension for each in gain.gains if each.significant]
    if not real:
        return "No dimension makes more of a difference than chance would."
    then = f", followed by {joined(real[1:3])}" if real[1:] else ""
    return f"It differs most by {real[0]}{then}."


def explained(gain: Gain, dimension: DimensionGain) -> float:
    """The share of the outcome's entropy or variance that the dimension removes on new rows."""
    whole = gain.entropy or gain.variance
    return max(dimension.adjusted_gain, 0) / whole if whole else 0.0


def model_verdict(model: ModelSummary) -> str:
    if not model.holdout.n:
        return "There are too few rows to test a model on."
    if not model.beats_constant:
        return "On rows it had not seen, a decision tree did not clearly beat a constant guess."
    opening = f"A decision tree sorts the {counted(model.kpi)} into {model.leaves:,} groups."
    top = next((band for band in model.bands if band.share >= 0.15), None)
    if top is None or top.captured is None or not top.share < top.captured <= 1:
        return opening
    what = "positive outcomes" if model.kpi.kind is KpiKind.RATE else "total"
    return (
        f"{opening} Among those it had not seen, the {words.percent(top.share, 0)} that it ranked "
        f"highest held {words.percent(top.captured, 0)} of the {what}."
    )


def model_scores(model: ModelSummary) -> str:
    scores = model.holdout
    told = []
    if scores.auc is not None:
        told.append(f"AUC {scores.auc:.3f}, where 0.5 is a guess and 1 is perfect")
    if scores.accuracy is not None:
        accuracy, baseline = map(words.percent, (scores.accuracy, scores.baseline_accuracy))
        told.append(f"accuracy {accuracy}, against {baseline} for always naming the commonest")
    if scores.rmse is not None:
        error, baseline = map(words.number, (scores.rmse, scores.baseline_rmse))
        told.append(f"typical error (RMSE) {error}, against {baseline} for the mean")
    return f"On {words.number(scores.n)} held-out {counted(model.kpi)}: {'; '.join(told)}." * bool(
        told
    )
