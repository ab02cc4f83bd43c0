import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# Drawings wrap at the width of the terminal that runs the tests.
os.environ["COLUMNS"] = "120"


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SQLKPI_REAL_DATA")
    if not folder:
        pytest.skip("SQLKPI_REAL_DATA is not set")
    return Path(folder).resolve()
