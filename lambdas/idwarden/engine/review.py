"""Review: whether a resource's new links complete a path to administrator, or let in a new outside party.

Two workers may each add one hop of a path, and neither sees the other's. So a later look reviews the links again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from idwarden.aws.directory import DEPARTED, Directory, directory
from idwarden.aws.issuers import COGNITO
from idwarden.config.documents import Document
from idwarden.engine.inputs import Inputs
from idwarden.engine.record.next_state import LookResult
from idwarden.kinds.exchange import Memory
from idwarden.model import Actor, Finding, Standing, Trigger, path_of
from idwarden.model.access import EVERY_ACCOUNT, ROLES_LISTED, AccessEntry, LinkType
from idwarden.model.timeline import Grant
from idwarden.model.values import digest
from idwarden.notices.facts import NewAccess, Reviewed
from idwarden.paths import findings, gains
from idwarden.paths.graph import Graph, Route
from idwarden.paths.history import History, Identity
from idwarden.paths.spans import Span
from idwarden.policy.resolution import Subject, resolve
from idwarden.primitives.clock import DAY, HOUR, MINUTE
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.announced import Announced, read_announced
from idwarden.store.state import Ledger, Review
from idwarden.store.versioned import Versioned

_OTHER_WORKERS = 2 * MINUTE  # by when a look that ran beside this one has been committed
_GROUP_READ = 50  # seconds for which a deployer's grant to a group waits for the group's first read
_REMEMBERED = 4 * DAY  # longer than a sweep searches back
_MOST_FINDINGS = 20


class Reviewer:
    def __init__(
        self, runtime: Runtime, inputs: Inputs, policies: Sequence[Document], memory: Memory, ledger: Ledger
    ) -> None:
        self._runtime, self._inputs, self._policies = runtime, inputs, policies
        self._memory, self._ledger, self._now = memory, ledger, runtime.clock.now()
        self._review = inputs.state.review
        self._stored: Versioned[Announced] | None = None
        self._marks: dict[str, float] = {}
        self._waits: list[float] = []

    def review(self, entries: Sequence[AccessEntry]) -> Reviewed:
        if (review := self._widened(entries)) is None:
            return Reviewed()
        self._review, runtime = review, self._runtime
        history = History(
            runtime.access, runtime.settings, directory(runtime.cloud), Span(review.since - 1), tuple(entries)
        )
        graph = Graph(history)
        accounts = sorted(gains.accounts_behind(graph, self._identities(graph, review)))
        routes = [each for id in accounts for each in gains.new_administrators(graph, id, review.since)]
        found = [*self._administrators([*filter(self._is_through_it, routes)]), *self._parties(history, review)]
        by_call: dict[tuple[Trigger | None, Actor | None], list[Finding]] = defaultdict(list)
        for grant, finding in found:
            by_call[self._call_of(grant)].append(finding)
        new = (NewAccess(*call, findings.at_most(each, _MOST_FINDINGS)) for call, each in by_call.items())
        gathered = self._announced.gathered if self._stored or review.gathering else {}
        return Reviewed(self._inputs.resource, tuple(new), gathered)

    def finish(self, result: LookResult) -> LookResult:
        """Adds what must be stored, and when to look again."""
        if (review := self._review) is None:
            return result
        writes, gathered = [*result.writes], result.gathered if self._stored else {}
        if self._stored:
            marks = self._stored.value.since | self._marks
            kept = {
                mark: time for mark, time in marks.items() if time > self._now - _REMEMBERED or mark in self._marks
            }
            if self._marks or gathered != self._stored.value.gathered:
                writes.append(self._stored.setting(Announced(kept, gathered)))
        window = self._runtime.settings.timing.digest
        owed = [each.alerted_at + window for each in gathered.values() if each.resource == self._inputs.resource]
        again = review.latest + _OTHER_WORKERS
        # Each chain has a role or a user in it. For the other kinds, the look after the settle period will do.
        wakes = [*self._waits, *owed, *[again] * (self._now < again and not self._has_sets)]
        pending = replace(review, gathering=bool(owed)) if wakes or self._now < again else None
        wake_at = min(filter(None, (result.wake_at, *wakes)), default=None)
        return replace(result, state=replace(result.state, review=pending), writes=writes, wake_at=wake_at)

    @property
    def _has_sets(self) -> bool:
        return bool(self._inputs.kind.access and self._inputs.kind.access.sets)

    @property
    def _announced(self) -> Announced:
        self._stored = self._stored or read_announced(self._runtime.table)
        return self._stored.value

    def _widened(self, entries: Sequence[AccessEntry]) -> Review | None:
        inputs, earlier = self._inputs, self._review
        added = [
            (entry.scope, each) for entry in entries for each in entry.changes if each.present and not each.found
        ]
        # A policy or a group that it shares with others may have changed, with a call or with none.
        times = [each.time for _, each in added] + [
            call.time for call in inputs.calls if call.details and not call.parts
        ]
        if inputs.state.read.memory.get("powers") not in (None, self._memory.get("powers")):
            times.append(self._now - HOUR)
        if not times:
            return earlier
        accounts = {scope if each.type is LinkType.ASSIGNMENT else EVERY_ACCOUNT for scope, each in added}
        accounts = (accounts or {EVERY_ACCOUNT}).union(earlier.accounts if earlier else ())
        since = min(*times, max(earlier.since, self._now - DAY) if earlier else self._now)
        return Review(since, self._now, tuple(sorted(accounts)), bool(earlier and earlier.gathering))

    def _identities(self, graph: Graph, review: Review) -> list[Identity]:
        inputs, access = self._inputs, self._inputs.kind.access
        if not (access and access.sets):
            return [Identity(inputs.place.account, inputs.resource)]
        sets = access.sets(inputs.resource, self._memory)
        named, everywhere = set(review.accounts) - {EVERY_ACCOUNT}, EVERY_ACCOUNT in review.accounts
        return gains.assigned(graph, {name: named.union(each if everywhere else ()) for name, each in sets.items()})

    def _is_through_it(self, route: Route) -> bool:
        return any(grant.resource == self._inputs.resource for hop in route.hops for grant in hop.grants)

    def _administrators(self, routes: list[Route]) -> Iterator[tuple[Grant, Finding]]:
        if not routes:
            return
        organization = self._directory_with({route.target.account for route in routes})
        told_together: dict[tuple[str, str | None, float, str | None], list[Route]] = defaultdict(list)
        for route in sorted(routes, key=lambda each: each.span.start):
            grant, head = route.completed_by, findings.head_of(route)
            can_wait = route.entrance.principal.id is None and grant.made.standing == Standing.DEPLOYER
            if can_wait and self._waits_until(grant.start + _GROUP_READ, self._runtime.settings.timing.retry):
                continue
            if self._is_news(grant, [head, route.target.account], route.span.start) and not _is_routine(
                route, organization
            ):
                told_together[head, grant.made.by, grant.start, self._waiver_of(route, organization)].append(route)
        for (*_, waiver), together in told_together.items():
            yield together[0].completed_by, findings.new_administrator(together, organization, waiver)

    def _waiver_of(self, route: Route, organization: Directory) -> str | None:
        """A waiver's `match` is held against the account that is reached."""
        account, name = route.target.account, self._inputs.state.read.name or path_of(self._inputs.resource)
        subject = Subject(self._inputs.kind.name, account, name, organization.account(account).ous)
        [finding] = resolve(self._policies, subject, None).waive([findings.to_waive(route)], self._now)
        return finding.details.get("waived_by")

    def _parties(self, history: History, review: Review) -> Iterator[tuple[Grant, Finding]]:
        inputs, runtime = self._inputs, self._runtime
        if not inputs.kind.is_role:
            return
        role = Identity(inputs.place.account, inputs.resource)
        for party, grant in gains.new_parties(history, runtime.access, role, review.since, self._is_expected):
            # Until the roles have been listed, any party would seem new.
            if runtime.cloud.memo.get(f"{ROLES_LISTED}{role.account}") and self._is_news(grant, [party], 0):
                finding = findings.new_external_party(party, role.name, grant)
                yield grant, inputs.policy.waive([finding], self._now)[0]

    def _is_expected(self, party: str) -> bool:
        """An account that has only just joined, one of the account's own identity pools, or a listed tenant."""
        issuer, _, tenant = party.partition(" ")
        if party.isdigit():
            account = self._directory_with({party}).accounts.get(party)
            return account is not None and account.state != DEPARTED
        if issuer in COGNITO:
            known = self._runtime.cloud.memo.known(f"{self._inputs.place.account}/{tenant.partition(':')[0]}/")
            return tenant in map(path_of, known)
        return party in findings.listed_tenants(self._inputs.policy.rules)

    def _directory_with(self, accounts: set[str]) -> Directory:
        known = directory(self._runtime.cloud)
        return known if accounts <= known.accounts.keys() else directory(self._runtime.cloud, MINUTE)

    def _is_news(self, grant: Grant, about: list[str], since: float) -> bool:
        """Marks it as told. What no call explains waits for its event, and then for CloudTrail's history."""
        mark, settle = digest(about, 12), self._runtime.settings.timing.settle
        if mark in self._announced.since and self._announced.since[mark] >= since:
            return False
        if (
            not grant.made.by
            and self._ledger.through <= grant.start
            and self._waits_until(grant.start + settle + MINUTE)
        ):
            return False
        self._marks[mark] = since or self._now
        return True

    def _waits_until(self, time: float, step: float = DAY) -> bool:
        self._waits += [min(time, self._now + step)] * (self._now < time)
        return self._now < time

    def _call_of(self, grant: Grant) -> tuple[Trigger | None, Actor | None]:
        """The history of access has only the caller's ARN. The resource's own calls have the rest."""
        made = grant.made
        calls: list[tuple[float, Trigger | None, Actor | None]]
        calls = [(each.time, each.trigger, each.actor) for each in self._inputs.calls]
        calls += [(each.time, each.trigger, each.actor) for each in self._inputs.state.ledger.entries]
        for time, trigger, actor in calls:
            if actor and (int(time), actor.arn) == (int(made.time), made.by):
                return trigger, actor
        return None, Actor(made.by, standing=made.standing, run_url=made.run_url) if made.by else None


def _is_routine(route: Route, organization: Directory) -> bool:
    """A deployer is setting up a new account, or a person has had idwarden restore the access."""
    made = route.completed_by.made
    account = organization.accounts.get(route.target.account)
    is_new = account is None or made.time < account.joined + DAY  # the list of accounts may be a minute old
    return made.standing == "idwarden" or (is_new and made.standing == Standing.DEPLOYER)
