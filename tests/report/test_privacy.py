import datetime as dt
from dataclasses import replace

import duckdb
import pandas as pd
import pytest

import sqlkpi
from sqlkpi.render.report import report_text


def every_form(report):
    texts = [report_text(report.result, format) for format in ("html", "markdown", "json")]
    return "\n".join([*texts, report.sql, repr(report), report._repr_html_()])


@pytest.fixture(scope="module")
def with_secrets(visits):
    """Sixty regions of nine rows that all convert in the last week: any verb would name them."""
    rare = visits.head(540).assign(converted=1, day=dt.date(2026, 3, 25))
    rare["region"] = [f"secret{at % 60}" for at in range(540)]
    frame = pd.concat([visits, rare], ignore_index=True)
    frame.loc[0, "device"] = "SECRET-device"
    frame.loc[1, "device"] = "secret-device"
    frame["order_id"] = [f"secret-order-{at}" for at in frame.index]
    return frame.drop(columns=["revenue", "person"])


def test_no_rare_value_id_or_folder_is_anywhere(with_secrets, tmp_path):
    path = tmp_path / "secret folder" / "visits.csv"
    path.parent.mkdir()
    with_secrets.to_csv(path, index=False)
    with path.open("a") as file:
        file.write("\nExported by secret person\n")
    opened = sqlkpi.open(path, kpi="converted", time="day")
    assert "secret" in repr(opened.train("region,device").to_dict())
    assert "secret" in " ".join(opened.tree("device").notes)
    report = opened.report()
    assert report.result.model.rules and report.result.segments.findings
    text = every_form(report)
    assert "secret" not in text.lower() and str(tmp_path) not in text
    assert "visits.csv" in text and "rare value" in text


def test_a_lower_min_n_does_show_them(with_secrets):
    report = sqlkpi.open(with_secrets, kpi="converted").report(by="region", min_n=9, model=False)
    assert "secret" in report_text(report.result)


def test_no_part_holds_a_count_under_min_n(visits):
    report = sqlkpi.open(visits, kpi="converted", time="day").report(
        by="region,device,age", min_n=105, period="day"
    )

    def counts(value):
        if isinstance(value, dict):
            yield from (value[key] for key in ("n", "n_before", "n_after") if value.get(key))
            value = list(value.values())
        if isinstance(value, list):
            yield from (count for each in value for count in counts(each))

    assert min(counts(report.to_dict())) >= 105
    assert min(node.n for node in report.result.explorer.nodes) >= 105
    assert len(report.result.trend.points) == (visits.day.value_counts() >= 105).sum() < 28


def test_an_other_that_is_itself_small_has_no_numbers():
    frame = pd.DataFrame({"plan": ["free"] * 40 + ["paid"] * 20 + ["secret"] * 3, "spend": 5.0})
    frame.loc[frame.plan == "secret", "spend"] = 777.0
    text = every_form(sqlkpi.open(frame, kpi="spend").report(by="plan", model=False))
    assert "Fewer than 10 rows" in text and "secret" not in text and "|777|" not in text


@pytest.mark.parametrize("column, options", [("user_id", {}), ("who", {"unit": "who"})])
def test_a_visitor_is_not_named_even_when_asked_for(visits, column, options):
    frame = visits.assign(**{column: [f"secret{at % 25}" for at in visits.index]})
    report = sqlkpi.open(frame, kpi="converted", **options).report(by=[column, "device"])
    assert "secret" not in every_form(report)
    assert [each.column for each in report.result.skipped] == [column]


@pytest.mark.parametrize("rows", [0, 7])
def test_too_few_rows_give_a_page_without_numbers(visits, rows):
    opened = sqlkpi.open(visits.reset_index(), "converted", time="day", where=f"index < {rows}")
    report = opened.report(by="region")
    assert report.result.parts() == {} and "too few rows" in every_form(report)


