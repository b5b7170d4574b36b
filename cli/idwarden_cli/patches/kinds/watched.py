"""The watch-only kinds. A field that has no one attribute in a tool is given in a comment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from idwarden.kinds import directory_group, identity_pool, identity_provider, role_trust, user_pool
from idwarden.kinds.directory_group.reading import MEMBERS
from idwarden.kinds.table import FieldTable
from idwarden.kinds.user_pool.fields import FIELDS as POOL_FIELDS
from idwarden.model import path_of
from idwarden_cli.importers.kinds.directory_group import MEMBERSHIP
from idwarden_cli.importers.kinds.identity_pool import POOL as IDENTITY_POOL
from idwarden_cli.importers.kinds.identity_provider import PROVIDER
from idwarden_cli.importers.kinds.role_trust import ROLE
from idwarden_cli.importers.kinds.user_pool import POOL
from idwarden_cli.importers.resources import Type
from idwarden_cli.patches.edits import Block, Edit, Patcher, Policy, Tool, Wanted, by_hand, type_in


@dataclass(frozen=True)
class _Table:
    type: Type
    fields: FieldTable
    terraform: Mapping[str, str]  # by field, its dotted path there. In CloudFormation that is the API's

    def __call__(self, wanted: Wanted, tool: Tool) -> Iterator[Edit]:
        paths = (
            self.terraform if tool is Tool.TERRAFORM else {name: self.fields[name].api for name in self.terraform}
        )
        yield from (by_hand(wanted, name) for name in wanted.fields if name not in paths)
        touched, attributes = (
            {paths[name].partition(".")[0] for name in wanted.fields if name in paths},
            dict[str, Any](),
        )
        for name, path in paths.items():
            *outer, key = steps = path.split(".")
            # A block is given whole, because a tool resets what it leaves out.
            if steps[0] in touched and (name in wanted.fields or wanted.values.get(name) not in (None, [])):
                value = self.fields[name].type.to_spec(wanted.values[name])
                parent = reduce(lambda block, step: block.setdefault(step, Block()), outer, attributes)
                parent[key] = Policy(value) if self.type is ROLE else value
        if attributes:
            yield Edit(type_in(self.type, tool), attributes, main=True)


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _memberships(wanted: Wanted, tool: Tool) -> Iterator[Edit]:
    group, terraform = path_of(wanted.config.resource), tool is Tool.TERRAFORM
    for user, present in wanted.members(MEMBERS):
        attributes: dict[str, Any] = (
            {"group_id": group, "member_id": user}
            if terraform
            else {"GroupId": group, "MemberId": Block(UserId=user)}
        )
        yield Edit(
            type_in(MEMBERSHIP, tool), attributes, "Add the identity store's ID." * present, remove=not present
        )


_POOL = {
    **_same("mfa_configuration", "auto_verified_attributes", "deletion_protection"),
    **_same(*(name for name in POOL_FIELDS if name.startswith("password_policy."))),
    "allow_admin_create_user_only": "admin_create_user_config.allow_admin_create_user_only",
    "allowed_first_auth_factors": "sign_in_policy.allowed_first_auth_factors",
    "advanced_security_mode": "user_pool_add_ons.advanced_security_mode",
    "custom_auth_mode": "user_pool_add_ons.advanced_security_additional_flows.custom_auth_mode",
    "attributes_require_verification_before_update": (
        "user_attribute_update_settings.attributes_require_verification_before_update"
    ),
}
_IDENTITY_POOL = {
    **_same("allow_unauthenticated_identities", "allow_classic_flow", "supported_login_providers"),
    **_same("openid_connect_provider_arns", "saml_provider_arns", "developer_provider_name"),
    "name": "identity_pool_name",
}
PATCHERS: dict[str, Patcher] = {
    user_pool.KIND.name: _Table(POOL, POOL_FIELDS, _POOL),
    identity_pool.KIND.name: _Table(IDENTITY_POOL, identity_pool.FIELDS, _IDENTITY_POOL),
    identity_provider.KIND.name: _Table(
        PROVIDER, identity_provider.FIELDS, _same("attribute_mapping", "idp_identifiers")
    ),
    role_trust.KIND.name: _Table(ROLE, role_trust.FIELDS, {"trust_policy": "assume_role_policy"}),
    directory_group.KIND.name: _memberships,
}
