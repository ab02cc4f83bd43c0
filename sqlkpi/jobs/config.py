"""What a sqlkpi.toml may say. Keys are the options' names."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sqlkpi.engines.base import EngineOptions
from sqlkpi.sources.options import ReadOptions
from sqlkpi.spec.calendar import Calendar

DEFAULT_DB = "sqlkpi.duckdb"


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]
Number = Annotated[float, Field(allow_inf_nan=False)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Measure(Table):
    """One KPI. Under `[kpis.NAME]`, what is left out comes from the top of the file."""

    kpi: str
    by: Texts | None = None
    where: str | None = None
    weight: str | None = None
    unit: str | None = None
    bins: int | None = None


class LoadTable(Table):
    table: str
    on_change: Literal["replace", "add"] | None = None


class ReportTable(Table):
    output: str = "reports/{name}.html"
    title: str | None = None
    min_n: Annotated[Number, Field(ge=0)] = 10


class PublishTable(Table):
    enabled: bool = True


class ModelTable(Table):
    names: Texts | None = None
    """The KPIs that get a model. By default, the first."""
    retrain: Literal["day", "week", "month", "never"] = "month"
    score: bool = True
    keep: Texts | None = None
    threshold: Annotated[Number, Field(ge=0, le=1)] = 0.5


class AlertTable(Table):
    name: str | None = None
    """The KPI. By default, the first."""
    where: str | None = None
    below: Number | None = None
    above: Number | None = None
    exact: bool = False
    change: Literal["drop", "rise", "any"] | None = None
    min_change: Annotated[Number, Field(ge=0)] = 0
    alpha: Annotated[Number, Field(gt=0, lt=1)] = 0.01
    stale_days: Annotated[int, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _says_when_to_fire(self) -> Self:
        has_threshold = self.below is not None or self.above is not None
        if not has_threshold and self.change is None and self.stale_days is None:
            raise ValueError("needs one of below, above, change and stale_days")
        if self.change is None and (stray := {"min_change", "alpha"} & self.model_fields_set):
            raise ValueError(f"has {min(stray)}, which goes with change")
        if self.exact and not has_threshold:
            raise ValueError("has exact, which goes with below or above")
        return self


class NotifyTable(Table):
    urls: Annotated[Texts, Field(min_length=1, repr=False)]
    """As written: `${VAR}` is filled in where they are used."""
    when: Literal["always", "alert"] = "always"
    attach: bool = True


class Config(Measure):
    kpi: str = ""
    name: Name = "kpi"
    kpis: dict[Name, Measure] = {}

    source: Annotated[Texts, Field(min_length=1, repr=False)]
    db: Annotated[str | None, Field(repr=False)] = None
    reading: ReadOptions = ReadOptions()
    engine: EngineOptions = EngineOptions()
    replace: bool = False

    time: str | None = None
    period: str = "week"
    timezone: str = "UTC"
    week_start: str = "monday"

    load: LoadTable | None = None
    publish: PublishTable = PublishTable()
    model: ModelTable | None = None
    report: ReportTable = ReportTable()
    alert: tuple[AlertTable, ...] = ()
    notify: NotifyTable | None = None

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.period, self.timezone, self.week_start)

    @property
    def measures(self) -> dict[str, Measure]:
        shared = {key: getattr(self, key) for key in Measure.model_fields}
        named = {
            name: Measure(**shared | each.model_dump(exclude_unset=True))
            for name, each in self.kpis.items()
        }
        return {self.name: Measure(**shared), **named} if self.kpi else named

    @property
    def first_name(self) -> str:
        return next(iter(self.measures))

    def alerts_of(self, name: str) -> list[AlertTable]:
        return [each for each in self.alert if (each.name or self.first_name) == name]

    def model_of(self, name: str) -> ModelTable | None:
        is_named = self.model and name in (self.model.names or [self.first_name])
        return self.model if is_named else None
