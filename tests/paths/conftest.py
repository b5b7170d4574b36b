import pytest

from tests.paths.scenes import guarded


@pytest.fixture
def lab():
    return guarded()
