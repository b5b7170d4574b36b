import pytest

from tests.lab import OAUTH, RECOMMENDED, Configured


@pytest.fixture
def lab(request):
    """Under the recommended Defaults in `enforce`, after the first sweep."""
    lab = Configured(validate=False)
    lab.apply(RECOMMENDED | {"mode": "enforce"} | getattr(request, "param", {}))
    lab.sweep()
    lab.settle()
    return lab


@pytest.fixture
def client(lab):
    client = lab.client(**OAUTH)
    lab.settle()
    return client
