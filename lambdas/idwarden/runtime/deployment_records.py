"""Records about the deployment as a whole, and the brake that stops one mistake from rewriting the fleet."""

from collections.abc import Sequence
from typing import Any

from idwarden.model import GLOBAL, Actor, Cause, Finding, Outcome, Place, Record, Severity, Trigger, worst
from idwarden.model.records import new_id
from idwarden.notices.rules import Why
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip, count
from idwarden.runtime import Runtime
from idwarden.store.fleet import Fleet, Pause
from idwarden.store.table import Write
from idwarden.store.versioned import Versioned

DEPLOYMENT = "Deployment"
_MOST_WEAKENINGS = 50


def deployment_record(
    runtime: Runtime,
    topic: str,
    outcome: Outcome,
    trigger: Trigger,
    *findings: Finding,
    why: Why = Why.BOOKKEEPING,
    **more: Any,
) -> Record:
    now, account = runtime.clock.now(), runtime.settings.account
    resource = Place(account, GLOBAL, "idwarden").resource(topic)
    record = Record(new_id(now), iso(now), DEPLOYMENT, resource, account, GLOBAL, outcome, trigger, worst(findings))
    return why.given_to(replace(record, findings=findings, **more))


def guard_weakened(runtime: Runtime, trigger: Trigger, actor: Actor | None, sentences: Sequence[str]) -> Record:
    """It is the deployment's own, so that no mode or waiver applies to it."""
    rest = len(sentences) - _MOST_WEAKENINGS
    told = [*sentences[:_MOST_WEAKENINGS], *([f"And {rest:,} more, each in its own record."] if rest > 0 else [])]
    findings = [Finding("guard_weakened", Severity.HIGH, clip(each, 2000)) for each in told]
    findings[-1] = replace(
        findings[-1], fix="Check that it was meant. If not, put it back, and revoke that access."
    )
    return deployment_record(
        runtime, "guard", Outcome.CONFIG_CHANGED, trigger, *findings, actor=actor, why=Why.GUARD
    )


def tripping(runtime: Runtime, fleet: Versioned[Fleet]) -> list[Write]:
    reason = f"{count(runtime.settings.restore_limit, 'resource')} restored within an hour"
    finding = Finding(
        "restore_limit",
        Severity.CRITICAL,
        f"All restores are paused: {reason}, which is the limit. Either a wrong desired config was applied, or "
        "something is changing many resources.",
        fix="See what was restored: idwarden audit --outcome restored --since 1h  Then run: idwarden resume",
    )
    record = deployment_record(
        runtime,
        "restores",
        Outcome.CONFIG_CHANGED,
        Trigger(Cause.FOLLOW_UP, "pause", reason=reason),
        finding,
        why=Why.GUARD,
    )
    pause = Pause(runtime.clock.now(), "idwarden", reason)
    return [fleet.setting(replace(fleet.value, pause=pause)), runtime.audit.adding(record)]
