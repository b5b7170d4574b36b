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
    """Has a deployer make a driver's resource, which raises no alert, unless it lets a new party in."""

    def make(driver_class):
        driver = driver_class(guarded)
        driver.create("deploy-platform")
        guarded.settle()
        assert {each["why"] for each in guarded.alerts()} <= {"new_external_party"}
        return driver

    return make
