"""Who would become an administrator, by the deployment's own search of the paths."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from idwarden.aws.administration import is_aws_policy, referenced_policy
from idwarden.aws.calls import AwsError
from idwarden.aws.powers import Powers, powers_of
from idwarden.config.documents import NOT_YET_KNOWN
from idwarden.kinds import kind_of
from idwarden.kinds.iam import policies
from idwarden.model import NEW_ADMINISTRATOR, Finding, Place, Severity, path_of
from idwarden.model.access import (
    INLINE_KEY,
    AccessEntry,
    Link,
    LinkChange,
    Links,
    LinkType,
    shared_resource,
    shared_scope,
)
from idwarden.paths import findings, gains
from idwarden.paths.graph import Graph, Route
from idwarden.paths.history import History, Identity
from idwarden.paths.spans import Span
from idwarden.policy.resolution import Policy, Subject, resolve
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series
from idwarden_cli.gate.checks import Checked, Gate
from idwarden_cli.gate.findings import GateFinding, not_known
from idwarden_cli.gate.plan import SOME_ACCOUNT
from idwarden_cli.gate.verdicts import printable
from idwarden_cli.importers.resources import Json, place_in, text_of

_RULE = "administrator_access"
_GROUPS = ("group", "group_name", "groups")
_EVERYTHING = '{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}'
_GIVING = {"assignments", "groups", "inline_policies", "managed_policies", "members"}


class Administrators:
    def __init__(self, gate: Gate, checked: Sequence[Checked]) -> None:
        self._gate, self._plan, self._account = gate, gate.plan, gate.plan.account or SOME_ACCOUNT
        self._checked = [each for each in checked if each.planned.kind.access and each.forecast.changes]
        self._applied = gate.cloud.clock.now() + 60  # later than any call that is known
        self._entries: list[AccessEntry] = []
        self._unread: set[str] = set()  # policies
        self._hidden: set[str] = set()
        self._guessed: set[str] = set()

    def findings(self) -> Iterator[GateFinding]:
        if not (self._checked or self._plan.shared):
            return
        self._enter_shared()
        for one in self._checked:
            yield from self._enter(one)
        runtime, period = self._gate.runtime, Span(self._applied - 1)
        history = History(runtime.access, runtime.settings, self._gate.directory, period, tuple(self._entries))
        graph, together = Graph(history), defaultdict[tuple[str, str], list[Route]](list)
        for account in sorted(gains.accounts_behind(graph, self._identities(graph))):
            for route in gains.new_administrators(graph, account, self._applied):
                together[str(route.completed_by.made.by), findings.head_of(route)].append(route)
        for (address, _), routes in together.items():
            passed = {grant.resource for route in routes for hop in route.hops for grant in hop.grants}
            finding = self._finding(routes)
            if passed & self._guessed:
                doubt = f"A policy is known only after apply. If it allows too much, {finding.message}"
                finding = _doubt(doubt, self._policy(routes[0].target), self._applied, fails=finding.matters)
            found = GateFinding(address, None, finding)
            yield printable(found, hide=bool(passed & self._hidden))

    def _finding(self, routes: list[Route]) -> Finding:
        now, directory = self._gate.cloud.clock.now(), self._gate.directory
        waivers = [self._policy(each.target).waive([findings.to_waive(each)], now)[0] for each in routes]
        fails = any(
            waived.matters and _has_rule(self._policy(route.target))
            for route, waived in zip(routes, waivers, strict=True)
        )
        details = findings.new_administrator(routes, directory, None).details
        names = [
            directory.account(id).name or id.replace(SOME_ACCOUNT, "its account") for id in details["accounts"]
        ]
        path = details["path"].replace(SOME_ACCOUNT, "its account")
        who, where = series(details["principals"], 5), series(names, 3)
        may = "may" if any(each.completed_by.made.by in self._plan.foreseen.certain for each in routes) else "would"
        return Finding(
            NEW_ADMINISTRATOR,
            Severity.HIGH if fails else Severity.INFO,
            f"{who} {may} become an administrator of {where}. The path: {path}.",
            fix="Grant less. If it is meant, waive this code, or except it from the rule." if fails else None,
            details=details,
        )

    def _policy(self, target: Identity) -> Policy:
        kind, ous = kind_of(target.resource), self._gate.directory.account(target.account).ous
        assert kind
        return resolve(self._gate.runtime.policies(), Subject(kind.name, target.account, target.name, ous), None)

    def _id(self, one: Checked) -> str:
        place, name = Place.of(one.resource), path_of(one.resource)
        place = replace(place, account=self._account) if place.account == NOT_YET_KNOWN else place
        return place.resource(one.forecast.address if NOT_YET_KNOWN in name or not name else name)

    def _enter(self, one: Checked) -> Iterator[GateFinding]:
        """Also says where it cannot be told what the resource gives."""
        access, forecast, id = one.planned.kind.access, one.forecast, self._id(one)
        assert access
        memory = forecast.known.state.read.memory if forecast.known else {}
        old, new = (access.links(id, each, memory) if each else {} for each in (forecast.live, forecast.after))
        names = self._plan.foreseen.names
        added = {
            link: names.get(link.key.rpartition("/")[2], name) for link, name in new.items() if link not in old
        }
        parts = (each.address for each in one.planned.resources if each.address in self._plan.foreseen.certain)
        self._add(id, next(parts, forecast.address), added, old.keys() - new.keys())
        if is_hidden := any(each.address in self._plan.sensitive for each in one.planned.resources):
            self._hidden.add(id)
        reasons = [f"{name} {why}" for name, why in forecast.unknown.items() if name in _GIVING]
        reasons += filter(None, (self._read_policy(link) for link in added if link.type is LinkType.POLICY))
        if reasons:
            message = f"The gate cannot tell whether this makes an administrator: {series(reasons)}."
            found = _doubt(message, one.policy, self._applied, fails=_has_rule(one.policy))
            yield printable(GateFinding(forecast.address, None, found), hide=is_hidden)

    def _read_policy(self, link: Link) -> str | None:
        """The deployment knows only the policies that somebody holds already. Gives the reason for not knowing."""
        if not link.key.startswith("arn:") or is_aws_policy(link.key):
            return None
        resource, scope = shared_resource(link.scope, "policy", link.key), shared_scope(link.scope)
        known = (*self._entries, *self._gate.runtime.access.entries(scope))
        if resource not in self._unread and not any(each.resource == resource for each in known):
            try:
                document = referenced_policy(self._gate.cloud, link.scope, link.key.partition(":policy")[2])
                self._add_policy(link.scope, resource, None, powers_of(document))
            except AwsError:
                self._unread.add(resource)
        return f"the policy {path_of(resource)} could not be read" if resource in self._unread else None

    def _enter_shared(self) -> None:
        """A policy that is not known is entered as the worst that it may be."""
        for change in self._plan.shared:
            after, account = change.after, place_in(change.after.get("arn"))[0] or self._account
            name, policy = text_of(after.get("name")), text_of(after.get("policy")) or _EVERYTHING
            if change.type == "aws_iam_policy":
                resources = [shared_resource(account, "policy", name)]
                self._add_policy(account, resources[0], change.address, powers_of(policy))
            else:
                arns = _texts(after, "policy_arn", "policy_arns")
                held = {policies.MANAGED: arns} if arns else {policies.INLINE: [f"{name} {policy}"]}
                resources = [shared_resource(account, "group", each) for each in _texts(after, *_GROUPS)]
                for resource in resources:
                    self._add(resource, change.address, policies.links(shared_scope(account), held), set())
            if any(map(change.is_unknown, ("policy", "policy_arn", "policy_arns"))):
                self._guessed.update(resources)
            self._hidden.update(resources if change.is_sensitive else ())

    def _add_policy(self, account: str, resource: str, address: str | None, powers: Powers) -> None:
        self._add(
            resource, address, {Link(LinkType.POLICY, shared_scope(account), INLINE_KEY, terms=powers): None}, set()
        )

    def _add(self, resource: str, address: str | None, added: Links, removed: set[Link]) -> None:
        """Without an address, the links are there already."""
        by_scope: dict[str, list[LinkChange]] = defaultdict(list)
        for link in removed:
            by_scope[link.scope].append(link.change(self._applied, present=False, by=address))
        for link, name in added.items():
            by_scope[link.scope].append(link.change(self._applied if address else 0, by=address, name=name))
        self._entries += [AccessEntry(resource, scope, tuple(changes)) for scope, changes in by_scope.items()]

    def _identities(self, graph: Graph) -> Iterator[Identity]:
        for one in self._checked:
            access, id, known = one.planned.kind.access, self._id(one), one.forecast.known
            assert access
            if access.sets is None:
                yield Identity(Place.of(id).account, id)
                continue
            assigned = {each[:12] for each in one.forecast.after.get("assignments", ())}
            sets = access.sets(id, known.state.read.memory if known else {})
            yield from gains.assigned(graph, {name: assigned.union(accounts) for name, accounts in sets.items()})
        for account in {place_in(each.after.get("arn"))[0] or self._account for each in self._plan.shared}:
            yield from graph.history.identities(account)


def _has_rule(policy: Policy) -> bool:
    return any(rule.get("check") == _RULE for rule in policy.rules)


def _doubt(message: str, policy: Policy, now: float, *, fails: bool) -> Finding:
    return policy.waive(
        [not_known(message, _RULE) if fails else Finding("not_checked", Severity.INFO, message)], now
    )[0]


def _texts(values: Json, *names: str) -> list[str]:
    given = (values.get(name) for name in names)
    return [
        str(each) for value in given for each in (value if isinstance(value, list) else [value]) if text_of(each)
    ]
