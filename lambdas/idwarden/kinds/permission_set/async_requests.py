"""Follows each asynchronous request to its end, and keeps the failures until something makes up for them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from typing import Any

from idwarden.aws.calls import Reply
from idwarden.aws.identity_center import NOT_FOUND, Instance
from idwarden.deployment.settings import Timing
from idwarden.kinds.exchange import RequestResult
from idwarden.kinds.permission_set import catalogue
from idwarden.kinds.permission_set.preflight import Preflight
from idwarden.model import Actor, Change, Finding, Severity, Trigger
from idwarden.model.values import digest
from idwarden.primitives.clock import DAY, epoch, iso
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import count

ALL_ACCOUNTS = "*"
_POLLS_A_LOOK = 20
_REMEMBERED = 1200


@frozen
class RequestType:
    started_by: str
    status: str  # as in `Describe<status>` and `List<status>`, and the key of the first one's reply
    id_parameter: str
    list_key: str


REQUESTS = {
    "provision": RequestType(
        "ProvisionPermissionSet",
        "PermissionSetProvisioningStatus",
        "ProvisionPermissionSetRequestId",
        "PermissionSetsProvisioningStatus",
    ),
    "assign": RequestType(
        "CreateAccountAssignment",
        "AccountAssignmentCreationStatus",
        "AccountAssignmentCreationRequestId",
        "AccountAssignmentsCreationStatus",
    ),
    "unassign": RequestType(
        "DeleteAccountAssignment",
        "AccountAssignmentDeletionStatus",
        "AccountAssignmentDeletionRequestId",
        "AccountAssignmentsDeletionStatus",
    ),
}


@frozen
class Pending:
    since: float
    trigger: Trigger | None = None
    actor: Actor | None = None
    polled: float = 0
    sets: dict[str, bool] = field(default_factory=dict)  # the assignment that another caller asked for


@frozen
class Failure:
    """One cause, in however many accounts."""

    code: str
    type: str
    time: float
    accounts: dict[str, str] = field(default_factory=dict)  # each with the assignment that failed, if it was one
    facts: dict[str, Any] = field(default_factory=dict)
    confirmed: bool = False  # its cause was seen in the accounts
    left_behind: bool = False  # accounts were seen without the latest version, so their catching up ends it


@frozen
class Requests:
    """A stored format, within the kind's memory."""

    pending: dict[str, Pending] = field(default_factory=dict)
    done: tuple[str, ...] = ()
    failures: dict[str, Failure] = field(default_factory=dict)
    succeeded: dict[str, float] = field(default_factory=dict)  # by account: when the latest success began
    throttled: dict[str, float] = field(default_factory=dict)  # by caller and call: the latest refusal
    retried: dict[str, float] = field(default_factory=dict)  # and the latest success


@frozen
class Finished:
    token: str
    pending: Pending
    status: Reply

    @property
    def type(self) -> str:
        return self.token.partition(":")[0]

    @property
    def account(self) -> str:
        return str(self.status.get("TargetId") or self.status.get("AccountId") or ALL_ACCOUNTS)

    @property
    def failed(self) -> bool:
        return bool(self.status["Status"] == "FAILED")

    @property
    def time(self) -> float:
        return epoch(self.status.get("CreatedDate") or self.pending.since)


def describe(instance: Instance, token: str) -> Reply | None:
    type, _, id = token.partition(":")
    request = REQUESTS[type]
    reply = instance.api.find(
        f"Describe{request.status}", NOT_FOUND, InstanceArn=instance.arn, **{request.id_parameter: id}
    )
    return reply[request.status] if reply else None


def noted(requests: Requests, changes: Iterable[Change], our_tokens: Iterable[str], now: float) -> Requests:
    pending, throttled, retried = dict(requests.pending), dict(requests.throttled), dict(requests.retried)
    for token in our_tokens:
        pending.setdefault(token, Pending(now))
    for change in changes:
        if "request" in change.details:
            token = change.details["request"]
            new = Pending(change.time, change.trigger, change.actor, 0, change.perhaps)
            known = pending.setdefault(token, new)
            if change.actor and known.trigger and not known.actor:
                pending[token] = new  # a sweep found it before its event came
        if change.actor and change.trigger.event_time:
            call = f"{change.trigger.event_name} by {change.actor.role or change.actor.arn}"
            if change.refusal is None:
                retried[call] = max(change.time, retried.get(call, 0))
            elif catalogue.classify(change.refusal.code)[0] == "throttled":
                throttled[call] = max(change.time, throttled.get(call, 0))
    done = set(requests.done)
    return replace(
        requests,
        pending={token: each for token, each in pending.items() if digest(token, 8) not in done},
        throttled={call: time for call, time in throttled.items() if now - DAY < time > retried.get(call, 0)},
        retried=dict(sorted(retried.items(), key=lambda pair: pair[1])[-20:]),
    )


