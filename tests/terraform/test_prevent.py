import json

import pytest

from tests.conformance.drivers.role_trust import GITHUB
from tests.lab import RECOMMENDED

pytestmark = pytest.mark.terraform


def test_what_prevent_prints_is_valid_and_applies(workbench):
    tenants = {"kind": "Rule", "name": "ours", "check": "oidc_tenant", "tenants": {GITHUB: ["acme"]}}
    workbench.idwarden("apply", "-", "--yes", stdin=json.dumps([RECOMMENDED, tenants]))
    workbench.idwarden("sweep", "--wait")
    workbench.idwarden("prevent", "--check", expect=2)
    stack = workbench.stack("policies", workbench.idwarden("prevent", "--format", "terraform").out)
    stack.run("validate")
    stack.apply()
    workbench.idwarden("prevent", "--check")
