import pytest

from tests.release.operations import SOURCES, UNWATCHED, mutating, watched


@pytest.mark.parametrize("service", SOURCES)
def test_each_mutating_operation_is_watched_or_has_one_reason_not_to_be(service):
    excused = [name for names in UNWATCHED[service].values() for name in names.split()]
    assert sorted(excused) == sorted(mutating(service) - watched(service))