def polled(instance: Instance, requests: Requests, now: float) -> tuple[Requests, list[Finished]]:
    pending, finished = dict(requests.pending), []
    for token in sorted(pending, key=lambda token: pending[token].polled)[:_POLLS_A_LOOK]:
        status = describe(instance, token)
        if status and status["Status"] != "IN_PROGRESS":
            finished.append(Finished(token, pending.pop(token), status))
        elif now - pending[token].since > 7 * DAY:
            del pending[token]
        else:
            pending[token] = replace(pending[token], polled=now)
    return _without(replace(requests, pending=pending), finished), sorted(finished, key=lambda each: each.time)


def seen_through(requests: Requests, holds: Callable[[str, bool], bool]) -> tuple[Requests, list[Finished]]:
    """Where there are too many to poll, a request whose assignment a read has shown counts as a success."""
    if len(requests.pending) <= _POLLS_A_LOOK:
        return requests, []
    finished = [
        Finished(token, each, {"Status": "SUCCEEDED", "TargetId": atom.partition(":")[2][:12]})
        for token, each in requests.pending.items()
        for atom, value in each.sets.items()
        if holds(atom.partition(":")[2], value)
    ]
    return _without(requests, finished), finished


def _without(requests: Requests, finished: list[Finished]) -> Requests:
    tokens = dict.fromkeys(each.token for each in finished)
    pending = {token: each for token, each in requests.pending.items() if token not in tokens}
    return replace(
        requests, pending=pending, done=(*requests.done, *(digest(each, 8) for each in tokens))[-_REMEMBERED:]
    )


def settled(
    requests: Requests, finished: list[Finished], boundary: str | None, name: str
) -> tuple[Requests, list[RequestResult]]:
    failures, succeeded, results = dict(requests.failures), dict(requests.succeeded), []
    for each in finished:
        result = RequestResult(each.token, each.pending.trigger, each.pending.actor)
        if each.failed:
            key, failure = _failure(each, boundary)
            earlier = failures.get(key, failure)
            failures[key] = replace(
                failure, accounts=earlier.accounts | failure.accounts, time=max(earlier.time, failure.time)
            )
            cause = catalogue.BY_CODE.get(failure.code)
            result = replace(
                result,
                failure=_finding(key, failures[key], Preflight(), name),
                transient=bool(cause and cause.transient),
            )
        elif each.type != "unassign":
            succeeded[each.account] = max(each.time, succeeded.get(each.account, 0))
        results.append(result)
    remaining = {key: _after_successes(failure, succeeded) for key, failure in failures.items()}
    recent = dict(sorted(succeeded.items(), key=lambda pair: pair[1])[-_REMEMBERED:])
    return replace(
        requests, failures={key: each for key, each in remaining.items() if each.accounts}, succeeded=recent
    ), results


def _failure(finished: Finished, boundary: str | None) -> tuple[str, Failure]:
    status, reason = finished.status, finished.status.get("FailureReason") or ""
    code, facts = catalogue.classify(reason)
    code = "missing_boundary_policy" if boundary and facts.get("policy") == boundary else code
    account = facts.pop("account", finished.account)
    member = f"{account}/{status['PrincipalType']}/{status['PrincipalId']}" if status.get("PrincipalId") else ""
    # The same unknown reason in another account is the same cause.
    subject = (
        facts.get("policy")
        or facts.get("action")
        or (digest(reason.replace(account, "")) if code == catalogue.UNKNOWN else "")
    )
    facts |= {"reason": reason, "request_id": finished.token.partition(":")[2]}
    if finished.pending.actor:
        facts["by"] = [finished.pending.actor.arn]
    return f"{code} {subject}", Failure(code, finished.type, finished.time, {account: member}, facts)


