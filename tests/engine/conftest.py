import pytest

from tests.lab import VIEW_ONLY, WEB


@pytest.fixture
def group(lab):
    return lab.principal("Group", "operators")


@pytest.fixture
def guest(lab):
    return lab.principal("User", "guest")


@pytest.fixture
def in_use(lab, group):
    """A pipeline's permission set, which is provisioned to one account."""
    found = lab.permission_set()
    found.attach(VIEW_ONLY, "deploy-sso")
    found.assign(group, WEB, "deploy-sso")
    lab.settle()
    return found
