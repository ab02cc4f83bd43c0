"""However a table is laid out in its file, the rows are the same."""

import gzip

import pytest

import sqlkpi
from sqlkpi import limits

HEADER, BODY = "device,visits,orders\n", "phone,300,9\ndesktop,100,7\n"
CLEAN = HEADER + BODY
ROWS = [
    {"device": "phone", "visits": 300, "orders": 9},
    {"device": "desktop", "visits": 100, "orders": 7},
]
QUOTED = '"device","visits","orders"\n"phone","300","9"\n"desktop","100","7"\n'

SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title with another line end": "Report\n" + CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": "\ufeff" + QUOTED,
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "no-break spaces": CLEAN.replace(",", "\u00a0,"),
    "spaces around quotes": QUOTED.replace(",", " ,  ").replace("\n", " \n"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": HEADER + BODY.replace("\n", "\n  \n"),
    "rows of separators": HEADER + BODY.replace("\n", "\n,,\n"),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after rows only": HEADER + BODY.replace("\n", ",\n"),
    "separator after the header only": HEADER.replace("\n", ",\n") + BODY,
    "padded title": "Weekly report,,\n,,\n" + CLEAN,
    "title with a comma": "Orders, by device\n\n" + CLEAN,
    "title of two lines": '"Orders\nby device"\n' + CLEAN,
    "details": "Report:,Devices\nRows:,2\n\n" + CLEAN,
    "comments": "# ------,,\n# Start date: 20260302\n" + CLEAN,
    "group names": "Details,Values,\n" + CLEAN,
    "comment among rows": HEADER + BODY.replace("\n", "\n# checked\n"),
    "repeated header": HEADER + BODY.replace("\n", "\n" + HEADER, 1),
    "footer": CLEAN + "\nMade on 2 March\n",
    "row count": CLEAN + "(2 rows)\n",
    "totals": CLEAN + "Grand Total,400,16\n",
    "several totals": CLEAN + "Total: Search,300,9\nTotal: Account,450,16\n",
    "totals first": HEADER + "Total,400,16\n" + BODY,
    "unlabelled totals": CLEAN + ",400,16\n",
    "totals labelled past the end": HEADER + ",400,16,Grand total\n" + BODY,
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_same_rows(content, save, read, any_size):
    assert read(save(content)) == ROWS


@pytest.mark.parametrize(
    "oddity", ["  \n", ",,\n", " , , \n", "# note\n", HEADER, "\r\n"], ids=repr
)
@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz"])
def test_an_odd_line_deep_in_a_file_is_no_row(oddity, name, save, any_size):
    content = (HEADER + BODY * 2000 + oddity + BODY * 2000).encode()
    path = save(gzip.compress(content) if name.endswith("gz") else content, name)
    assert sqlkpi.open(path, "count(*)").tree(by="orders").rows[0]["kpi"] == 8000


def test_totals_end_a_compressed_file(save, any_size):
    path = save(gzip.compress(f"{HEADER}{BODY * 100}Total,40000,1600\n".encode()), "data.csv.gz")
    assert sqlkpi.open(path, "sum(visits)").tree(by="orders").rows[0]["kpi"] == 40_000


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("tablet,1\n", "line 402 has 2 cells"),
        ("tablet\n", "line 402 has 1 cell "),
        ('tablet,1,"2\nphone,1,2\n', "line 402: a quoted cell"),
        ("\nCountry,Visits,Orders\nPeru,2,1\n", r"two tables.*403\.\.404"),
        ("tablet,about 5,1\n", "line 402, column 'visits': 'about 5' is not a number"),
        ("Total,39000,1500\n", "line 402 looks like a totals row.*--totals drop"),
    ],
)
def test_a_late_fault_is_named(tail, message, save, read, any_size):
    with pytest.raises(sqlkpi.InputError, match=message):
        read(save(HEADER + BODY * 200 + tail))


@pytest.mark.parametrize("end", ["", "Grand Total,,15\n"])
def test_subtotals_are_left_out(end, save, read, any_size):
    west, east = "West,a,1\nWest,b,2\nWest Total,,3\n", "East,a,12\nEast Total,,12\n"
    path = save(f"region,page,n\n{west}{east}{end}")
    assert [row["n"] for row in read(path)] == [1, 2, 12]
    assert len(read(path, totals="keep")) == 5 + bool(end)


def test_a_last_row_without_a_label_is_totals_only_on_good_evidence(save, read):
    assert len(read(save("channel,won,paid\nweb,1,10\napp,0,20\n,1,99\n"))) == 3
    with pytest.raises(sqlkpi.InputError, match="--totals"):
        read(save("channel,users,paid\nweb,900,50\napp,200,0\n,1050,50\n"))


def test_a_label_called_total_is_data(save, read, any_size):
    assert len(read(save("brand,litres\nShell,40\nTotal,30\nEsso,5\nTotal,75\n"))) == 4
    assert len(read(save("brand,litres\nShell,40\nEsso,5\nTotal,30\n"))) == 3


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",won\n0,1\n1,0\n", ["column1", "won"]),
        (",a,b\nr1,x,y\nr2,z,3\n", ["column1", "a", "b"]),
        ("#,name\n1,a\n2,b\n", ["#", "name"]),
        ("# of visits,name\n1,a\n2,b\n", ["# of visits", "name"]),
        ("a,A,a\n1,2,3\n", ["a", "A_2", "a_3"]),
        ('"landing\npage",n\r\nx,1\r\n', ["landing page", "n"]),
        ("region,2025,2026\nWest,1,2\n", ["region", "2025", "2026"]),
        ("only\nx\ny\n", ["only"]),
    ],
)
def test_headers(content, names, save, read, any_size):
    rows = read(save(content))
    assert list(rows[0]) == names
    assert len(rows) == content.count("\n") - 1 - ('"' in content)


def test_a_file_of_only_a_header_has_no_rows(save, read):
    assert read(save(HEADER)) == []
    with pytest.raises(sqlkpi.InputError, match="empty"):
        read(save("\n"))


def test_a_first_row_of_data_is_not_taken_for_the_header(save, read):
    with pytest.raises(sqlkpi.InputError, match="--no-header"):
        read(save(BODY))
    assert read(save(BODY), no_header=True)[0] == {"column1": "phone", "column2": 300, "column3": 9}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(encoding, save, read, any_size):
    path = save(("city,n\n" + "Bonn,1\n" * 3000 + "Köln €,2\n").encode(encoding))
    with pytest.raises(sqlkpi.InputError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding)[-1] == {"city": "Köln €", "n": 2}


def test_a_line_past_the_limit_is_refused(save, read):
    with pytest.raises(sqlkpi.LimitError, match="line 402"):
        read(save(HEADER + BODY * 200 + "x" * (limits.LINE_BYTES + 1) + ",1,1\n"))


def test_a_cut_archive_is_refused(save, read, any_size):
    with pytest.raises(sqlkpi.InputError, match=r"data\.csv\.gz"):
        read(save(gzip.compress((HEADER + BODY * 5000).encode())[:-20], "data.csv.gz"))
