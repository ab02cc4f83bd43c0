"""Dimensions ranked by what they tell about the outcome."""

from dataclasses import asdict, dataclass

from sqlkpi.query.gain import GAIN_COLUMNS
from sqlkpi.results.base import Record, Result
from sqlkpi.spec.dimension import Skipped


@dataclass(frozen=True)
class DimensionGain:
    dimension: str
    n_values: int
    gain: float
    gain_ratio: float
    adjusted_gain: float
    p_value: float
    significant: bool = False


@dataclass(frozen=True, kw_only=True)
class Gain(Result):
    verb = "gain"
    fields = (*GAIN_COLUMNS, "p_value", "significant")

    gains: tuple[DimensionGain, ...]
    rank_by: str
    n: float
    entropy: float | None
    """In bits. None for a numeric KPI, which has a variance instead."""
    variance: float | None
    skipped: tuple[Skipped, ...] = ()

    def records(self) -> list[Record]:
        return [asdict(gain) for gain in self.gains]

    def summary(self) -> Record:
        return {key: getattr(self, key) for key in ("n", "entropy", "variance", "skipped")}