def test_the_users_query_is_not_shown(visits, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.from_df(visits).create("visits")
    query = "SELECT * FROM visits WHERE 'password=secret' <> device"
    report = sqlkpi.open(tmp_path / "shop.duckdb", "converted", query=query).report(by="device")
    assert "secret" not in every_form(report) and str(tmp_path) not in every_form(report)


def test_a_model_from_elsewhere_is_cleaned_too(with_secrets):
    opened = sqlkpi.open(with_secrets, kpi="converted")
    stored = replace(opened.train("region").result, stored="/secret/shop.duckdb")
    assert "secret" not in every_form(opened.report(by="device", model=stored))


def test_a_visitor_is_not_named_by_another_column(visits):
    person = visits.index % 25
    frame = visits[["device", "converted"]].assign(
        user_id=person, email=[f"secret{each}@example.com" for each in person]
    )
    report = sqlkpi.open(frame, kpi="converted").report()
    assert "secret" not in every_form(report) and "Desktop" in every_form(report)
    assert {each.column for each in report.result.skipped} == {"converted", "user_id", "email"}
    one = sqlkpi.open(frame, kpi="converted", unit="user_id", where="user_id = 3")
    assert "Desktop" in every_form(one.report(by="device", model=False))


@pytest.mark.parametrize("kpi", ["converted", "sum(converted)"])
def test_a_value_that_one_visitor_alone_has_joins_other(visits, kpi):
    frame = visits[["region", "device", "converted"]].assign(user_id=visits.index % 100)
    frame.loc[frame.user_id == 7, "region"] = "secret"
    report = sqlkpi.open(frame, kpi).report()
    assert "secret" not in every_form(report)
    explorer = report.result.explorer
    [split] = [s for s in explorer.splits[0] if explorer.dimensions[s.dimension] == "region"]
    named = frame.region.isin(split.values)
    assert named.any() and explorer.nodes[split.other].n == (~named).sum()


@pytest.mark.parametrize("kpi", ["converted", "sum(converted)", "median(converted)"])
def test_a_combination_that_one_visitor_alone_has_joins_other(kpi):
    common = [("North", "Mobile"), ("North", "Desktop"), ("South", "Mobile")]
    rows = [(*common[at % 3], at % 40) for at in range(300)] + [("South", "Desktop", 7)] * 30
    frame = pd.DataFrame(rows, columns=["region", "device", "user_id"])
    frame["converted"] = frame.index % 2
    report = sqlkpi.open(frame, kpi, unit="user_id").report(by="region,device", model=False)
    named = [segment for segment, _ in report.result.explorer.segments() if len(segment) == 2]
    assert {(each["region"], each["device"]) for each in named} == set(common)


@pytest.mark.parametrize("bystander", [{"converted": None}, {"times": 0}])
def test_a_row_that_does_not_count_hides_nobody(bystander, tmp_path):
    common = [("North", "Mobile"), ("North", "Desktop"), ("South", "Mobile")]
    rows = [(*common[at % 3], at % 40) for at in range(300)]
    alone = [("South", "Desktop"), ("secret", "Mobile")]
    columns = ["region", "device", "user_id"]
    frame = pd.DataFrame([*rows, *[(*each, 7) for each in alone] * 30], columns=columns)
    frame = frame.assign(converted=frame.index % 4 // 3, times=1)
    extra = frame.tail(2).assign(user_id=8, **bystander)
    frame = pd.concat([frame, extra]).astype({"converted": "Int64"})
    visits = sqlkpi.open(frame, "converted", unit="user_id", weight="times")
    report = visits.report(by="region,device", model=False)
    assert "secret" not in every_form(report)
    named = [segment for segment, _ in report.result.explorer.segments() if len(segment) == 2]
    assert {(each["region"], each["device"]) for each in named} == set(common)
    visits.publish("region,device", snapshot=tmp_path / "shared.duckdb")
    with duckdb.connect(tmp_path / "shared.duckdb") as shared:
        assert set(alone).isdisjoint(shared.sql("SELECT region, device FROM kpi_tree").fetchall())
