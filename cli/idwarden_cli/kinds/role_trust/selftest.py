"""A role that nobody can assume."""

import json
from functools import partial

from idwarden.model import GLOBAL
from idwarden.policy.parsing import parse_document
from idwarden_cli.selftest.scratch import Scratch, Specimen

NAME, READ_CHECK = "RoleTrust", "role_read"
_NOTHING = {"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*"}]}


def specimen(scratch: Scratch) -> Specimen:
    """It has no rights, and trusts an issuer that nobody can host."""
    api, host = scratch.api("iam", GLOBAL), f"{scratch.name}.invalid"
    way_in = {
        "Effect": "Allow",
        "Principal": {
            "Federated": f"arn:{scratch.runtime.settings.partition}:iam::{scratch.account}:oidc-provider/{host}"
        },
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": {f"{host}:sub": "nobody"}},
    }
    policy = {"Version": "2012-10-17", "Statement": [way_in]}
    remove = partial(api.find, "DeleteRole", "NoSuchEntity", RoleName=scratch.name)
    with scratch.creating(f"the role {scratch.name}", remove):
        api.once("CreateRole", RoleName=scratch.name, AssumeRolePolicyDocument=json.dumps(policy))
    inline = {"RoleName": scratch.name, "PolicyName": "none"}
    with scratch.creating(
        f"the policy of {scratch.name}", partial(api.find, "DeleteRolePolicy", "NoSuchEntity", **inline)
    ):
        api.once("PutRolePolicy", PolicyDocument=json.dumps(_NOTHING), **inline)
    identity = {"account": scratch.account, "name": scratch.name}
    spec = {"trust_policy": policy, "inline_policies": {"none": _NOTHING}, "managed_policies": []}
    document, _ = parse_document({"kind": "RoleTrust", **identity, "spec": spec})
    assert document
    return Specimen(identity, "CreateRole", document.values)
