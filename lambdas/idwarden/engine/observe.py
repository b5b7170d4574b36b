"""Read: the live resource, the history if it is due, and the policy that applies."""

from collections.abc import Iterable

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import directory
from idwarden.config.documents import Document
from idwarden.config.policy import Policy, Subject, needs_ous, resolve
from idwarden.engine.case import CALLS, HINTS, Case, is_own
from idwarden.engine.debounce import is_urgent
from idwarden.engine.state import State, change_id
from idwarden.frozen import replace
from idwarden.kinds.protocol import Live, Look
from idwarden.model import Cause, Change, Place
from idwarden.values import MAIN_PART

_REMEMBERED_CHANGES = 200


def policy_for(cloud: Cloud, policies: Iterable[Document], case: Case, live: Live | None) -> Policy:
    kind, config = case.kind, case.config
    account, current = Place.of(config.resource).account, live.name if live else None
    name = kind.name_of(config.resource, config.main.values if config.main else {}) or first_name(case, live)
    ous = directory(cloud).account(account).ous if needs_ous(policies) else ()
    return resolve(policies, Subject(kind.name, account, name, ous, current), config.main)


def first_name(case: Case, live: Live | None) -> str | None:
    """A resource that was deleted before its first read has only the name that it was created with."""
    created = (case.kind.name_of(case.resource, change.values) for change in case.changes if change.creates)
    return case.state.name or (live.name if live else None) or next(created, None)


def unseen(state: State, changes: Iterable[Change]) -> tuple[Change, ...]:
    known = {*state.seen, *(entry.id for entry in state.ledger.entries)}
    fresh: dict[str, Change] = {change_id(change): change for change in state.unread}
    for change in changes:
        if (id := change_id(change)) not in known:
            fresh.setdefault(id, change)
    return tuple(sorted(fresh.values(), key=lambda change: change.time))


def remembering(case: Case) -> tuple[str, ...]:
    new = [change_id(change) for change in case.changes if change.trigger.type not in HINTS]
    return tuple(dict.fromkeys((*case.state.seen, *new)))[-_REMEMBERED_CHANGES:]


def with_standings(case: Case) -> Case:
    """Notes on each caller how the policy sees them, so that records can say so whatever the policy becomes."""

    def stamped(change: Change) -> Change:
        actor = change.actor
        if actor is None or actor.standing or change.trigger.type not in CALLS:
            return change
        own = is_own(actor, case.settings, case.place.account)
        return replace(
            change, actor=replace(actor, standing="idwarden" if own else str(case.policy.standing(actor)))
        )

    return replace(case, changes=tuple(map(stamped, case.changes)))


def look_for(case: Case) -> Look:
    state = case.state
    parts = {
        part
        for change in case.changes
        if change.trigger.type is not Cause.FOLLOW_UP
        for part in change.parts or (MAIN_PART,)
    }
    if urgent := is_urgent(case):
        parts.add(MAIN_PART)  # how grave a grant is depends on what the resource gives
    if (
        MAIN_PART in parts
        or not parts
        or state.intent
        or any(each.trigger.type is Cause.FOLLOW_UP for each in case.changes)
    ):
        parts.update(state.wanted_parts)
    return Look(
        resource=case.resource,
        documents=case.config.documents,
        changes=case.changes,
        parts=frozenset(parts),
        thorough=any(
            change.trigger.type in (Cause.SWEEP, Cause.APPLY) and not change.parts for change in case.changes
        ),
        listing_parts=case.policy.has_rule_on(case.kind.partitioned),
        previous=state.values,
        memory=state.memory,
        tokens=state.intent.tokens if state.intent else (),
        searched=case.history_through is not None,
        urgent=urgent,
    )
