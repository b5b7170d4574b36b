"""Synthetic organizations of any size, on the virtual clock."""

import json
from bisect import bisect_left

from benchmarks.checks import require
from idwarden.deployment import names
from idwarden.primitives.codec import encode
from idwarden.store.table import body_of
from idwarden.sweeps.fanout import AccountSweep
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.organizations import WORKLOADS
from tests.conformance.drivers.role_trust import policy, way_in
from tests.lab import HOME, OAUTH, REGION, Lab
from tests.saml import metadata

_ALWAYS_THERE = 3
GROUP = "operators"
CALL_SECONDS = 0.02  # assumed, wherever the length of a call matters on the virtual clock


def organization(accounts):
    return Lab(extra_accounts=accounts - _ALWAYS_THERE, validate=False)


def managed_clients(lab, number, mode="alert"):
    """Spread evenly over the accounts, in one pool each."""
    accounts, pools, clients = list(lab.organizations.accounts), {}, []
    lab.lose_events()
    for index in range(number):
        account = accounts[index % len(accounts)]
        clients.append(lab.client(account, pool=pools.get(account), **OAUTH))
        pools[account] = clients[-1].pool
    lab.heal()
    lab.apply(
        *(
            client.document(mode, access_token_validity="1h", callback_urls=OAUTH["CallbackURLs"])
            for client in clients
        )
    )
    lab.settle()
    return clients


def ways_in(role, number, roles=1):
    """So many of each watch-only kind that lives in a member account, and `roles` roles for each."""
    for index in range(number):
        pool = role("cognito-idp", "CreateUserPool", REGION, PoolName=f"users-{index}")["UserPool"]["Id"]
        details = {"client_id": "app", "client_secret": "synthetic", "authorize_scopes": "openid"}
        google = {"ProviderName": "Google", "ProviderType": "Google", "ProviderDetails": details}
        role("cognito-idp", "CreateIdentityProvider", REGION, UserPoolId=pool, **google)
        settings = {"IdentityPoolName": f"app{index}", "AllowUnauthenticatedIdentities": False}
        role("cognito-identity", "CreateIdentityPool", REGION, **settings)
        role("iam", "CreateSAMLProvider", Name=f"directory-{index}", SAMLMetadataDocument=metadata())
        role("iam", "CreateUser", UserName=f"robot-{index}")
        for each in range(roles):
            role("iam", "CreateRole", RoleName=f"job-{index}-{each}", AssumeRolePolicyDocument=policy(way_in()))


def staffed_groups(lab, permission_set, number, size):
    """Each is assigned the set in the home account."""
    for index in range(number):
        group = lab.principal("Group", f"team-{index}")
        permission_set.assign(group, HOME, "deploy-sso")
        for member in range(size):
            joining = {"GroupId": group, "MemberId": {"UserId": lab.principal("User", f"user-{index}-{member}")}}
            lab.role(HOME, "deploy-sso")(
                "identitystore", "CreateGroupMembership", IdentityStoreId=IDENTITY_STORE_ID, **joining
            )


def assign_everywhere(world, arn, *groups):
    """Set directly, because an event and a follow-up for each assignment would take most of the run."""
    found = world.identity_center.sets[arn]
    for account in world.organizations.accounts:
        found.provisioned[account] = found.version
        found.assignments[account] = {("GROUP", group) for group in groups}


def assignments():
    return [{"group": GROUP, "ous": [WORKLOADS], "accounts": [HOME]}]


def managed_sets(lab, number):
    """Each is assigned to one group in every account."""
    group = lab.principal("Group", GROUP)
    lab.lose_events()
    sets = [lab.permission_set(f"set-{index}") for index in range(number)]
    for each in sets:
        assign_everywhere(lab, each.arn, group)
    lab.heal()
    lab.apply(*(each.document("alert", session_duration="1h", assignments=assignments()) for each in sets))
    finish_sweeps(lab)
    return sets


def start_sweep(lab, account, kind, *, parts=True):
    message = {"account_sweep": encode(AccountSweep(account, (kind,), parts=parts))}
    lab.sqs.queues[names.SWEEP_QUEUE].send(json.dumps(message))


def finish_sweeps(lab):
    while lab.sqs.queues[names.SWEEP_QUEUE].messages:
        lab.run(1)
    require_no_failure(lab)


def require_no_failure(lab):
    lab.assert_nothing_failed()
    dead = [name for name, queue in lab.sqs.queues.items() if queue.messages and name.endswith("-dead")]
    require(not dead, f"there are dead letters in {dead}")


def busiest(times, seconds=1):
    """The most calls in any window of that length, not only those that start on the second."""
    return max(bisect_left(times, start + seconds) - index for index, start in enumerate(times))


def is_idwarden(request):
    return request.identity.name.startswith("idwarden-")


def records(world):
    return [body_of(item) for item in world.dynamodb.tables[names.AUDIT_TABLE].items.values()]


def role_in(record):
    return record.get("actor", {}).get("role", "").rpartition("/")[2]
