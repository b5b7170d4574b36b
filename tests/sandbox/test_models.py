"""idwarden's calls against botocore's models, which say more than botocore itself checks."""

import re

import pytest
from botocore.exceptions import DataNotFoundError

from idwarden.aws.cloud import Api
from idwarden_cli.sandbox.moto_bridge import offline_session, service_model
from tests.lab import ADMIN_POLICY, DATA, DAY_LONG, DEPLOYERS, OAUTH, POLICY, WEB, Lab

# These follow their tokens in a loop of their own, or across a sweep's messages.
PAGED_BY_HAND = {
    "Query",
    "GetAccountAuthorizationDetails",
    "LookupEvents",
    "ListPermissionSets",
    "ListPermissionSetProvisioningStatus",
    "ListAccountAssignmentCreationStatus",
    "ListAccountAssignmentDeletionStatus",
}


@pytest.fixture(scope="module")
def run():
    lab, paged, items = Lab(), {}, Api.items

    def noting(self, operation, key, token="NextToken", **params):
        paged[operation] = key, token
        return items(self, operation, key, token, **params)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Api, "items", noting)
        calls = lab.watch_calls()
        lab.client(**DAY_LONG, **OAUTH).manage(
            settings={"trusted_deployers": DEPLOYERS}, access_token_validity="24h"
        ).save(AccessTokenValidity=2)
        found, provider = lab.permission_set(), lab.provider(audiences=["old"])
        found.assign(lab.principal("Group", "operators"), DATA)
        found.attach(ADMIN_POLICY)
        found.provision()
        lab.create_policy(WEB, "extra")
        lab.create_policy(DATA, "extra")
        spec = {
            "session_duration": "90m",
            "managed_policies": [],
            "customer_managed_policies": [{"name": "extra"}],
            "inline_policy": POLICY,
        }
        assignments = {
            "assignments": [{"group": "operators", "accounts": [WEB]}],
            "restore_assignments": ["add", "remove"],
        }
        found.manage(**spec, **assignments, permissions_boundary={"name": "extra"})
        provider.manage(unclaimed_audiences="remove", thumbprints=["a" * 40]).claim("web", "web")
        lab.sweep()
        lab.settle()
    return [request for _, request in calls if request.identity.name.startswith("idwarden-")], paged


def breaches(shape, value):
    limits = shape.metadata
    if shape.type_name == "structure":
        for name, member in value.items() if not shape.is_document_type else ():
            yield from breaches(shape.members[name], member)
    elif shape.type_name in ("list", "map"):
        for each in value if shape.type_name == "list" else value.values():
            yield from breaches(shape.member if shape.type_name == "list" else shape.value, each)
    if "max" in limits and (len(value) if hasattr(value, "__len__") else value) > limits["max"]:
        yield shape.name, "max"
    if "enum" in limits and value not in limits["enum"]:
        yield shape.name, "enum"
    # Python has no \p{...}.
    if "pattern" in limits and "\\p" not in limits["pattern"] and not re.search(limits["pattern"], value):
        yield shape.name, "pattern"


def test_every_parameter_is_within_the_models_limits(run):
    requests, _ = run
    assert len({request.operation for request in requests}) > 55
    operations = [
        (request, service_model(request.service).operation_model(request.operation)) for request in requests
    ]
    assert {
        (model.name, *breach)
        for request, model in operations
        if model.input_shape
        for breach in breaches(model.input_shape, request.params)
    } == set()


def test_every_paged_call_is_read_to_its_end_with_the_models_keys(run):
    requests, paged = run
    session = offline_session()
    for service, operation in {(request.service, request.operation) for request in requests}:
        try:
            paginator = session.get_paginator_model(service).get_paginator(operation)
        except (ValueError, DataNotFoundError):
            continue
        if operation not in PAGED_BY_HAND:
            assert paginator["input_token"] == paginator["output_token"]
            assert paged.get(operation) == (paginator["result_key"], paginator["input_token"]), operation
