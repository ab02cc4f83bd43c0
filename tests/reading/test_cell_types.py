"""What a column of text becomes."""

import csv
import io
from datetime import date, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sqlkpi


@pytest.fixture
def column(save, read):
    def values(cells, name="x", delimiter=",", **options):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([["k", name], *(["a", c] for c in cells)])
        return [row[name] for row in read(save(text.getvalue()), **options)]

    return values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", " 2 ", "NA", "#DIV/0!"], [1, None, 2, None, None]),
        (["1.0", "2.0"], [1, 2]),
        (["1", "1e3", ".5"], [1.0, 1000.0, 0.5]),
        (["1.234", "2"], [1.234, 2.0]),
        (["1,234", "12"], [1234, 12]),
        (["1,234.5", "12,34,567", "1'000"], [1234.5, 1234567.0, 1000.0]),
        (["12,5", "1.234", "1\u202f234,5"], [12.5, 1234.0, 1234.5]),
        (["$5", "-$1,200.50", "($3)"], [5.0, -1200.5, -3.0]),
        (["−5", "7-", "(2)"], [-5, -7, -2]),
        (["1.1%", "50 %", "0"], [0.011, 0.5, 0.0]),
        (["True", "FALSE", "null"], [True, False, None]),
        (["2026-01-31", "2026/2/1"], [date(2026, 1, 31), date(2026, 2, 1)]),
        (["01/02/2026", "31/01/2026"], [date(2026, 2, 1), date(2026, 1, 31)]),
        (["1/2/26", "1/31/26"], [date(2026, 1, 2), date(2026, 1, 31)]),
        (["31 Jan 2026", "1-Feb-26"], [date(2026, 1, 31), date(2026, 2, 1)]),
        (["January 31, 2026", "May 1, 2026"], [date(2026, 1, 31), date(2026, 5, 1)]),
        (["1/31/2026 1:05 PM", "2/1/2026"], [datetime(2026, 1, 31, 13, 5), datetime(2026, 2, 1)]),
        (["2026-01-31", "2026-01-31T10:00"], [datetime(2026, 1, 31), datetime(2026, 1, 31, 10)]),
        (["20260131", "20260201"], [date(2026, 1, 31), date(2026, 2, 1)]),
        (["2026013123"], [datetime(2026, 1, 31, 23)]),
        (["20260131", "20260199"], [20260131, 20260199]),
    ],
    ids=str,
)
def test_values(cells, expected, column, any_size):
    assert [(type(v), v) for v in column(cells)] == [(type(v), v) for v in expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["NO", "NO"],
        ["F", "F"],
        ["yes", "no"],
        ["NA", "EU"],
        ["NA", "NA"],
        ["1234", "01234"],
        ["5", "5", "C8"],
        ["1", "2", "3+"],
        ["1", "12345678901234567890123"],
        ["+4915112345678", "+4915112345679"],
        ["1.2", "1.10", "1.2.1", "1.3.1"],
        ["113803", "A/5 21171", "373450", "PC 17599", "330877"],
    ],
    ids=str,
)
def test_labels(cells, column, any_size):
    assert column(cells) == cells


def test_a_name_can_mark_labels(column):
    assert column(["20260131"], "order_id") == [20260131]
    assert column(["20260131"], "order_date") == [date(2026, 1, 31)]
    assert column(["1.1", "1.10"], "app_version") == ["1.1", "1.10"]
    assert column(["1234567890.1700000001"], "user_pseudo_id") == ["1234567890.1700000001"]


def test_zones_give_instants(save):
    cells = ["2026-01-01T10:00:00Z", "2026-01-01 15:30:00 +0530", "2026-01-01T05:00-05:00"]
    answer = sqlkpi.open(save("\n".join(["at", *cells])), "count(*)").tree(by='epoch("at") AS s')
    assert [row["segment"] for row in answer.rows] == [{}, {"s": 1767261600}]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "oops"], "line 4, column 'x': 'oops' is not a number.*--missing.*--text"),
        (["1.5", "2.5", "3,5"], "line 4.*decimal point"),
        (["$1", "€2"], "one unit"),
        (["true", "false", "maybe"], "line 4.*true or false"),
        (["2026-01-31", "2026-02-30"], "line 3.*not a date"),
        (["31/01/2026", "01/31/2026"], "month first"),
        (["26/01/31"], "--date-format"),
        (["2026-01-01 10:00", "2026-01-01 11:00", "2026-01-01 10:00:00Z"], "line 4.*zone"),
    ],
)
def test_problems(cells, message, column, any_size):
    with pytest.raises(sqlkpi.InputError, match=message):
        column(cells)


def test_options_settle_problems(column):
    with pytest.raises(sqlkpi.InputError, match="--decimal"):
        column(["1.234"], delimiter=";")
    assert column(["1.234"], delimiter=";", decimal=",") == [1234]
    assert column(["1.234"], delimiter=";", decimal=".") == [1.234]
    assert column(["1", "2", "oops"], missing="oops") == [1, 2, None]
    assert column(["1", "2", "oops"], text="X") == ["1", "2", "oops"]
    assert column(["26/01/31"], date_format="%y/%m/%d") == [date(2026, 1, 31)]
    assert column(["31012026"], "day", date_format="%d%m%Y") == [date(2026, 1, 31)]


def test_another_column_shows_the_decimal_mark(save, read):
    assert read(save("visits;rate\n1.234;0,5\n")) == [{"visits": 1234, "rate": 0.5}]


def test_values_that_differ_in_case_get_a_note(save):
    answer = sqlkpi.open(save("device,won\nPhone,1\nphone,0\n"), "won").tree(by="device")
    assert len(answer.rows) == 3
    assert any("'Phone', 'phone'" in note for note in answer.notes)


def test_types_do_not_depend_on_the_first_rows(save, read, any_size):
    body = "".join(f"{n},{n},{n},\n" for n in range(3000))
    rows = read(save(f"a,b,c,d\n{body}0.5,007,NA,2026-01-31\n"))
    assert rows[7] == {"a": 7.0, "b": "7", "c": 7, "d": None}
    assert rows[-1] == {"a": 0.5, "b": "007", "c": None, "d": date(2026, 1, 31)}


def _text(also):
    letters = st.one_of(
        st.sampled_from(list("\"',;|#\\%$=[]{}*?. " + also)),
        st.characters(categories=["L", "N", "P", "S"]),
    )
    return st.text(letters, max_size=8).map(lambda text: f"x{text}y")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    names=st.lists(_text(""), min_size=3, max_size=3, unique_by=str.casefold),
    rows=st.lists(
        st.tuples(
            _text("\n\t").map("v{}".format),
            st.integers(-(10**6), 10**6),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
        max_size=5,
    ),
    delimiter=st.sampled_from(",\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_names_and_values_round_trip(names, rows, delimiter, line_end, save, read, tmp_path):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end)
    writer.writerows([names, *rows])
    path, db = save(text.getvalue()), tmp_path / "round.duckdb"
    expected = [dict(zip(names, row, strict=True)) for row in rows]
    assert read(path, delimiter=delimiter) == expected
    sqlkpi.load(path, db, names[0], replace=True, delimiter=delimiter)
    assert read(db, table=names[0]) == expected
