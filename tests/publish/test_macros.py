import shutil

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlkpi
from tests.publish.shop import BY, ESTIMATE, GAINS, assert_same, query, records, table_of

OUTCOMES = {
    "boolean": [True, False, None],
    "bit": [0, 1, None],
    "words": ["Yes", " no", "Y", "FALSE", "NA", None],
    "number": [0.0, 1.0, 2.5, -7.25, float("nan")],
    "offset": [1e9, 1e9 + 1, 1e9 + 5],
}


@pytest.fixture(scope="module")
def connection(published, tmp_path_factory):
    with duckdb.connect(shutil.copy(published, tmp_path_factory.mktemp("macros"))) as opened:
        yield opened


@st.composite
def tables(draw):
    outcomes = OUTCOMES[draw(st.sampled_from(list(OUTCOMES)))]
    row = st.tuples(
        st.sampled_from(["x", "y", "", None]),
        st.sampled_from([1, 2, 3]),
        st.sampled_from([0.5, 1.5, float("nan")]),
        st.sampled_from(outcomes),
    )
    rows = [("x", 1, 0.5, each) for each in outcomes[:3]] + draw(st.lists(row, max_size=60))
    return rows, draw(st.permutations("abc"))[: draw(st.integers(1, 3))]


@settings(max_examples=15)
@given(tables())
def test_the_macros_equal_python(connection, drawn):
    rows, by = drawn
    connection.execute(
        "CREATE OR REPLACE TABLE drawn AS "
        "SELECT unnest(?) a, unnest(?) b, unnest(?) c, unnest(?) y",
        [list(each) for each in zip(*rows, strict=True)],
    )
    connection.execute("UPDATE drawn SET c = 'NaN' WHERE c IS NULL AND b > 1")
    opened = sqlkpi.open(connection, "y", table="drawn")
    found = records(connection.execute(f"FROM drill_down('drawn', {by}, 'y')"))
    assert_same(found, table_of(opened.tree(by)), ["depth", *by, *ESTIMATE])
    found = records(connection.execute(f"FROM information_gain('drawn', {by}, 'y')"))
    by_name = [sorted(each, key=lambda r: r["dimension"]) for each in (found, opened.gain(by).rows)]
    assert_same(*by_name, GAINS)


def test_drill_down_has_the_columns_and_ids_of_the_view(published):
    view = query(published, "FROM kpi_tree")
    found = query(published, f"FROM drill_down('visits', {BY}, 'converted')")
    assert list(found[0]) == list(view[0])
    assert_same(found, view, view[0])


def test_classes_give_the_textbook_gains(connection, real_data):
    by = ["age", "spectacle-prescrip", "astigmatism", "tear-prod-rate"]
    call = f"information_gain('{real_data / 'lenses.csv'}', {by}, 'contact-lenses')"
    gains = dict(connection.execute(f"SELECT dimension, gain FROM {call}").fetchall())
    assert [gains[each] for each in by] == pytest.approx([0.0394, 0.0395, 0.377, 0.5488], abs=5e-5)


def test_awkward_names(published, client):
    names = ["n", "n_", 'a"b', "it's", "a.b", "dim_2", "outcome", "select", "__key__", "é *"]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    columns = ", ".join(f"i % 2 + {at} AS {name}" for at, name in enumerate(quoted))
    listed = ", ".join("'" + name.replace("'", "''") + "'" for name in names)
    make = f"""CREATE TEMP TABLE "my visits" AS
        SELECT {columns}, i % 2 AS "kpi's" FROM range(4) t(i);"""
    arguments = f"('my visits', [{listed}], 'kpi''s')"
    leaf = client(published, f"{make} FROM drill_down{arguments}")[-1]
    assert (leaf["depth"], leaf["n"], leaf["kpi"]) == (len(names), 2, 1)
    assert [leaf[name] for name in ["n__", *names[1:]]] == list(range(1, len(names) + 1))
    gains = client(published, f"{make} FROM information_gain{arguments}")
    assert {row["dimension"]: row["gain"] for row in gains} == pytest.approx(
        dict.fromkeys(names, 1)
    )


@pytest.mark.parametrize("macro", ["drill_down", "information_gain"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'visits', 'region', 'converted'", "must be a list of column names. Call it as"),
        ("'visits', [], 'converted'", "must be a list"),
        ("'visits', ['region', NULL], 'converted'", "must be a list"),
        ("'visits', ['region', 'Region'], 'converted'", "twice"),
        ("'visits', ['region'], NULL", "outcome must be the name"),
        ("'visits', ['region'], ['converted']", "outcome must be the name"),
        ("'visits', ['regoin'], 'converted'", '(?s)"regoin" not found.*"region"'),
        ("'visits', ['region', 'dim_1'], 'converted'", '"dim_1" not found'),
        ("'visits', ['region'], 'convrted'", '(?s)"convrted" not found.*"converted"'),
        ("'vists', ['region'], 'converted'", "(?s)vists.* does not exist.*visits"),
        ("'blanks', ['region'], 'converted'", "blanks may mean"),
    ],
)
def test_a_wrong_argument_gets_a_readable_error(published, macro, arguments, message):
    with duckdb.connect(published, read_only=True) as reader:
        reader.register("blanks", pd.DataFrame({"region": "x", "converted": [1, None]}))
        with pytest.raises(duckdb.Error, match=message):
            reader.execute(f"FROM {macro}({arguments})").fetchall()


def test_drill_down_refuses_classes(published):
    with pytest.raises(duckdb.Error, match="make a view with a condition"):
        query(published, "FROM drill_down('visits', ['region'], 'channel')")
