import pytest

from tests.lab import RECOMMENDED, Configured


@pytest.fixture
def lab():
    """As getting started sets it up."""
    made = Configured()
    made.apply(RECOMMENDED)
    made.sweep()
    return made
