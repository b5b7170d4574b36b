"""A tool that makes assignments by the thousand. Pure.

A look costs more the more members a set has. So while one actor's calls can lead to neither a prompt alert nor a
restore, they wait in the journal, for longer as the set grows.
"""

import math
from collections import Counter
from collections.abc import Sequence

from idwarden.engine.record.summary import Summary
from idwarden.kinds.protocol import Kind
from idwarden.model import Actor, Cause, Change, Mode
from idwarden.model.values import MAIN_PART
from idwarden.notices.facts import Edit
from idwarden.notices.gatherings import key_of
from idwarden.notices.rules import Notices
from idwarden.store.state import Flood

_FEWEST_CALLS = 10


def flood_after(look: Summary, notices: Notices) -> Flood | None:
    inputs, field, timing = look.inputs, look.inputs.kind.field_in_parts, look.inputs.settings.timing
    if field is None or look.restoring or look.ended or look.decision.pending:
        return None
    if inputs.policy.has_rule_on(field):
        return None  # any call could break that rule
    quiet = [edit for edit, why in notices.settled_edits if not why.alerts]
    if not quiet:
        return _continued(look)
    keys = _quiet_keys(look, notices, quiet, field)
    seconds = min(max(timing.debounce, len(look.assessment.live.values.get(field, ()))), timing.digest)
    return Flood(min(look.now + seconds, notices.due_at or math.inf), tuple(sorted(keys))) if keys else None


def _continued(look: Summary) -> Flood | None:
    flood = look.inputs.flood
    undisturbed = all(change.trigger.type is Cause.FOLLOW_UP for change in look.inputs.changes)
    return flood if flood and undisturbed and look.now < flood.until else None


def _quiet_keys(look: Summary, notices: Notices, quiet: list[Edit], field: str) -> set[str]:
    """Of the busy callers whose next call of the same sort would be quiet too."""
    policy, authorship = look.inputs.policy, look.assessment.authorship
    calls = Counter(entry.actor.identity for entry in authorship.entries if entry.actor)
    never_alerted = policy.mode is Mode.AUDIT or (
        policy.outsider_changes == "record" and field not in authorship.target
    )
    keys: set[str] = set()
    for edit in quiet:
        is_gathered = edit.single_grant and key_of(edit) in notices.told.gatherings
        if edit.actor and calls[edit.actor.identity] >= _FEWEST_CALLS and (never_alerted or is_gathered):
            keys.update(_key(edit.actor, each.live) for each in edit.differences if each.field == field)
    return keys


def keys_of(kind: Kind, changes: Sequence[Change]) -> set[str] | None:
    """None unless every change is an event about members of a part."""
    keys = set()
    for change in changes:
        sent = change.perhaps | change.values
        if change.trigger.type is not Cause.EVENT or not (change.actor and sent) or change.vague or change.refusal:
            return None
        if any(kind.part_of(atom) == MAIN_PART for atom in sent):
            return None
        keys |= {_key(change.actor, value) for value in sent.values()}
    return keys


def _key(actor: Actor, granted: object) -> str:
    return f"{actor.identity} {'grants' if granted else 'revokes'}"
