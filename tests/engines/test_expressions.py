"""Users write DuckDB's SQL, and each server works out the same value for every row."""

import pytest

import sqlkpi
from sqlkpi.query.names import as_own, column
from sqlkpi.results.base import plain
from tests.engines.tables import TABLES, approximately

NUMBERS = [
    *("age / 7", "wins / tries", "age / tries", "spend / 3", "fee / age", "age // 7", "age % 7"),
    *(
        "wins / tries > 0.5",
        "age / tries > 99",
        "-age // 7",
        "round(score)",
        "round(score, 1)",
        "round(age / 2)",
    ),
    *("round(age, -1)", "floor(age / 10) * 10", "ceil(score)", "cast(score AS int)"),
    *("cast(spend AS bigint)", "cast(bought AS int)", "log(age)", "log2(age)", "ln(age)"),
    *("sqrt(age)", "age ** 2", "abs(score)", "greatest(score, 0)", "least(converted, wins)"),
    *("coalesce(converted, 0)", "age * 1e-3", "if(bought, fee, 0)", "age BETWEEN 30 AND 40"),
]
TEXTS = [
    *("lower(n)", "upper(n)", "length(n)", "trim(n)", "left(n, 2)", "substr(n, 2, 2)", "n || '!'"),
    *("concat(n, '!')", "n LIKE '%\\%'", "n ILIKE 'b%'", "n NOT LIKE '1%'", "n < 'a'"),
    *("n BETWEEN 'A' AND 'Z'", "n = '${x}'", "replace(n, '\\', '/')", "starts_with(n, 'b')"),
    *("contains(n, '%')", "regexp_matches(n, '\\d+')", "regexp_replace(n, '[a-z]', '_')"),
    *("regexp_replace(n, '[a-z]', '_', 'g')", "regexp_extract(n, '[a-z]+')", "n SIMILAR TO 'b.*'"),
    *("regexp_replace(n, '(a)(.)', '2\\2$')", "regexp_extract(n, '(.)(k)', 2)"),
    *("split_part(n, 'a', 1)", "n IS DISTINCT FROM 'a'", "nullif(n, '')", "n < depth"),
]
TIMES = [
    *("hour(moment)", "hour(clock)", "month(day)", "year(day)", "day(moment)", "dayofweek(day)"),
    *("isodow(day)", "week(day)", "quarter(day)", "dayname(day)", "monthname(day)"),
    *("extract(dow FROM day)", "extract(hour FROM moment)", "date_part('month', day)"),
    *("cast(moment AS date)", "cast(clock AS date)", "date_trunc('week', day)", "clock"),
    *("date_trunc('month', clock)", "date_trunc('hour', clock)", "strftime(day, '%Y-%m')"),
    *("day + 1", "date_diff('day', DATE '2026-01-01', day)"),
    *("moment >= '2026-03-20'", "clock >= '2026-03-20 12:00'", "day > '2026-03-20'", "moment"),
    *("moment AT TIME ZONE 'Europe/Berlin'", "clock + INTERVAL 1 DAY"),
    "clock AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin'",
]


def values_of(visits, texts, key):
    with visits.scope.asking() as reader:
        nodes = [reader.parse(text, "--by") for text in texts]
        selected = [as_own(node, f"value_{at}") for at, node in enumerate(nodes)]
        query = reader.source_rows(column(key), *nodes).select(column(key), *selected)
        rows = sorted(reader.engine.fetch(query), key=lambda row: repr(row[0]))
    return {text: [plain(row[at + 1]) for row in rows] for at, text in enumerate(texts)}


@pytest.mark.parametrize(
    ("table", "key", "texts"),
    [("visits", "visit_id", NUMBERS), ("awkward", "select", TEXTS), ("visits", "visit_id", TIMES)],
    ids=["numbers", "texts", "times"],
)
def test_expressions(server, table, key, texts):
    where = "visit_id < 300" if table == "visits" else None
    expected = values_of(sqlkpi.open(TABLES[table], where=where), texts, key)
    found = values_of(server.open(table, where=where), texts, key)
    assert [text for text in texts if found[text] != approximately(expected[text])] == []


@pytest.mark.parametrize(
    "kpi",
    [
        "avg(fee) + stddev(spend) + quantile_cont(age, 0.9) + count_if(bought) + max(score)",
        "sum(wins) FILTER (WHERE is_new) / count(distinct visitor) + quantile_disc(age, 0.3)",
    ],
)
def test_aggregates(server, kpi):
    expected = sqlkpi.open(TABLES["visits"], kpi).tree(by=["device"]).rows
    assert server.open("visits", kpi).tree(by=["device"]).rows == approximately(expected)


def test_a_function_that_the_server_lacks_is_named(server):
    with pytest.raises(sqlkpi.UsageError, match=r"(?i)mismatches"):
        server.open("visits", "bought").tree(by=["mismatches(device, device) AS odd"])
