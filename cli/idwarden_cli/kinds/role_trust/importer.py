"""Roles with a federated principal, as drafts of `RoleTrust` documents. Other roles are passed over."""

from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.aws.policies import statements_of
from idwarden.kinds.role_trust import KIND
from idwarden.kinds.role_trust.statements import TRUST
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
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
    for role in (each for each in resources if each.type is ROLE):
        policy = role.get("assume_role_policy", "assume_role_policy_document")
        written = policy.written if isinstance(policy, Unknown) else policy
        if role.watched or "Federated" in f"{written}{role.declared}":
            name = text_of(role.get("name", "role_name")) or role.get("id")
            yield Draft(KIND.name, role, {"account": defaults.account_of(role), "name": name}, {TRUST: policy})
        elif isinstance(policy, Unknown) and not policy.quiet and not _shows_its_principals(written):
            defaults.warn(f"{role.where} is left out: its trust policy {policy.why}.")


def _shows_its_principals(written: Any) -> bool:
    """Whether it is plain that none is federated, whatever the unknown parts come to."""
    principals = [each.elements.get("Principal") for each in statements_of(written)]
    return bool(principals) and all(
        isinstance(each, dict) and each.keys() <= {"AWS", "Service"} for each in principals
    )


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    if not reply.keys() & {"Role", "Roles"}:
        return None
    roles = [mapping_in(reply, "Role")] if "Role" in reply else mappings_in(reply, "Roles")
    return [
        described(ROLE, file, text_of(each.get("RoleName")), each)
        for each in roles
        if not text_of(each.get("Path")).startswith("/aws-reserved/")
    ]


ROLE = Type(
    ("aws_iam_role", "awscc_iam_role"), ("iam:Role",), ("AWS::IAM::Role",), id_attribute="RoleName", context=True
)
IMPORTER = Importer(KIND.name, (ROLE,), drafts, _read_reply)
