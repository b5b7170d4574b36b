"""Read: the live resource, the history if it is due, and the policy that applies."""

from collections.abc import Iterable, Sequence

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import directory
from idwarden.config.documents import Document
from idwarden.engine.inputs import CALLS, HINTS, Inputs, is_idwarden
from idwarden.engine.read.debounce import is_urgent
from idwarden.kinds.exchange import Live, ReadRequest
from idwarden.model import Cause, Change, Place, Standing, path_of
from idwarden.model.actors import role_matches
from idwarden.model.values import MAIN_PART
from idwarden.policy.resolution import Policy, Subject, matches_account, needs_ous, resolve
from idwarden.policy.run_links import run_url
from idwarden.policy.trusted_roles import peers_of, trusted_by_defaults
from idwarden.primitives.frozen import replace
from idwarden.store.memo import TRUSTED
from idwarden.store.state import State, change_id

_REMEMBERED_CHANGES = 200


def policy_for(cloud: Cloud, policies: Sequence[Document], inputs: Inputs, live: Live | None) -> Policy:
    kind, config = inputs.kind, inputs.config
    account, current = Place.of(config.resource).account, live.name if live else None
    name = kind.documents.name_of(config.resource, config.main.values if config.main else {}) or first_name(
        inputs, live
    )
    ous = directory(cloud).account(account).ous if needs_ous(policies) else ()
    policy = resolve(policies, Subject(kind.name, account, name, ous, current), config.main)
    if live and config.main and config.main.team and kind.access and kind.access.reach:
        beyond = _beyond_team(cloud, policies, config.main.team, kind.access.reach(live.memory))
        policy = replace(policy, beyond_team=beyond)
    if not kind.is_role:
        return policy
    patterns = (*trusted_by_defaults(cloud, policies, account), *cloud.memo.trusted_roles(account))
    if not role_matches(patterns, account, role := path_of(config.resource)):
        return policy
    by_documents = tuple(cloud.memo.get(f"{TRUSTED}{account}") or ())
    peers = [
        *peers_of(cloud, policies, account, role),
        *([by_documents] * role_matches(by_documents, account, role)),
    ]
    # Whoever trusts a role depends on its being watched, whatever the policy for roles says.
    return replace(
        policy,
        is_trusted_role=True,
        peers=tuple(peers),
        trusted_deployers=policy.trusted_deployers or patterns,
        new_resources="record" if policy.new_resources == "ignore" else policy.new_resources,
    )


def _beyond_team(cloud: Cloud, policies: Sequence[Document], team: str, reached: Iterable[str]) -> tuple[str, ...]:
    """Others may have given the resource further accounts since the team's document was checked."""
    match = next(
        (each.body["match"] for each in policies if (each.kind, each.body["name"]) == ("Team", team)), None
    )
    if match is None:
        return ()
    organization = directory(cloud)
    return tuple(
        id
        for id in sorted(set(reached))
        if id in organization.in_charge(cloud.settings)
        or not matches_account(match, id, organization.account(id).ous)
    )


def first_name(inputs: Inputs, live: Live | None) -> str | None:
    """A resource that was deleted before its first read has only the name that it was created with."""
    created = (
        inputs.kind.documents.name_of(inputs.resource, change.values) for change in inputs.changes if change.creates
    )
    return inputs.state.read.name or (live.name if live else None) or next(created, None)


def never_seen(state: State, changes: Iterable[Change]) -> list[Change]:
    known = {*state.read.seen, *(entry.id for entry in state.ledger.entries)}
    fresh: dict[str, Change] = {}
    for change in changes:
        if (id := change_id(change)) not in known:
            fresh.setdefault(id, change)
    return sorted(fresh.values(), key=lambda change: change.time)


def unseen(state: State, changes: Iterable[Change]) -> tuple[Change, ...]:
    """With those that were recorded while the resource could not be read."""
    unread = set(map(change_id, state.read.unread))
    fresh = [each for each in never_seen(state, changes) if change_id(each) not in unread]
    return tuple(sorted((*state.read.unread, *fresh), key=lambda change: change.time))


def remembering(inputs: Inputs) -> tuple[str, ...]:
    new = [change_id(change) for change in inputs.changes if change.trigger.type not in HINTS]
    return tuple(dict.fromkeys((*inputs.state.read.seen, *new)))[-_REMEMBERED_CHANGES:]


def with_standings(inputs: Inputs) -> Inputs:
    """Notes on each caller how the policy sees them, so that records can say so whatever the policy becomes."""

    def stamped(change: Change) -> Change:
        actor = change.actor
        if actor is None or actor.standing or change.trigger.type not in (*CALLS, Cause.REJUDGE):
            return change
        by_idwarden = is_idwarden(actor, inputs.settings, inputs.place.account)
        policy = replace(inputs.policy, account=change.made_in) if change.made_in else inputs.policy
        standing = "idwarden" if by_idwarden else policy.published_standing(actor)
        # Anyone can name a session after a real run, so only a deployer's gets the link.
        url = run_url(inputs.policy.run_links, actor) if standing == Standing.DEPLOYER else None
        return replace(change, actor=replace(actor, standing=standing, run_url=url))

    return replace(inputs, changes=tuple(map(stamped, inputs.changes)))


def read_request(inputs: Inputs) -> ReadRequest:
    state = inputs.state
    parts = {
        part
        for change in inputs.changes
        if change.trigger.type is not Cause.FOLLOW_UP
        for part in change.parts or (MAIN_PART,)
    }
    if urgent := is_urgent(inputs):
        parts.add(MAIN_PART)  # how grave a grant is depends on what the resource gives
    if (
        MAIN_PART in parts
        or not parts
        or state.restoring.intent
        or any(each.trigger.type is Cause.FOLLOW_UP for each in inputs.changes)
    ):
        parts.update(state.schedule.wanted_parts)
    return ReadRequest(
        resource=inputs.resource,
        documents=inputs.config.documents,
        changes=inputs.changes,
        parts=frozenset(parts),
        thorough=any(
            change.trigger.type in (Cause.SWEEP, Cause.APPLY) and not change.parts for change in inputs.changes
        ),
        listing_parts=inputs.policy.has_rule_on(inputs.kind.field_in_parts)
        or any(change.trigger.type is Cause.SWEEP for change in inputs.changes),
        previous=state.read.values,
        memory=state.read.memory,
        tokens=state.restoring.intent.tokens if state.restoring.intent else (),
        searched=inputs.history_through is not None,
        urgent=urgent,
    )
