import pytest

import sqlkpi
from sqlkpi.sources.files import delimited, text_table


@pytest.fixture
def save(tmp_path):
    def saved(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


@pytest.fixture(scope="session")
def read():
    """Every row as a dictionary, as a call that uses every column sees it."""

    def rows(source, **options):
        with sqlkpi.open(source, **options) as opened, opened.scope.source.reading():
            files = opened.scope.source
            relation = files.relation(files.names())
            for message in relation.problems.values():
                raise sqlkpi.InputError(message)
            found = files.engine.fetch(relation.query)
        return [dict(zip(relation.columns, row, strict=True)) for row in found]

    return rows


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Runs a test again on the path that large files take, where Python reads only the ends."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "_SMALL_BYTES", 0)
        monkeypatch.setattr(text_table, "_SMALL_BYTES", 0)
        monkeypatch.setattr(text_table, "_SAMPLE_ROWS", 1)
