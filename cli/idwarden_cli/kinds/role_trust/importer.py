"""Roles that let others in, as drafts of `RoleTrust` documents. Those for AWS's services are passed over."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.aws.policies import statements_of
from idwarden.aws.trust import lets_others_in
from idwarden.kinds.role_trust import KIND
from idwarden.kinds.role_trust.statements import TRUST
from idwarden_cli.importers import iam_policies
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
from idwarden_cli.importers.iam_policies import ATTACHMENT, INLINE_POLICY
from idwarden_cli.importers.resources import (
    Json,
    Resource,
    Type,
    Unknown,
    described,
    mapping_in,
    mappings_in,
    text_of,
)


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    all_parts = iam_policies.Parts(resources, "role", ATTACHMENT, INLINE_POLICY)
    for role in (each for each in resources if each.type is ROLE):
        policy = role.get("assume_role_policy", "assume_role_policy_document")
        written = policy.written if isinstance(policy, Unknown) else policy
        if role.watched or _is_open(written) or "Federated" in str(role.declared):
            name = text_of(role.get("name", "role_name")) or role.get("id")
            identity, parts = {"account": defaults.account_of(role), "name": name}, all_parts.of(role, name)
            spec = {TRUST: policy, **iam_policies.spec_of(role, parts)}
            yield Draft(KIND.name, role, identity, spec, parts, iam_policies.whole(role))
        elif isinstance(policy, Unknown) and not policy.quiet and not _is_only_for_services(written):
            defaults.warn(f"{role.where} is left out: its trust policy {policy.why}.")


def _is_open(written: Any) -> bool:
    if not (statements := statements_of(written)):
        return "Federated" in str(written)
    principals = [each.elements.get("Principal") for each in statements if each.effect == "Allow"]
    return any(
        each == "*" or (isinstance(each, dict) and each.keys() & {"AWS", "Federated"}) for each in principals
    ) or (lets_others_in([json.dumps(each.elements, default=str) for each in statements]))


def _is_only_for_services(written: Any) -> bool:
    """Whether that is plain, whatever the unknown parts come to."""
    principals = [each.elements.get("Principal") for each in statements_of(written)]
    return bool(principals) and all(isinstance(each, dict) and each.keys() <= {"Service"} for each in principals)


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    if not reply.keys() & {"Role", "Roles"}:
        return None
    roles = [mapping_in(reply, "Role")] if "Role" in reply else mappings_in(reply, "Roles")
    return [
        described(ROLE, file, text_of(each.get("RoleName")), each)
        for each in roles
        if not text_of(each.get("Path")).startswith(("/aws-reserved/", "/aws-service-role/"))
    ]


ROLE = Type(
    ("aws_iam_role", "awscc_iam_role"), ("iam:Role",), ("AWS::IAM::Role",), id_attribute="RoleName", context=True
)
IMPORTER = Importer(
    KIND.name, (ROLE, ATTACHMENT, INLINE_POLICY), drafts, _read_reply, piecemeal=iam_policies.PIECEMEAL
)
