import json

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli

DAYS = {"before": "2026-03-02", "after": "2026-03-09"}


def test_segments_that_come_and_go(cases):
    with sqlkpi.open(cases / "come_and_go.csv", "sum(orders)", time="day") as data:
        answer = data.why(breakdown="channel", **DAYS)
    assert dict(answer.df().groupby("channel").effect.sum()) == {"web": 0, "app": 5, "print": -3}
    assert (answer.change, answer.unexplained) == (2, 0)


def test_simpsons_reversal(cases):
    call = ["why", str(cases / "simpson.csv"), "--kpi", "sum(orders)/sum(visits)", "--time", "day"]
    call += ["--before", "2026-03-02..2026-03-02", "--after", "2026-03-09..2026-03-09"]
    answer = json.loads(CliRunner().invoke(cli, [*call, "--format", "json"]).stdout)
    assert (answer["before"], answer["after"]) == pytest.approx((0.082, 0.0308))
    assert [row["kind"] for row in answer["rows"]] == ["mix"]
    assert any("Simpson" in note for note in answer["notes"])
    drawn = CliRunner().invoke(cli, call).stdout
    assert "fell from 8.20% to 3.08%" in drawn and "█" in drawn
    table = json.loads(
        CliRunner().invoke(cli, [*call, "--breakdown", "channel", "--format", "json"]).stdout
    )
    effects = {(row["segment"]["channel"], row["kind"]): row["effect"] for row in table["rows"]}
    assert effects == pytest.approx(
        {
            ("email", "rate"): 0.5 * 0.01,
            ("social", "rate"): 0.5 * 0.001,
            ("email", "mix"): -0.6 * (0.105 - 0.0564),
            ("social", "mix"): 0.6 * (0.0105 - 0.0564),
        }
    )


@pytest.mark.parametrize("kpi", ["converted", "sum(revenue)"])
@pytest.mark.parametrize("pruning", [{}, {"top": 2}, {"min_n": 1_500}])
def test_every_level_adds_up(dropped, kpi, pruning):
    rows = dropped.assign(region=dropped.region.where(dropped.region != "Goa"))
    with sqlkpi.open(rows, kpi, time="day") as visits:
        answer = visits.why(breakdown="device,region", **pruning)
    table = answer.df()
    assert list(table.groupby("depth").effect.sum()) == pytest.approx([answer.change] * 2)
    parents, children = (table[table.depth == d].groupby("device").effect.sum() for d in (1, 2))
    assert dict(children) == pytest.approx(dict(parents))
    assert table.n_after.min() >= pruning.get("min_n", 0)
    assert "─ mobile" in repr(answer)


@pytest.mark.parametrize("kpi", ["converted", "sum(revenue)"])
def test_its_sql_gives_the_same_effects(dropped, kpi, tmp_path):
    dropped[~(dropped.is_after & (dropped.age < 30))].to_parquet(tmp_path / "visits.parquet")
    with sqlkpi.open(tmp_path / "visits.parquet", kpi, time="day") as visits:
        answer = visits.why(breakdown="age,device", bins=8)
    keys = ["depth", "age", "device"]
    by_sql = duckdb.sql(answer.sql).df().fillna({"device": ""}).set_index(keys).sort_index()
    ours = answer.df().fillna({"device": ""}).pivot(index=keys, columns="kind", values="effect")
    for kind in ("rate", "mix"):
        assert list(by_sql[f"{kind}_effect"]) == pytest.approx(list(ours[kind]), abs=1e-9)


def test_users_text_stays_text():
    name = "[red]x'\x1b[2J"
    rows = pd.DataFrame(
        {"day": pd.to_datetime([*DAYS.values()] * 3), "kind": [name, name, "a", "a", "b", "b"]}
    ).assign(orders=[900, 100, 500, 500, 500, 500], visits=1_000)
    with sqlkpi.open(rows, "sum(orders)/sum(visits)", time="day") as data:
        answer = data.why(**DAYS)
        assert len(data.where(answer.rows[0]["where"]).rows().rows) == 2
    assert "[red]x'\\x1b[2J" in repr(answer)
    assert answer.df().kind_[0] == name
