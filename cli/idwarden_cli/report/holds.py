"""When the guardrail was told to hold back: pauses, exemptions and waivers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest

from idwarden.model import Actor
from idwarden.primitives.clock import iso
from idwarden.primitives.text import show
from idwarden.store.configs import Version
from idwarden_cli.report.evidence import Evidence


@dataclass(frozen=True)
class Hold:
    kind: str
    scope: str
    start: str
    end: str | None
    by: str
    reason: str | None
    stored: bool = False  # a waiver that is still part of the desired config


def during(evidence: Evidence) -> list[Hold]:
    """Those that overlap the period, whenever they began, and expired waivers that nobody has removed."""
    holds = list(_pauses(evidence))
    for resource, versions in evidence.versions.items():
        holds += _waivers(versions) if versions and versions[0].config.kind == "Waiver" else ()
        holds += _exemptions(resource, versions)
    first, last = iso(evidence.period.since), iso(evidence.period.until)
    overlapping = [
        each for each in holds if each.start <= last and (each.end is None or each.end >= first or each.stored)
    ]
    return sorted(overlapping, key=lambda each: each.start, reverse=True)


def by_state(holds: list[Hold], now: float) -> dict[str, list[Hold]]:
    in_force = [each for each in holds if each.end is None or each.end > iso(now)]
    return {"In force": in_force, "Expired or ended": [each for each in holds if each not in in_force]}


def _pauses(evidence: Evidence) -> Iterator[Hold]:
    for record, following in zip_longest(evidence.pauses, evidence.pauses[1:]):
        if record.trigger.event_name == "pause":
            end = _earliest(record.details.get("until"), following.time if following else None)
            yield Hold("Pause", "All restores", record.time, end, _who(record.actor), record.trigger.reason)


def _exemptions(resource: str, versions: list[Version]) -> Iterator[Hold]:
    changes = [next(same) for _, same in groupby(versions, lambda each: each.config.exemption)]
    for version, following in zip_longest(changes, changes[1:]):
        if exemption := version.config.exemption:
            end = _earliest(iso(exemption.until), following.time if following else None)
            yield Hold("Exemption", resource, version.time, end, _who(version.actor), exemption.reason)


def _waivers(versions: list[Version]) -> Iterator[Hold]:
    for version, following in zip_longest(versions, versions[1:]):
        for body in (document.body for document in version.config.documents):
            expires = f"{body['expires']}T23:59:59Z" if "expires" in body else None
            end = _earliest(expires, following.time if following else None)
            match = "; ".join(f"{key}: {show(value)}" for key, value in body.get("match", {}).items())
            scope = f"{body['name']}: {show(body['codes'])} ({match or 'everywhere'})"
            scope += f", about {show(body['subjects'])}" if "subjects" in body else ""
            if end is None or end >= version.time or not following:
                yield Hold("Waiver", scope, version.time, end, _who(version.actor), body["reason"], not following)


def _earliest(*times: str | None) -> str | None:
    return min(filter(None, times), default=None)


def _who(actor: Actor | None) -> str:
    return actor.person or actor.arn.rpartition(":")[2] if actor else "idwarden"
