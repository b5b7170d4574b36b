import pytest

from tests.lab import RECOMMENDED


@pytest.fixture
def guarded(lab):
    """The recommended set-up, after its first sweep."""
    lab.apply(RECOMMENDED)
    lab.sweep()
    lab.settle()
    lab.alerts()
    return lab


@pytest.fixture
def made(guarded):
    """Has a deployer make a driver's resource, which raises no alert."""

    def make(driver_class):
        driver = driver_class(guarded)
        driver.create("deploy-platform")
        guarded.settle()
        assert guarded.alerts() == []
        return driver

    return make
