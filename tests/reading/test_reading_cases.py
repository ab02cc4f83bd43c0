"""Small files on which readers go wrong, and public ones with known answers."""

import pytest

import sqlkpi

RATE = "sum(orders)/sum(visits)"


def tree(source, kpi, by, **options):
    return sqlkpi.open(source, kpi, **options).tree(by=by).to_dict()


def kpis(answer):
    return {tuple(row["segment"].values()): row["kpi"] for row in answer["rows"]}


def test_labels_stay_as_written(cases):
    path = cases / "labels.csv"
    assert kpis(tree(path, "converted", "country")) == {(): 0.5, ("NO",): 0.5}
    assert kpis(tree(path, "converted", "zip")) == {(): 0.5, ("01234",): 1, ("1234",): 0}
    assert set(kpis(tree(path, "converted", "market"))) == {(), ("NA",), ("EU",), (None,)}


def test_awkward_names_and_values(cases, read):
    rows = read(cases / "names.csv")
    assert list(rows[0]) == ["order", "geo.region", 'it\'s "x"', "n", "depth", "converted"]
    assert [row['it\'s "x"'] for row in rows] == ["/men's", "<b>sale</b>", "=1+1"]


def test_a_row_with_a_missing_cell_is_no_blank_or_totals_row(cases, any_size):
    answer = tree(cases / "missing.csv", "converted", "channel")
    assert kpis(answer) == {(): pytest.approx(1 / 3), ("web",): 0.5, (None,): 0}
    assert answer["unlabelled"] == 1


def test_comment_lines_go_and_a_hash_in_a_cell_stays(cases, any_size):
    found = kpis(tree(cases / "export.csv", RATE, "Landing page"))
    assert found == {(): 13 / 400, ("/home#top",): 0.04, ("(not set)",): 0.01}


def test_two_tables_are_refused_until_one_is_picked(cases, any_size):
    path = cases / "two_tables.csv"
    with pytest.raises(sqlkpi.InputError, match=r"two tables.*--lines 2\.\.3 or --lines 6\.\.8"):
        tree(path, RATE, "Device")
    assert kpis(tree(path, RATE, "Device", lines="2..3"))[()] == 0.03
    assert kpis(tree(path, RATE, "Country", lines="6..8"))[("Chile",)] == 0.05


def test_a_totals_row_is_left_out_with_a_note(cases, any_size):
    answer = tree(cases / "totals.csv", RATE, "device")
    assert (answer["rows"][0]["n"], answer["rows"][0]["kpi"]) == (400, 0.04)
    assert any("totals row on line 6" in note for note in answer["notes"])
    assert tree(cases / "totals.csv", RATE, "device", totals="keep")["rows"][0]["n"] == 800


def test_european_numbers_and_dates(cases, any_size):
    found = kpis(tree(cases / "european.csv", "sum(Umsatz)", "Tag"))
    assert (found["2026-01-31",], found["2026-02-01",]) == (1234.5, 19.9)


def test_dates_that_read_both_ways_stop_only_a_call_that_uses_them(cases):
    path = cases / "either_way.csv"
    assert kpis(tree(path, "converted", "device"))[()] == 0.5
    with pytest.raises(sqlkpi.InputError, match=r"both ways.*--date-format"):
        tree(path, "converted", "day")
    assert ("2026-02-03",) in kpis(tree(path, "converted", "day", date_format="%d/%m/%Y"))
    assert ("2026-03-02",) in kpis(tree(path, "converted", "day", date_format="%m/%d/%Y"))


def test_a_ragged_row_is_named(cases, any_size):
    with pytest.raises(sqlkpi.InputError, match="line 3 has 3 cells"):
        tree(cases / "ragged.csv", "converted", "device")


def test_a_late_fraction_is_not_rounded(save):
    path = save("shop,revenue\n" + "a,0\n" * 30_000 + "a,19.99\n")
    assert kpis(tree(path, "sum(revenue)", "shop"))[()] == 19.99


def test_a_late_na_among_booleans_is_unlabelled(save):
    answer = tree(save("shop,won\n" + "a,true\na,false\n" * 15_000 + "a,NA\n"), "won", "shop")
    assert (answer["rows"][0]["kpi"], answer["unlabelled"]) == (0.5, 1)


def test_an_outcome_of_ones_and_blanks_is_not_taken_for_all_yes(save):
    with pytest.raises(sqlkpi.Error, match="--kpi"):
        tree(save("shop,won\na,1\na,\nb,\n"), "won", "shop")


def test_ga4_export(real_data, read):
    path = real_data / "ga4_hourly.csv"
    channel = "Session primary channel group (Default channel group)"
    root = tree(path, 'sum("Engaged sessions") / sum(Sessions)', [channel])["rows"][0]
    assert root["kpi"] == pytest.approx(90_132 / 162_895, abs=1e-12)
    assert str(read(path)[0]["Date + hour (YYYYMMDDHH)"]) == "2024-04-16 23:00:00"


def test_mushrooms_have_no_header(real_data):
    path = real_data / "mushroom.data"
    with pytest.raises(sqlkpi.InputError, match="--no-header"):
        sqlkpi.open(path, "column1").gain()
    answer = sqlkpi.open(path, "column1", no_header=True).gain(by="column6").to_dict()
    assert answer["entropy"] == pytest.approx(0.999068, abs=1e-6)
    assert answer["rows"][0]["gain"] == pytest.approx(0.906075, abs=1e-6)
