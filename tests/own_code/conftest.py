import pytest

from tests.lab import DAY_LONG, OAUTH, RECOMMENDED


@pytest.fixture
def client(lab):
    """Under the recommended set-up, with its baseline taken."""
    lab.apply(RECOMMENDED)
    client = lab.client(**DAY_LONG, **OAUTH)
    lab.settle()
    return client
