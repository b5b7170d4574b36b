"""The policies and their attachments as code."""

import json
from collections.abc import Iterator, Sequence

from idwarden_cli.patches.edits import Code, Edit, Policy, Tool
from idwarden_cli.patches.writing import written
from idwarden_cli.prevent.policies import OrganizationPolicy

_DESCRIPTION = "From idwarden prevent"


def as_code(tool: Tool, policies: Sequence[OrganizationPolicy], targets: list[str]) -> str:
    if tool is Tool.TERRAFORM:
        return "\n\n".join("\n".join(block) for each in policies for block in _blocks(each, targets))
    resources = {
        each.name.capitalize(): {
            "Type": "AWS::Organizations::Policy",
            "Properties": {
                "Name": each.full_name,
                "Description": _DESCRIPTION,
                "Type": each.type,
                "TargetIds": targets,
                "Content": each.content,  # as text, so that no whitespace is added
            },
        }
        for each in policies
    }
    return json.dumps({"Resources": resources}, indent=2)


def _blocks(policy: OrganizationPolicy, targets: list[str]) -> Iterator[Iterator[str]]:
    def block(type: str, name: str, /, **attributes: object) -> Iterator[str]:
        return written([Edit(type, attributes, main=True)], Tool.TERRAFORM, "", f"{type}.{name}")

    type, name, content = "aws_organizations_policy", f"idwarden_{policy.name}", Policy(policy.document)
    yield block(type, name, name=policy.full_name, description=_DESCRIPTION, type=policy.type, content=content)
    yield block(
        f"{type}_attachment",
        name,
        for_each=Code(f"toset({json.dumps(targets)})"),
        policy_id=Code(f"{type}.{name}.id"),
        target_id=Code("each.key"),
    )
