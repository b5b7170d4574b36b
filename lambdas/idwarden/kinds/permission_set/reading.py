"""Reading a permission set: its main part, and the assignments of only those accounts that were asked for."""

from collections.abc import Iterable
from dataclasses import field

from idwarden.aws.administration import ACCOUNTS_SAMPLED, administrative_references
from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import ACTIVE, CLOSED, Account, directory
from idwarden.aws.identity_center import (
    GROUPS_OF,
    NOT_FOUND,
    Instance,
    find_principal,
    find_set,
    name_of,
    required_instance,
)
from idwarden.config.documents import Document, main_document
from idwarden.kinds.exchange import AsyncRequests, Documents, Effect, Live, ReadRequest, Target
from idwarden.kinds.permission_set import async_requests, fields, references
from idwarden.kinds.permission_set.assignments import by_principal, desired_assignments
from idwarden.kinds.permission_set.async_requests import ALL_ACCOUNTS, Requests
from idwarden.kinds.permission_set.catalogue import BY_CODE
from idwarden.kinds.permission_set.effects import only_allows
from idwarden.kinds.permission_set.fields import (
    ADMINISTRATIVE,
    ASSIGNMENTS,
    CUSTOMER,
    MANAGED,
    STALE,
    Facts,
)
from idwarden.kinds.permission_set.findings import not_provisioned
from idwarden.kinds.permission_set.preflight import Needs, Preflight, predictions, survey
from idwarden.kinds.permission_set.rules import gives_administrator
from idwarden.model import Cause, Finding, Place, Severity, path_of
from idwarden.model.values import EXISTS, MAIN_PART, Values, digest, field_of, member_atom, overlay
from idwarden.primitives.clock import epoch
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import series

_FEW_ACCOUNTS = 10
_NAMES_A_LOOK = 50
_FORMER_NAMES = 100


@frozen
class Remembered:
    """A stored format."""

    arn: str | None = None
    provisioned: tuple[str, ...] = ()
    published: dict[str, str] = field(default_factory=dict)
    names: dict[str, str | None] = field(default_factory=dict)
    requests: Requests = field(default_factory=Requests)
    survey: Preflight = field(default_factory=Preflight)
    published_members: dict[str, list[str]] = field(default_factory=dict)
    allowing: tuple[str, ...] = ()  # customer managed policies that had no Deny when they were attached
    existed: bool = False  # a set of this name has been read before
    administrator: bool = False  # a version that some account has may give administrator access
    administrative: tuple[str, ...] = ()  # the customer managed policies that do, as `account/path/name`
    administrator_in: tuple[str, ...] = ()  # accounts whose version has an AWS managed or inline policy that does
    unread: tuple[str, ...] | None = None  # accounts that had it when it was first read, until their part is read


def target(documents: Documents, live: Live[Facts]) -> Target:
    values = {**documents[0].values, STALE: []}
    if ASSIGNMENTS in values:
        values[ASSIGNMENTS] = list(live.facts.desired_assignments)
    return Target(values)


def read(cloud: Cloud, asked: ReadRequest) -> Live[Facts]:
    instance = required_instance(cloud, Place.of(asked.resource))
    try:
        return _Reading(cloud, instance, asked).live()
    except AwsError as error:
        if error.code != NOT_FOUND:
            raise
    # The set went, or was made anew, between two calls or since its main part was last read.
    return _Reading(cloud, instance, replace(asked, parts=asked.parts | {MAIN_PART})).live()


def _groups(members: list[str]) -> dict[str, list[str]]:
    return {
        each.partition("/")[2]: accounts
        for each, accounts in by_principal(member for member in members if "/GROUP/" in member).items()
    }


