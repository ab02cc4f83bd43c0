"""One segment's change as a rate effect and a mix effect, and its row in the result."""

from typing import Literal

from sqlkpi.analysis.why.tallies import Tally
from sqlkpi.results.base import count
from sqlkpi.results.why import Cause
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.segment import Segment


def split(tally: Tally, whole: Tally, kind: KpiKind) -> tuple[float, float]:
    """Rate is mean share x change in rate. Mix is change in share x (mean rate - overall mean).

    For a sum, rows take the place of the share, and the mean of a row that of the rate. A segment
    in one period only is all mix. The two together add up from children to their parent.
    """
    sizes = (1.0, 1.0) if kind is KpiKind.SUM else whole.base
    shares = [base / size for base, size in zip(tally.base, sizes, strict=True)]
    change = tally.total[1] / sizes[1] - tally.total[0] / sizes[0]
    if kind is not KpiKind.SUM:
        overall = (whole.total[0] / sizes[0] + whole.total[1] / sizes[1]) / 2
        change -= (shares[1] - shares[0]) * overall
    rate = 0.0
    if all(tally.base):
        rate = sum(shares) / 2 * (tally.total[1] / tally.base[1] - tally.total[0] / tally.base[0])
    return rate, change - rate


def cause_of(
    label: Literal["rate", "mix"],
    segment: Segment,
    where: str,
    effect: float,
    tally: Tally,
    whole: Tally,
    kind: KpiKind,
    p_value: float | None = None,
) -> Cause:
    return Cause(
        kind=label,
        segment=segment,
        where=where,
        effect=effect,
        kpi_before=tally.kpi(kind, 0),
        kpi_after=tally.kpi(kind, 1),
        share_before=tally.share(whole, 0),
        share_after=tally.share(whole, 1),
        p_value=p_value,
        n_before=count(tally.n[0]),
        n_after=count(tally.n[1]),
    )
