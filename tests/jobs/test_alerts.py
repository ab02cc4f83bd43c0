import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli
from sqlkpi.jobs.alerts import Watch
from sqlkpi.jobs.config import AlertTable, Measure
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.period import last_complete
from tests.jobs.shop import RATES, Shop, day


@pytest.fixture(scope="module")
def dropped(tmp_path_factory):
    """Mobile halves in the third week. The other devices do not move."""
    shop = Shop(tmp_path_factory.mktemp("alerts")).fill(range(14))
    return shop.fill(range(14, 21), rates=RATES | {"Mobile": 0.08})


def fired(shop, as_of=21, **rule):
    calendar, measure = Calendar(), Measure(kpi="converted", by=["device"])
    with sqlkpi.open(shop.rows(range(min(as_of, 21))), "converted", time="day") as visits:
        period, kpi = last_complete(calendar, day(as_of))[1], visits.tree([]).result.kpi
        watch = Watch(visits, measure, kpi, calendar, day(as_of), period, None, [])
        return [alert.sentence for alert in watch.check(AlertTable(**rule))]


@pytest.mark.parametrize(
    ("rule", "fires"),
    [
        ({"change": "drop"}, True),
        ({"change": "any", "min_change": 0.1}, True),
        ({"change": "any", "min_change": 0.5}, False),
        ({"change": "rise"}, False),
        ({"change": "any", "as_of": 14}, False),
        ({"change": "any", "as_of": 7}, False),
        ({"change": "any", "where": "device = 'Desktop'"}, False),
        ({"below": 0.19}, True),
        ({"below": 0.1, "above": 0.3}, False),
        ({"above": 0.25, "where": "device = 'Desktop'"}, True),
        ({"stale_days": 1}, False),
        ({"stale_days": 2, "as_of": 22}, False),
        ({"stale_days": 2, "as_of": 23}, True),
        ({"stale_days": 2, "where": "device = 'Watch'"}, True),
    ],
)
def test_when_an_alert_fires(dropped, rule, fires):
    assert bool(fired(dropped, **rule)) == fires


def test_a_threshold_crossed_by_less_than_noise_is_silent_unless_exact(dropped):
    rate = dropped.rows(range(14, 21)).converted.mean()
    assert fired(dropped, below=rate + 0.002) == []
    assert f"was {rate:.1%}" in fired(dropped, below=rate + 0.002, exact=True)[0]


def test_a_fired_alert_gives_3_and_is_in_the_report(dropped):
    dropped.configure('[[alert]]\nchange = "drop"')
    done = CliRunner().invoke(cli, ["run", str(dropped.config), "--as-of", str(day(21))])
    assert (done.exit_code, done.stdout.startswith("Alert: converted fell")) == (3, True)
    assert dropped.report()["alerts"][0].startswith("converted fell")
    assert dropped.query("SELECT status FROM _sqlkpi_runs") == [("alert",)]


@pytest.mark.parametrize(("last", "fires"), [(900, False), (300, True)])
def test_a_change_must_stand_out_from_the_usual_ones(last, fires):
    orders = np.repeat([1000, 1100, 950, 1080, 970, 1090, 1000, last], 7)
    days = pd.DataFrame({"day": map(day, range(56)), "device": "a", "orders": orders})
    measure, calendar = Measure(kpi="sum(orders) / sum(visits)", by=["device"]), Calendar()
    with sqlkpi.open(days.assign(visits=20_000), measure.kpi, time="day") as visits:
        why = visits.why(measure.by).result
        watch = Watch(visits, measure, why.kpi, calendar, day(56), why.period_after, why, [])
        assert why.p_value < 0.01
        assert any(watch.check(AlertTable(change="drop"))) == fires