class _Reading:
    def __init__(self, cloud: Cloud, instance: Instance, asked: ReadRequest) -> None:
        self._cloud = cloud
        self._instance = instance
        self._asked = asked
        self._name = path_of(asked.resource)
        self._document: Document | None = main_document(asked.documents)
        self._memory = decode(Remembered, asked.memory)
        self._values: Values = dict(asked.previous)
        self._now = cloud.clock.now()
        self._created: float | None = None
        self._first = not (self._memory.arn or self._memory.existed)

    def live(self) -> Live[Facts]:
        asked, timing = self._asked, self._cloud.settings.timing
        # Requests come first, so that what is read next includes their effect.
        requests = async_requests.noted(self._memory.requests, asked.changes, asked.tokens, self._now)
        requests, finished = async_requests.polled(self._instance, requests, self._now)
        parts = {*asked.parts, *(each.account for each in finished if each.type != "provision")}
        if finished or not (asked.previous and self._memory.arn):
            parts.add(MAIN_PART)
        if MAIN_PART in parts and not self._read_main():
            memory = encode(Remembered(existed=not self._first))
            return Live({EXISTS: False}, Facts(names=self._memory.names), self._name or None, memory=memory)

        moved = any(change.after_move for change in asked.changes)
        desired = desired_assignments(self._cloud, self._document, moved=moved)
        accounts = self._accounts_with_assignments(desired)
        if asked.whole or (asked.thorough and len(accounts) <= _FEW_ACCOUNTS):
            parts.update(accounts)
        self._read_assignments(parts - {MAIN_PART, ALL_ACCOUNTS}, desired)

        present = set(self._values[ASSIGNMENTS])
        requests, shown = async_requests.seen_through(
            requests, lambda member, value: member[:12] in parts and (member in present) == value
        )
        finished += shown
        requests, results = async_requests.settled(
            requests, finished, fields.boundary_reference(self._values), self._name
        )
        running, accounts_known = async_requests.under_way(requests, timing, self._now), self._organization()
        busy, inactive = bool(running), frozenset(id for id, each in accounts_known.items() if each.state != ACTIVE)
        put_off = MAIN_PART in parts and self._survey(desired, requests, inactive, busy, forced=bool(finished))
        self._judge_attached_policies(desired)
        self._judge_references(parts - {MAIN_PART, ALL_ACCOUNTS})
        found = self._memory.survey
        requests = async_requests.outlived(
            requests, self._values[STALE], self._values[ASSIGNMENTS], found, self._now
        )
        if MAIN_PART in parts and (published := self._published()):
            self._memory = replace(
                self._memory,
                published={name: digest(published[name]) for name in fields.PUBLISHED},
                published_members={name: published[name] for name in (MANAGED, CUSTOMER)},
                administrator=gives_administrator(published, self._memory.administrative),
            )
        elif finished and gives_administrator(self._values, self._memory.administrative):
            self._memory = replace(self._memory, administrator=True)
        self._note_administrators(provisioned=bool(finished))
        reported = {(each.code, each.facts.get("policy")) for each in requests.failures.values()}
        lasting = [
            *async_requests.findings(requests, found, self._name, timing, self._now),
            *predictions(found, reported),
        ]
        # A failure that a later success has already made up for is still recorded.
        past = [
            replace(end.failure, severity=Severity.INFO)
            for end in results
            if end.failure and not any(each.marks == end.failure.marks for each in lasting)
        ]
        put_off_until = self._now + timing.debounce if put_off else None
        once_empty, lapsed = self._note_parts_read(parts - {MAIN_PART}), self._lapsed(desired, accounts_known)
        return Live(
            once_empty=once_empty,
            needs_no_call=lambda atom, value: atom in lapsed,
            values=self._values,
            name=self._name,
            arn=self._memory.arn,
            parts=frozenset(parts),
            all_parts=tuple(accounts) if len(accounts) > _FEW_ACCOUNTS else (),
            memory=encode(replace(self._memory, requests=requests)),
            findings=(*lasting, *past[:5], *self._remarks(busy or bool(requests.failures))),
            requests=AsyncRequests(
                under_way=frozenset(running),
                will_set={
                    atom: value
                    for each in sorted(running.values(), key=lambda each: each.since)
                    for atom, value in each.sets.items()
                },
                results=tuple(results),
                failed=bool(requests.failures),
                poll_at=async_requests.next_poll(requests, timing, self._now) or put_off_until,
            ),
            created=self._created,
            rule_inputs={ADMINISTRATIVE: (*self._memory.administrative, *self._administrative_to_come())},
            effects={member_atom(CUSTOMER, each): Effect.GRANT for each in self._memory.allowing},
            facts=replace(
                self._facts(desired, requests, inactive),
                centers=(Place.of(asked.resource).account, self._instance.management),
                account_names={id: account.name for id, account in accounts_known.items()},
                judged=tuple(self._document.values.get(CUSTOMER, ())) if self._document else (),
                writing=not running.keys().isdisjoint(asked.tokens),
            ),
        )

    def _note_parts_read(self, accounts: set[str]) -> frozenset[str]:
        """Gives those that got the set only after its first read, so that nothing in them is old."""
        unread = set(self._memory.provisioned if self._memory.unread is None else self._memory.unread)
        self._memory = replace(self._memory, unread=tuple(sorted(unread - accounts)))
        return frozenset(accounts - unread)

    def _lapsed(self, desired: tuple[str, ...], accounts: dict[str, Account]) -> set[str]:
        """The atoms of undeclared assignments that have gone with their user, group or account."""
        called = {atom.partition(":")[2] for change in self._asked.changes for atom in change.perhaps}
        gone = set(self._asked.previous.get(ASSIGNMENTS, ())).difference(self._values[ASSIGNMENTS], desired, called)
        deleted = {each for each in by_principal(gone) if name_of(self._instance, each) is None}
        return {
            member_atom(ASSIGNMENTS, member)
            for member in gone
            if member[13:] in deleted
            or (accounts and accounts.get(member[:12], Account(state=CLOSED)).state != ACTIVE)
        }

    def _published(self) -> Values | None:
        """What every account has, if that can be told now.

        For a set without accounts, it is what the set had before it got a document.
        """
        if self._memory.provisioned:
            return None if self._values[STALE] else self._values
        applied = any(change.trigger.type is Cause.APPLY for change in self._asked.changes)
        if not self._document or (self._first and applied):
            return self._values
        return fields.EMPTY if self._first else None

    def _note_administrators(self, *, provisioned: bool) -> None:
        """An account that is behind keeps what it had, and may have got what was attached since the last read."""
        memory, now = self._memory, gives_administrator(self._values)
        sent = any(gives_administrator(overlay({}, change.values)) for change in self._asked.changes)
        meanwhile = provisioned and (sent or gives_administrator(self._asked.previous))
        behind = set(self._values[STALE])
        kept = behind if meanwhile else behind.intersection(memory.administrator_in)
        current = set(memory.provisioned) - behind if now else set()
        self._memory = replace(memory, administrator_in=tuple(sorted(kept | current)))

    def _judge_attached_policies(self, desired: tuple[str, ...]) -> None:
        attached = {
            atom.partition(":")[2]
            for change in self._asked.changes
            for atom, value in change.values.items()
            if value is True and field_of(atom) == CUSTOMER
        }
        allowing = set(self._memory.allowing) - attached
        if self._document and CUSTOMER in self._document.values:
            accounts = self._memory.provisioned or {member[:12] for member in desired}
            undesired = attached.difference(self._document.values[CUSTOMER]).intersection(self._values[CUSTOMER])
            allowing |= {each for each in undesired if only_allows(self._cloud, each, accounts)}
        self._memory = replace(self._memory, allowing=tuple(sorted(allowing.intersection(self._values[CUSTOMER]))))

    def _judge_references(self, accounts_read: set[str]) -> None:
        """A survey reads them in every account. Between surveys, only where a call may have given access."""
        attached, memory = self._values[CUSTOMER], self._memory
        references.note(
            self._cloud, str(memory.arn), filter(None, [*attached, fields.boundary_reference(self._values)])
        )
        called = accounts_read & {part for change in self._asked.changes if change.actor for part in change.parts}
        if attached != self._asked.previous.get(CUSTOMER) and not self._asked.thorough:
            called |= set(memory.provisioned[:ACCOUNTS_SAMPLED])
        kept = [each for each in memory.administrative if each[:12] not in called and each[12:] in attached]
        found = administrative_references(self._cloud, attached, sorted(called))
        self._memory = replace(memory, administrative=tuple(sorted({*kept, *found})))

    def _administrative_to_come(self) -> Iterable[str]:
        """Of the declared policies that are not attached, so that a rule can stop their being attached."""
        declared = self._document.values.get(CUSTOMER, ()) if self._document else ()
        missing = [each for each in declared if each not in self._values[CUSTOMER]]
        return administrative_references(self._cloud, missing, sorted(self._memory.provisioned[:ACCOUNTS_SAMPLED]))

    def _read_main(self) -> bool:
        described = self._name and find_set(self._cloud, self._instance, self._name, self._memory.arn)
        if not described:
            return False
        arn = described["PermissionSetArn"]
        self._created = epoch(described["CreatedDate"]) if described.get("CreatedDate") else None
        if arn != self._memory.arn:
            self._memory, self._values = Remembered(arn), {}
        api, about = self._instance.api, self._instance.about(arn)
        # AWS says "not found" of a set that merely has no boundary.
        boundary: Reply = api.find("GetPermissionsBoundaryForPermissionSet", NOT_FOUND, **about) or {}
        managed = api.items("ListManagedPoliciesInPermissionSet", "AttachedManagedPolicies", **about)
        customer = api.items(
            "ListCustomerManagedPolicyReferencesInPermissionSet", "CustomerManagedPolicyReferences", **about
        )
        provisioned = self._provisioned(arn)
        self._memory = replace(self._memory, provisioned=tuple(provisioned))
        policies = {
            "ManagedPolicies": [policy["Arn"] for policy in managed],
            "CustomerManagedPolicyReferences": [*customer],
            **api.call("GetInlinePolicyForPermissionSet", **about),
        }
        self._values = {
            **fields.FIELDS.from_api(described | boundary | policies),
            ASSIGNMENTS: self._values.get(ASSIGNMENTS, []),
            STALE: self._provisioned(arn, ProvisioningStatus="LATEST_PERMISSION_SET_NOT_PROVISIONED")
            if provisioned
            else [],
            EXISTS: True,
        }
        return True

    def _provisioned(self, arn: str, **only: str) -> list[str]:
        about = self._instance.about(arn)
        return sorted(
            self._instance.api.items(
                "ListAccountsForProvisionedPermissionSet", "AccountIds", MaxResults=100, **about, **only
            )
        )

    def _accounts_with_assignments(self, desired: tuple[str, ...]) -> list[str]:
        declared = ASSIGNMENTS in self._document.values if self._document else self._asked.whole
        if not (declared or self._asked.listing_parts):
            return []
        return sorted(
            {*self._memory.provisioned, *(member[:12] for member in (*desired, *self._values[ASSIGNMENTS]))}
        )

    def _read_assignments(self, accounts: set[str], desired: tuple[str, ...]) -> None:
        about = self._instance.about(str(self._memory.arn))
        fresh = {
            f"{account}/{each['PrincipalType']}/{each['PrincipalId']}"
            for account in sorted(accounts)
            for each in self._instance.api.items(
                "ListAccountAssignments", "AccountAssignments", AccountId=account, MaxResults=100, **about
            )
        }
        members = sorted({*fresh, *(member for member in self._values[ASSIGNMENTS] if member[:12] not in accounts)})
        if (groups := _groups(members)) != _groups(self._values[ASSIGNMENTS]) or (groups and self._asked.thorough):
            self._cloud.memo.put(f"{GROUPS_OF}{self._memory.arn}", groups)
        self._values[ASSIGNMENTS] = members
        # Those who have just been given the set, or have just lost it, are named in an alert.
        called = {atom.partition(":")[2] for change in self._asked.changes for atom in change.perhaps}
        awaited = {atom.partition(":")[2] for each in self._memory.requests.pending.values() for atom in each.sets}
        principals = [*by_principal(called) | by_principal({*members, *desired, *awaited})]
        known = self._memory.names
        asking = [each for each in principals if self._asked.thorough or each not in known]
        # In order of need: a sweep may not get round to all of them.
        asking = sorted(asking, key=known.__contains__)[: None if self._asked.whole else _NAMES_A_LOOK]
        # A gathered alert, or a write-back, may still name those who lost the set most recently.
        current = set(principals)
        former = [each for each in known if each not in current][-_FORMER_NAMES:]
        names = {each: known[each] for each in (*former, *principals) if each in known}
        names |= {each: name_of(self._instance, each) for each in asking}
        self._memory = replace(self._memory, names=names)

    def _organization(self) -> dict[str, Account]:
        try:
            return directory(self._cloud).accounts
        except AwsError as error:
            if not error.denied:
                raise
            return {}

    def _survey(
        self, desired: tuple[str, ...], requests: Requests, inactive: frozenset[str], busy: bool, forced: bool
    ) -> bool:
        """Checks the accounts when what the set needs has changed, and when a request has ended.

        True if that is put off, because it is slow and an alert is waiting.
        """
        versions = [self._values, self._values | self._document.values] if self._document else [self._values]
        needs, provisioned = Needs.of(*versions), set(self._memory.provisioned)
        failed = {account for failure in requests.failures.values() for account in failure.accounts} - {
            ALL_ACCOUNTS
        }
        accounts = sorted(provisioned | failed | {member[:12] for member in desired})
        signature, earlier = digest(encode(needs)), self._memory.survey
        has_trouble = bool(failed) or bool(earlier.obstacles)
        if self._asked.thorough or (not busy and signature != earlier.signature) or (forced and has_trouble):
            if self._asked.urgent and len(accounts) > _FEW_ACCOUNTS and not self._asked.thorough:
                return True
            found = survey(self._cloud, needs, accounts, set(accounts) - provisioned, inactive)
            self._memory = replace(
                self._memory,
                survey=replace(found, signature=signature, administrative=()),
                administrative=found.administrative,
            )
        return False

    def _remarks(self, explained: bool) -> list[Finding]:
        remarks = []
        orphans = {
            each: accounts
            for each, accounts in by_principal(self._values[ASSIGNMENTS]).items()
            if self._memory.names.get(each, "") is None
        }
        severity = Severity.LOW if self._document else Severity.INFO
        for principal, accounts in orphans.items():
            type, _, id = principal.partition("/")
            message = (
                f"The {type.lower()} {id} is no longer in the directory, and is still assigned, as an orphan, in "
                f"{series(accounts)}."
            )
            orphan = Finding(
                "orphaned_assignment",
                severity,
                message,
                ASSIGNMENTS,
                fix="Delete the assignment.",
                details={"principal": principal, "accounts": accounts},
                marks=(f"orphan {principal}",),
            )
            remarks.append(self._with_namesake(orphan, principal))
        if not self._document and self._values[STALE] and not explained:
            remarks.append(replace(not_provisioned(self._values[STALE]), severity=Severity.INFO, fix=None))
        return remarks

    def _with_namesake(self, orphan: Finding, principal: str) -> Finding:
        """A sync that makes a group anew gives it another ID, so its people lose the access."""
        written = (
            next((name for name, id in self._document.pins.items() if id == principal), "")
            if self._document
            else ""
        )
        type, _, name = written.partition(":")
        if not (written and (namesake := find_principal(self._instance, type, name))):
            return orphan
        return replace(
            orphan,
            severity=Severity.HIGH,
            message=f"{orphan.message} A new {type.lower()}, {namesake.partition('/')[2]}, now has the name "
            f"{name}, and has not inherited the assignment.",
            fix="If it is meant to take its place, run `idwarden apply` again, which looks the name up anew. Then "
            "assign it, and delete the orphan.",
            marks=(*orphan.marks, f"namesake {namesake}"),
        )

    def _facts(self, desired: tuple[str, ...], requests: Requests, inactive: frozenset[str]) -> Facts:
        lasting = [
            each
            for each in requests.failures.values()
            if not (each.code in BY_CODE and BY_CODE[each.code].transient)
            and not async_requests.is_mended(each, self._memory.survey)
        ]
        explained = {account for failure in lasting for account in failure.accounts}
        pinned = {id: name.partition(":")[2] for name, id in self._document.pins.items()} if self._document else {}
        return Facts(
            instance_arn=self._instance.arn,
            primary_region=self._instance.primary_region,
            management=self._instance.management,
            provisioned=self._memory.provisioned,
            published=self._memory.published,
            published_members=self._memory.published_members,
            published_administrator=self._memory.administrator,
            desired_assignments=desired,
            names={**pinned, **self._memory.names},
            inactive=inactive,
            explained=frozenset(self._values[STALE] if ALL_ACCOUNTS in explained else explained),
            obstructed=frozenset(account for each in self._memory.survey.obstacles for account in each.accounts),
            whole=self._asked.whole,
            administrative=self._memory.administrative,
        )
