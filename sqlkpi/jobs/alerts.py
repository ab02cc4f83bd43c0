"""Decides which alerts fire, and words them."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from sqlkpi.api.dataset import Dataset
from sqlkpi.errors import UsageError
from sqlkpi.jobs import levels
from sqlkpi.jobs.config import AlertTable, Measure
from sqlkpi.render import sentences, words
from sqlkpi.results.why import Why
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.spec.period import NoPeriodsError, Period

_FEWEST_CHANGES, _MOST_CHANGES = 5, 26
# Under normal noise, four times the median change is 2.7 standard deviations.
_TIMES_USUAL = 4


@dataclass(frozen=True)
class Alert:
    topic: str
    """The same for as long as this is old news, so that it is delivered once."""
    sentence: str


@dataclass(frozen=True)
class Watch:
    """One KPI at one moment, with the rows from before it."""

    visits: Dataset
    measure: Measure
    kpi: Kpi
    calendar: Calendar
    as_of: dt.date
    period: Period | None
    why: Why | None
    """The period against the one before, if that is at hand."""
    notes: list[str]

    def check(self, rule: AlertTable) -> Iterator[Alert]:
        visits = self.visits.where(rule.where) if rule.where else self.visits
        found = [
            self._threshold(visits, rule),
            self._change(visits, rule),
            self._stale(visits, rule),
        ]
        for alert in filter(None, found):
            scope = f"Where {rule.where}: " if rule.where else ""
            yield Alert(f"{alert.topic} {rule.where!r}", scope + alert.sentence)

    def _threshold(self, visits: Dataset, rule: AlertTable) -> Alert | None:
        if rule.below is None and rule.above is None:
            return None
        node = levels.level(visits, self.period, self.calendar.timezone)
        when = f" in {self.period.label}" if self.period else ""
        if node.kpi is None:
            self.notes.append(f"An alert was not checked, as it has no rows{when}.")
            return None
        if rule.below is not None and node.kpi < rule.below:
            side, limit = "below", rule.below
            is_sure = node.ci_high is None or node.ci_high < limit
        elif rule.above is not None and node.kpi > rule.above:
            side, limit = "above", rule.above
            is_sure = node.ci_low is None or node.ci_low > limit
        else:
            return None
        value, shown = (words.kpi_value(self.kpi, each) for each in (node.kpi, limit))
        sentence = f"{self.kpi.text} was {value}{when}, {side} {shown}."
        if is_sure or rule.exact:
            return Alert(f"{side} {limit}", sentence)
        interval = words.interval(self.kpi, node.ci_low, node.ci_high)
        self.notes.append(f"{sentence} No alert fired, as that may be noise ({interval}).")
        return None

    def _change(self, visits: Dataset, rule: AlertTable) -> Alert | None:
        if rule.change is None or self.period is None:
            return None
        if self.kpi.kind is KpiKind.AGGREGATE:
            raise UsageError(
                f"{self.kpi.text} does not add up, so a change in it cannot be told from noise. "
                "Give its alert below or above in place of change."
            )
        why = None if rule.where else self.why
        try:
            why = why or self._compared(visits, self.period)
        except NoPeriodsError:
            self.notes.append("An alert on change was not checked: there are not two periods yet.")
            return None
        if not why.change:
            return None
        direction = "rise" if why.change > 0 else "drop"
        is_large = abs(why.change) >= rule.min_change * abs(why.before or 0)
        if not is_large or rule.change not in ("any", direction):
            return None
        if why.p_value >= rule.alpha:
            doubt = f"its p-value of {words.p_value(why.p_value)} is not under {rule.alpha:g}"
        elif self._is_usual(why.change, visits, self.period):
            doubt = f"the KPI often moves about as much from one {self.calendar.period} to the next"
        else:
            return Alert(direction, sentences.headline(why))
        if why.significant:
            self.notes.append(f"No alert fired for the {direction}, as {doubt}.")
        return None

    def _is_usual(self, change: float, visits: Dataset, period: Period) -> bool:
        """Two periods alone cannot show that whole periods swing. A median ignores an incident."""
        earlier = levels.earlier_changes(visits, period, self.calendar)[-_MOST_CHANGES:]
        usual = median(map(abs, earlier)) if len(earlier) >= _FEWEST_CHANGES else 0
        return abs(change) < _TIMES_USUAL * usual

    def _compared(self, visits: Dataset, period: Period) -> Why:
        by, bins, as_of = self.measure.by, self.measure.bins, period.end.date()
        return visits.why(by, bins=bins, as_of=as_of, **vars(self.calendar)).result

    def _stale(self, visits: Dataset, rule: AlertTable) -> Alert | None:
        if rule.stale_days is None:
            return None
        last = levels.last_day(visits, self.calendar.timezone)
        # Yesterday is the last day that can be whole.
        missing = None if last is None else (self.as_of - last).days - 1
        if missing is not None and missing < rule.stale_days:
            return None
        topic = f"stale in {self.calendar.start_of(self.as_of)}"
        if missing is None:
            return Alert(topic, "No data has arrived.")
        days = f"{missing:,} day{'s' * (missing != 1)}"
        return Alert(topic, f"No data has arrived for {days}: the last is from {last}.")
