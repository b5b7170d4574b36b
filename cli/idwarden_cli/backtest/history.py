"""What each call did to a resource, as far as the earlier calls in the logs can tell."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from idwarden.kinds import KINDS
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import Change, Place, path_of
from idwarden.model.actors import service_of
from idwarden.model.values import EXISTS, MAIN_PART, Difference, Values, differences, field_of, is_member, overlay
from idwarden_cli.backtest.calls import Calls


@dataclass
class Known:
    """Of one resource."""

    name: str | None = None
    values: Values = field(default_factory=dict)  # the fields that some call has sent whole


@dataclass(frozen=True)
class Step:
    kind: Kind
    change: Change
    resource: str  # with the name in place of an ARN, where the logs have it
    name: str | None
    before: Values
    after: Values
    differences: list[Difference]  # as far as the earlier values are known
    unknown: bool  # it may have changed more


def steps(calls: Calls) -> Iterator[list[Step]]:
    """For each call that would lead to a look at some resource."""
    calls.forget_notes()
    for changes in calls:
        if found := [step for change in changes if (step := _step(calls, change))]:
            yield found


def _step(calls: Calls, change: Change) -> Step | None:
    kind, sent = KINDS[change.kind], change.perhaps | change.values
    if change.made_in or service_of(change.actor) in kind.events.trusted_services:
        return None  # a policy matters only if a set refers to it, which the logs cannot show
    if kind.scope.where is Where.GLOBAL and not kind.events.had_effect(change, {}, {}):
        return None  # it is about something beside the resource, such as a role that trusts a provider
    if kind.access and change.details.keys() & {"policy", "group", "members_of"} and not path_of(change.resource):
        return None  # only a read could tell who holds that policy or group
    noted = calls.note(change.resource)
    if kind.is_role and not (noted or kind.opens_role(change)):
        return None
    known = Known(**noted or {})
    known.name = known.name or change.details.get("name") or kind.documents.name_of(change.resource, change.values)
    before, found = known.values, []
    for atom, value in sent.items():
        if is_member(atom) and (kind.part_of(atom) != MAIN_PART or field_of(atom) not in before):
            # Assignments are too many to keep with their set.
            if calls.note(f"{change.resource} {atom}") != [value]:
                found.append(Difference(atom, not value, value))
                calls.put_note(f"{change.resource} {atom}", [value])
        else:
            known.values = overlay(known.values, {atom: value})
    known.values = known.values | {name: default for name, default in change.may_reset.items() if name in before}
    found += differences(before, known.values) if known.values != before else []
    unknown = change.vague or len(known.values) > len(before)
    if known.values.get(EXISTS) is False:
        known.values = {EXISTS: False}
    calls.put_note(change.resource, vars(known))
    by_name = kind.parts and known.name and path_of(change.resource).startswith("arn:")
    resource = Place.of(change.resource).resource(str(known.name)) if by_name else change.resource
    return Step(kind, change, resource, known.name, before, known.values, found, unknown)
