import numpy as np
import pandas as pd
import pytest

import sqlkpi


def why(rows, kpi="converted"):
    with sqlkpi.open(rows, kpi, time="day") as visits:
        return visits.why(["device", "region"])


def test_sound_data_gets_no_note(dropped):
    assert why(dropped).notes == []


@pytest.mark.parametrize("name", ["device", "converted"])
def test_a_jump_in_missing_values(dropped, name):
    is_lost = dropped.is_after & (dropped.index % 5 == 0)
    (note,) = why(dropped.assign(**{name: dropped[name].mask(is_lost)})).notes
    assert note.startswith(f"Missing values of {name} jumped from 0.0% to ")


@pytest.mark.parametrize(("since", "new"), [("2026-03-09", "Bombay"), ("2026-03-12", "mumbai")])
def test_a_renamed_value(make_visits, since, new):
    rows = make_visits(lambda rows: np.where(rows.region == "Mumbai", 0.3, 0.1))
    rows.loc[(rows.day >= since) & (rows.region == "Mumbai"), "region"] = new
    answer = why(rows)
    assert any(f"region = Mumbai seems renamed to {new}" in note for note in answer.notes)
    assert not answer.rows


def test_days_without_rows(dropped):
    (note,) = why(dropped[dropped.day != "2026-03-11"]).notes
    assert "2026-03-11" in note


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kpi", ["x", "sum(x)", "sum(x) / sum(y)", "x > 0"])
@pytest.mark.parametrize(
    ("before", "after"), [(0, 0), (1, 1), (0, 1), (2.5, 2.5), (-2.5, 0), (-1, -3), (1e150, 1e-150)]
)
def test_outcomes_without_any_spread(kpi, before, after):
    days = pd.date_range("2026-03-02", periods=14).repeat(4)
    rows = pd.DataFrame({"day": days, "device": list("ab") * 28, "region": list("ccdd") * 14})
    rows = rows.assign(x=[before] * 28 + [after] * 28, y=1.5)
    answer = why(rows, kpi)
    assert not answer.rows
    assert answer.unexplained == answer.change
    assert answer.significant == (answer.change != 0)
