"""A report is the same on every engine, and says nothing of how to reach the server."""

import pytest

from sqlkpi.analysis import explorer
from sqlkpi.render.report import report_text
from tests.engines.servers import PASSWORD
from tests.engines.tables import approximately


def figures(site, kpi, by, options):
    with site.open("visits", kpi, **options) as visits:
        report = visits.report(by=by, as_of="2026-04-06", timezone="Europe/Berlin").result
    whole = report.to_dict()
    nodes = {repr(sorted(row.pop("segment").items())): row for row in whole["rows"]}
    found = {part: whole[part]["rows"] for part in ("trend", "why", "gain") if part in whole}
    return found | {"nodes": nodes}, report_text(report)


@pytest.mark.parametrize(
    "kpi, by, options",
    [
        ("converted", "region,device,age", {"time": "moment"}),
        ("count(distinct visitor)", "region,is_new", {"time": "day"}),
    ],
)
def test_a_report_equals_duckdbs(server, duckdb_site, kpi, by, options, monkeypatch):
    # As on a wide table, some queries then lack a dimension.
    monkeypatch.setattr(explorer, "_SETS_A_QUERY", 3)
    found, page = figures(server, kpi, by, options)
    assert found == approximately(figures(duckdb_site, kpi, by, options)[0])
    assert PASSWORD not in page and "127.0.0.1" not in page and "localhost" not in page