def _after_successes(failure: Failure, succeeded: dict[str, float]) -> Failure:
    # Provisioning every account says nothing of one that a failed assignment never reached.
    everywhere = succeeded.get(ALL_ACCOUNTS, 0)
    accounts = {
        account: member
        for account, member in failure.accounts.items()
        if max(succeeded.get(account, 0), 0 if member and failure.type == "assign" else everywhere) <= failure.time
    }
    return replace(failure, accounts=accounts)


def outlived(
    requests: Requests, stale: list[str], assignments: list[str], found: Preflight, now: float
) -> Requests:
    """Drops the failures that the live state has moved past, in case the event of the success was lost."""
    failures, present = {}, set(assignments)
    for key, failure in requests.failures.items():
        provisioning = failure.type == "provision"
        caught_up = provisioning and failure.left_behind and not stale
        accounts = {
            account: member
            for account, member in failure.accounts.items()
            if not (failure.type == "assign" and member in present)
        }
        if provisioning:
            # AWS names only the first account in which it failed.
            accounts |= dict.fromkeys(sorted(set(_obstructed(failure, found)) & set(stale)), "")
        behind = provisioning and bool(stale)
        if accounts and not caught_up and (behind or now - failure.time < 7 * DAY):
            failures[key] = replace(
                failure,
                accounts=accounts,
                left_behind=failure.left_behind or behind,
                confirmed=failure.confirmed or bool(_obstructed(failure, found)),
            )
    return replace(requests, failures=failures)


def _obstructed(failure: Failure, found: Preflight) -> tuple[str, ...]:
    same = (
        each
        for each in found.obstacles
        if (each.code, each.facts.get("policy")) == (failure.code, failure.facts.get("policy"))
    )
    return next((each.accounts for each in same), ())


def is_mended(failure: Failure, found: Preflight) -> bool:
    """Whether a cause that was seen in the accounts is no longer there."""
    return failure.confirmed and not found.unchecked and not _obstructed(failure, found)


def _finding(key: str, failure: Failure, found: Preflight, name: str) -> Finding:
    checked = next(
        (each.facts for each in found.obstacles if each.code == failure.code and "policy" not in each.facts), {}
    )
    accounts = sorted({*failure.accounts, *_obstructed(failure, found)} - {ALL_ACCOUNTS})
    verb = {"provision": "Provisioning", "assign": "Assigning", "unassign": "Removing an assignment of"}[
        failure.type
    ]
    finding = catalogue.explain(
        failure.code, checked | failure.facts | {"accounts": accounts}, f"{verb} {name} failed. "
    )
    fix = "The cause has since been removed. Make the request again." if is_mended(failure, found) else finding.fix
    return replace(finding, fix=fix, marks=(f"failed {key}",))


def findings(requests: Requests, found: Preflight, name: str, timing: Timing, now: float) -> Iterator[Finding]:
    yield from (_finding(key, failure, found, name) for key, failure in requests.failures.items())
    if stuck := {token: each.since for token, each in requests.pending.items() if now - each.since >= timing.stuck}:
        ids = [token.partition(":")[2] for token in stuck]
        message = (
            f"{count(len(ids), 'request')} for {name} did not end. The oldest began at {iso(min(stuck.values()))}."
        )
        yield Finding(
            "request_stuck",
            Severity.HIGH,
            message,
            fix=f"Give AWS Support the request ID {ids[0]}.",
            details={"request_ids": ids},
        )
    for call, time in requests.throttled.items():
        if now >= time + _patience(timing):
            yield replace(
                catalogue.explain("throttled", {}, f"{call} was not retried. "), marks=(f"throttled {call}",)
            )


def under_way(requests: Requests, timing: Timing, now: float) -> dict[str, Pending]:
    return {token: each for token, each in requests.pending.items() if now - each.since < timing.stuck}


def next_poll(requests: Requests, timing: Timing, now: float) -> float | None:
    """Backs off with a request's age, and after a day leaves it to the sweep."""
    times = [due for time in requests.throttled.values() if (due := time + _patience(timing)) > now]
    for each in requests.pending.values():
        if (age := now - each.since) < DAY:
            times.append(now + max(timing.retry, age / 2 if each.polled else 0))
            times += [each.since + timing.stuck] if age < timing.stuck else []
    return min(times, default=None)


def _patience(timing: Timing) -> float:
    return 10 * timing.debounce
