"""`segments` and the automatic tree give on each engine what they give in memory."""

import pytest

from tests.engines.test_drilling import assert_same

SEARCHES = {
    "rate": ("visits", "converted", ["region", "device", "age"], {}),
    "mean": ("visits", "spend", ["day", "device", "fee"], {"weight": "tries"}),
    "unit": ("visits", "bought", ["device", "is_new"], {"unit": "visitor"}),
    "thousands of values": ("visits", "bought", ["visitor", "device"], {}),
}
VERBS = {"segments": {}, "tree": {"auto": True}}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("case", SEARCHES)
def test_search(site, verb, case):
    found = assert_same(site, verb, *SEARCHES[case], **VERBS[verb])
    assert len(found.rows) > 1
    assert [row[-7 if verb == "tree" else -6] for row in site.run(found.sql)] == [
        row["n"] for row in found.rows
    ]


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("case", SEARCHES)
def test_search_wholly_on_the_server(server, nothing_held, verb, case):
    assert_same(server, verb, *SEARCHES[case], **VERBS[verb])
