import pytest

from tests.jobs.shop import Shop


@pytest.fixture
def shop(tmp_path):
    """Two whole weeks."""
    return Shop(tmp_path).fill(range(14))
