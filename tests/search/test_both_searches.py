"""What must hold for `segments` and the automatic tree alike."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, fisher_exact

import sqlkpi
from benchmarks.search_accuracy import answers
from benchmarks.search_cases import NOISES, noise
from sqlkpi.stats.contrast import Contrast, evidence
from tests.engines.tables import approximately

BY = ["region", "channel", "device", "age"]
RATES = Contrast({"n": 0, "base": 0, "dev": 1}, is_rate=True)


@pytest.fixture(params=["segments", "tree"])
def search(request):
    def searched(source, kpi="converted", by=BY, **options):
        opened = sqlkpi.open(source, kpi, **options)
        return opened.segments(by) if request.param == "segments" else opened.tree(by, auto=True)

    return searched


def findings(result):
    return [row for row in result.rows if row["segment"]]


def test_the_way_for_large_wide_tables_changes_nothing(search, shop, monkeypatch):
    expected = approximately(search(shop).rows)
    for limit in ("_MOST_GROUPED", "_MOST_REGROUPED_ROWS", "_FEW_CELLS", "_FEW_READERS"):
        monkeypatch.setattr(f"sqlkpi.analysis.search.coding.{limit}", 0)
    assert search(shop).rows == expected


def test_order_weights_and_totals_change_nothing(search, shop):
    expected = approximately(search(shop).rows)
    assert search(shop.sample(frac=1, random_state=0)).rows == expected
    weighted = shop.groupby([*BY, "converted"], dropna=False).size().reset_index(name="times")
    assert search(weighted, weight="times").rows == expected
    totals = shop.groupby(BY, dropna=False)["converted"].agg(["sum", "size"]).reset_index()
    totals = totals.rename(columns={"sum": "orders", "size": "visits"})
    assert search(totals, "sum(orders) / sum(visits)").rows == expected


@pytest.mark.parametrize("how", [{"converted": None, "times": 1}, {"times": 0}])
@pytest.mark.parametrize("name", ["region", "device"])
def test_a_value_seen_only_in_rows_that_do_not_count_changes_nothing(search, shop, name, how):
    counted = shop.assign(times=1).astype({"converted": "Int64"})
    extra = counted.head(500).assign(**{name: "new"}, **how).astype({"converted": "Int64"})
    found = search(pd.concat([counted, extra]), weight="times")
    assert found.rows == approximately(search(counted, weight="times").rows)
    assert found.unlabelled == 500 * how["times"]


def test_a_mean_is_searched_alike_at_any_offset(search, shop):
    near, far = (search(shop.assign(x=shop["converted"] * 2.5 + by), "x") for by in (-1, 1e9))
    assert findings(near)
    assert [row["segment"] for row in far.rows] == [row["segment"] for row in near.rows]


def test_noise_is_seldom_found():
    results = [answers(noise(shape, 1_000)) for shape in NOISES]
    assert sum(bool(found) + (len(leaves) > 1) for found, leaves in results) <= 1


def test_a_repeating_visitor_is_taken_as_the_unit(search):
    frame = noise("a few very frequent visitors", 0).frame.drop(columns=["revenue", "pages"])
    assert findings(search(frame.drop(columns="visitor_id"), by=None))
    result = search(frame, by=None)
    assert not findings(result)
    assert any("visitor_id" in note for note in result.notes)


@pytest.mark.parametrize(
    ("outcome", "by", "where"),
    [
        (0, ["page"], None),
        (7.5, ["page"], None),
        ([0, 1] * 50, ["page"], "page = 'z'"),
        ([0, 1] * 50, ["same", "empty"], None),
        ([0, 1] * 50, None, "page = 'a'"),
    ],
)
def test_nothing_to_find(search, outcome, by, where):
    frame = pd.DataFrame({"page": list("aabb") * 25, "same": 1, "empty": np.nan, "x": outcome})
    result = search(frame, "x", by, where=where)
    assert not findings(result)
    assert result.notes
    assert str(result)


def test_an_infinite_outcome_is_refused(search):
    with pytest.raises(sqlkpi.InputError, match="infinite"):
        search(pd.DataFrame({"page": list("ab"), "x": [1.5, np.inf]}), "x", ["page"])


def test_awkward_names(search, cases):
    frame = pd.read_csv(cases / "names.csv", dtype=str, keep_default_na=False)
    names = [*frame.columns.drop("converted"), "node", "code_0", "dim_1", "value", "segment"]
    for name in names:
        data = pd.DataFrame({name: ["it's", "b"] * 100, "converted": [1, 0] * 100})
        assert {name: "it's"} in [row["segment"] for row in search(data, by=[name]).rows]


def test_the_rate_test_is_the_g_test():
    g, *_ = chi2_contingency([[30, 170], [400, 9_400]], correction=True, lambda_="log-likelihood")
    assert RATES.z(np.array([200.0, 30]), np.array([10_000.0, 430])) == pytest.approx(g**0.5)


@pytest.mark.parametrize("hits", [2, 3, 5, 8])
def test_the_rate_test_is_cautious_for_rare_outcomes(hits):
    exact = fisher_exact([[hits, 50 - hits], [200, 99_750]], alternative="greater").pvalue
    z = RATES.z(np.array([50.0, hits]), np.array([100_000.0, 200 + hits]))
    assert np.exp(-evidence(z, 1)) >= exact
