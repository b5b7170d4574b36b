"""Where the policies belong, and whether those that are attached there are the ones that the config gives."""

import json
from collections.abc import Iterator

from idwarden.aws.cloud import Api
from idwarden.aws.directory import Directory
from idwarden.deployment.settings import Settings
from idwarden.primitives.text import series
from idwarden_cli.prevent.policies import OrganizationPolicy


def bound_accounts(settings: Settings, directory: Directory) -> set[str]:
    return set(directory.covered(settings)) - {directory.management}


def targets(settings: Settings, directory: Directory) -> list[str]:
    """The OUs that are covered, and each covered account outside them."""
    return [*settings.ous, *sorted(bound_accounts(settings, directory).difference(directory.under(settings.ous)))]


def flaws(api: Api, policy: OrganizationPolicy, settings: Settings, directory: Directory) -> Iterator[str]:
    stored = api.items("ListPolicies", "Policies", Filter=policy.type)
    id = next((each["Id"] for each in stored if each["Name"] == policy.full_name), None)
    attached = (
        {each["TargetId"] for each in api.items("ListTargetsForPolicy", "Targets", PolicyId=id)} if id else set()
    )
    if not policy.statements:
        yield from [f"{policy.full_name} is attached, and the config no longer gives it."] * bool(attached)
    elif id is None:
        yield f"{policy.full_name} does not exist."
    else:
        if json.loads(api.call("DescribePolicy", PolicyId=id)["Policy"]["Content"]) != policy.document:
            yield f"{policy.full_name} is out of date."
        accounts = sorted(bound_accounts(settings, directory))
        if free := [each for each in accounts if attached.isdisjoint((each, *directory.account(each).ous))]:
            yield f"{policy.full_name} is not attached to, or above, {series(free)}."
