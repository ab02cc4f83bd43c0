"""The searching and learning verbs give on each engine what they give in memory."""

import pytest

import sqlkpi
from tests.engines.tables import TABLES, approximately

BY = ["region", "device", "age"]
# In Berlin the clocks go forward in the earlier of these two weeks.
WEEKS = {"timezone": "Europe/Berlin", "as_of": "2026-04-06"}
CALLS = {
    "automatic tree": ("tree", "converted", {}, {"by": BY, "auto": True}),
    "segments": ("segments", "converted", {}, {"by": BY}),
    "why by an instant": ("why", "converted", {"time": "moment"}, {"by": BY[:2], **WEEKS}),
    "train": ("train", "converted", {}, {"by": [*BY, "score"], "db": False}),
}
# On PostgreSQL alone: each costs Spark many jobs.
MORE_CALLS = {
    "segments of a mean, by visitor": ("segments", "spend", {"unit": "visitor"}, {"by": BY}),
    "segments of a ratio": ("segments", "sum(wins) / sum(tries)", {}, {}),
    "why by a clock": ("why", "sum(spend)", {"time": "clock"}, {"by": BY, "week_start": "sunday"}),
    "why by a date": ("why", "bought", {"time": "day"}, {"breakdown": ["region"]}),
    "why by text": ("why", "bought", {"time": "day::TEXT"}, {"by": BY[:2], "period": "day"}),
    "train on classes": ("train", "plan", {}, {"by": ["device", "fee", "is_new"], "db": False}),
    "train by visitor": ("train", "bought", {"unit": "visitor"}, {"by": BY, "db": False}),
    "train by time": ("train", "spend", {"time": "moment"}, {"by": BY, "db": False}),
}


def assert_same(site, verb, kpi, options, asked, table="visits"):
    expected = getattr(sqlkpi.open(TABLES[table], kpi, **options), verb)(**asked)
    with site.open(table, kpi, **options) as visits:
        found = getattr(visits, verb)(**asked)
    assert found.to_dict() == approximately(expected.to_dict())
    return found


@pytest.mark.parametrize("case", CALLS)
def test_verb(site, case):
    assert assert_same(site, *CALLS[case]).rows


@pytest.mark.parametrize("case", MORE_CALLS)
def test_verb_with_other_options(postgres, case):
    assert_same(postgres, *MORE_CALLS[case])


@pytest.mark.parametrize("case", CALLS)
def test_verb_wholly_on_the_server(postgres, nothing_held, case):
    assert_same(postgres, *CALLS[case])


@pytest.mark.parametrize("verb", ["segments", "train"])
def test_odd_names_and_values(site, verb):
    asked = {"by": ["select", "${v}", "n"], "min_n": 1} | ({"db": False} if verb == "train" else {})
    assert_same(site, verb, "Won?", {}, asked, "awkward")


def test_segments_of_no_rows(site):
    assert assert_same(site, "segments", "bought", {}, {"by": BY}, "nothing").rows == []
