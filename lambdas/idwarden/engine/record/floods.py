"""A tool that makes assignments by the thousand. Pure.

A look costs more the more members a set has. So while one actor's calls can lead to neither a prompt alert nor a
restore, they wait in the journal, for longer as the set grows.
"""

import math
from collections import Counter
from collections.abc import Sequence

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import Inputs
from idwarden.engine.record.call_alerts import CallAlerts
from idwarden.kinds.protocol import Kind
from idwarden.model import Actor, Cause, Change, Mode
from idwarden.model.values import MAIN_PART
from idwarden.store.state import Flood

_FEWEST_CALLS = 10


def flood_after(inputs: Inputs, assessment: Assessment, news: CallAlerts, now: float) -> Flood | None:
    field, timing = inputs.kind.field_in_parts, inputs.settings.timing
    if field is None or inputs.policy.has_rule_on(field):
        return None  # any call could break that rule
    if not news.silent:
        undisturbed = all(change.trigger.type is Cause.FOLLOW_UP for change in inputs.changes)
        return inputs.flood if inputs.flood and undisturbed and now < inputs.flood.until else None
    calls = Counter(entry.actor.identity for entry in assessment.authorship.entries if entry.actor)
    never_alerted = inputs.policy.mode is Mode.AUDIT or (
        inputs.policy.outsider_changes == "record" and field not in assessment.authorship.target
    )
    keys = {
        _key(report.actor, difference.live)
        for report in news.silent
        for difference in report.differences
        if report.actor
        and difference.field == field
        and calls[report.actor.identity] >= _FEWEST_CALLS
        and (never_alerted or news.is_gathering(report))
    }
    seconds = min(max(timing.debounce, len(assessment.live.values.get(field, ()))), timing.digest)
    return Flood(min(now + seconds, news.due_at or math.inf), tuple(sorted(keys))) if keys else None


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
