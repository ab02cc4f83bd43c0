import pytest

from tests.core import test_docs


@pytest.mark.parametrize("page", ["docs/segments.md", "docs/automatic-tree.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    test_docs.test_examples_run(page, tmp_path, monkeypatch)
