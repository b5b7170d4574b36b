"""The organization's accounts, with their names and the OUs above them."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import field
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Api, Cloud
from idwarden.deployment.settings import Settings
from idwarden.primitives.clock import MINUTE, epoch
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace

ACTIVE, CLOSED, DEPARTED = "ACTIVE", "CLOSED", "DEPARTED"
_KEY = "directory"
_RATE = 4  # calls a second, of 5
_PAUSES = (1, 2, 4)  # seconds. ListRoots takes one call a second


@frozen
class Account:
    name: str | None = None
    state: str = ACTIVE
    ous: tuple[str, ...] = ()  # from the root down
    moved_at: float = 0  # of the first list that had it in these OUs and this state, after one that did not
    joined: float = 0


@frozen
class Directory:
    time: float
    accounts: dict[str, Account] = field(default_factory=dict)
    management: str | None = None
    identity_center_delegates: tuple[str, ...] = ()
    ous: tuple[str, ...] = ()

    def under(self, ous: tuple[str, ...] | list[str]) -> list[str]:
        return sorted(id for id, account in self.accounts.items() if not set(ous).isdisjoint(account.ous))

    def covered(self, settings: Settings) -> list[str]:
        """The accounts that the deployment is meant to guard."""
        accounts = {settings.account, settings.identity_center[0]}
        if settings.organization_id:
            accounts |= set(self.under(settings.ous)) - {self.management}
            if self.management and settings.include_management_account:
                accounts.add(self.management)
        return sorted(accounts - set(settings.excluded_accounts))

    def in_charge(self, settings: Settings) -> set[str | None]:
        """The accounts from which every other can be reached."""
        return {settings.account, settings.identity_center[0], self.management}

    def account(self, id: str) -> Account:
        return self.accounts.get(id, Account())


def directory(cloud: Cloud, max_age: float = math.inf) -> Directory:
    """The stored directory, which each hourly tick renews, or a new one if that is too old."""
    max_age = min(max_age, cloud.settings.timing.directory)

    def load() -> Directory:
        stored = cloud.memo.get(_KEY)
        previous = decode(Directory, stored) if stored else None
        if previous and cloud.clock.now() - previous.time < max_age:
            return previous
        fresh = _fetch(cloud)
        if previous:
            fresh = _compared(fresh, previous)
        cloud.memo.put(_KEY, encode(fresh))
        return fresh

    asked = cloud.clock.now()
    found = cloud.cached(_KEY, min(max_age, 5 * MINUTE), load)
    return found if asked - found.time <= max_age else cloud.cached(_KEY, 0, load)


def have_moved(cloud: Cloud, accounts: Collection[str]) -> bool:
    """Asks Organizations where these accounts are now. If one has moved, the stored directory is renewed."""
    known, api = directory(cloud), _organizations(cloud)
    try:
        parents = {id: api.call("ListParents", ChildId=id)["Parents"][0]["Id"] for id in accounts}
        if all(known.account(id).ous[-1:] == (parent,) for id, parent in parents.items()):
            return False
    except AwsError as error:
        # It may have left, or a member stack of an earlier version may lack the right. The whole list will tell.
        if error.transient:
            raise
    fresh = directory(cloud, 0)
    return any(fresh.account(id) != replace(known.account(id), joined=fresh.account(id).joined) for id in accounts)


def account_name(cloud: Cloud, account: str) -> str | None:
    """A name is a nicety: nothing fails for want of one."""

    def names() -> dict[str, Account]:
        with suppress(AwsError):
            return directory(cloud).accounts
        return {}

    return cloud.cached("account names", 5 * MINUTE, names).get(account, Account()).name


def _compared(fresh: Directory, previous: Directory) -> Directory:
    departed = {id: replace(each, state=DEPARTED) for id, each in previous.accounts.items() if each.state != CLOSED}

    def dated(id: str, account: Account) -> Account:
        before = previous.accounts.get(id)
        unmoved = before and (before.state, before.ous) == (account.state, account.ous)
        return replace(account, moved_at=before.moved_at if before and unmoved else fresh.time)

    return replace(fresh, accounts={id: dated(id, each) for id, each in (departed | fresh.accounts).items()})


def _organizations(cloud: Cloud) -> Api:
    """Its quota is small and everyone's, so a throttled call is made again before the whole list is given up."""
    api = cloud.paced({"organizations": _RATE}).api(
        "organizations", cloud.settings.directory_account or cloud.settings.account
    )

    def send(operation: str, params: dict[str, Any]) -> Reply:
        for pause in _PAUSES:
            try:
                return api.call(operation, **params)
            except AwsError as error:
                if not error.throttled:
                    raise
            cloud.clock.sleep(pause * cloud.settings.timing.pace)
        return api.call(operation, **params)

    return Api(send)


def _fetch(cloud: Cloud) -> Directory:
    settings, api = cloud.settings, _organizations(cloud)
    try:
        management = api.call("DescribeOrganization")["Organization"]["MasterAccountId"]
        root = next(api.items("ListRoots", "Roots"))["Id"]
    except AwsError as error:
        alone = error.denied or error.code == "AWSOrganizationsNotInUseException"
        if alone and not settings.organization_id:
            return Directory(cloud.clock.now(), {settings.account: Account()})
        raise
    paths = list(_walk(api, (root,)))
    accounts = {
        account["Id"]: _account(account, path)
        for path in paths
        for account in api.items("ListAccountsForParent", "Accounts", ParentId=path[-1])
    }
    delegates = api.items(
        "ListDelegatedAdministrators", "DelegatedAdministrators", ServicePrincipal="sso.amazonaws.com"
    )
    return Directory(
        cloud.clock.now(),
        accounts,
        management,
        tuple(each["Id"] for each in delegates),
        tuple(path[-1] for path in paths),
    )


def _account(listed: Reply, ous: tuple[str, ...]) -> Account:
    state = listed.get("State") or listed.get("Status", ACTIVE)
    return Account(listed.get("Name"), state, ous, joined=epoch(listed.get("JoinedTimestamp", 0)))


def _walk(api: Api, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    yield path
    for unit in api.items("ListOrganizationalUnitsForParent", "OrganizationalUnits", ParentId=path[-1]):
        yield from _walk(api, (*path, unit["Id"]))
