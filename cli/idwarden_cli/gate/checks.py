"""Holds each planned resource against what the deployment knows of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import Directory
from idwarden.config.documents import NOT_YET_KNOWN
from idwarden.engine.record.finding_notes import with_fix
from idwarden.engine.record.kept_values import ACCEPTED, WAITING
from idwarden.model import Finding, Place, Severity, path_of
from idwarden.model.values import EXISTS, Values, differences, field_of, flatten, value_at
from idwarden.policy.resolution import Policy, Subject, resolve
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command, series
from idwarden.runtime import Runtime
from idwarden.store.state import KeptValue
from idwarden_cli.gate.findings import Forecast, GateFinding
from idwarden_cli.gate.kinds import CHECKS
from idwarden_cli.gate.matching import Planned
from idwarden_cli.gate.plan import Plan
from idwarden_cli.patches.edits import Tool
from idwarden_cli.patches.kept import Known, kept_json

UNMATCHED = "unmatched"
_MOST_STORIES = 10


@dataclass(frozen=True)
class Gate:
    runtime: Runtime
    cloud: Cloud
    directory: Directory
    plan: Plan

    def findings(self, planned: Planned) -> list[GateFinding]:
        changing = [each.address for each in planned.resources if each.address in self.plan.actions]
        main = planned.sides[-1].draft.resource
        address = main.address if main.file or not changing else changing[0]
        known, problem = self._known(planned)
        live = known.state.values if known else {}
        forecast = Forecast(
            self.plan, self.cloud, self.directory, known, address, bool(changing), live, _after(planned, live)
        )
        policy, checks = self._policy(planned, forecast), CHECKS.get(planned.kind.name)
        found = [
            *([problem] if problem else ()),
            *(_undone(planned, forecast, known) if known else ()),
            *(_failures(planned, self.plan) if changing else ()),
            *(checks.findings(forecast) if checks else ()),
            *self._broken_rules(planned, forecast, policy),
        ]
        resource = known.config.resource if known else None
        return [GateFinding(address, resource, each) for each in policy.waive(found, self.cloud.clock.now())]

    def _known(self, planned: Planned) -> tuple[Known | None, Finding | None]:
        """AWS is read only where the deployment has yet to see what the plan's refresh saw."""
        id, noun, matches = planned.sides[0].id, planned.kind.noun, planned.matches
        actions = {
            action for each in planned.resources for action in self.plan.actions.get(each.address, ["no-op"])
        }
        is_new = planned.before is None and "create" in actions and planned.sides[0].draft.resource.file
        if is_new and (len(matches) != 1 or NOT_YET_KNOWN in (id or "")):
            return None, None
        if len(matches) > 1:
            accounts = series([Place.of(each).account for each in matches])
            return None, unmatched(f"This {noun} could be the one in any of {accounts}.", "Pass --account.")
        if not matches and (id is None or NOT_YET_KNOWN in id):
            return None, unmatched(f"The deployment knows no such {noun}.")
        known = Known.load(self.runtime, matches[0] if matches else str(id))
        if not matches and not self._covers(known):
            return None, unmatched(f"The deployment does not cover this {noun}, which would be {id}.")
        if known.behind or _has_moved_on(planned, known):
            if problem := known.read_live(self.cloud):
                message = (
                    f"The deployment has not seen this {noun} as the plan did, and it could not be read. {problem}"
                )
                fix = "Make the plan again in a minute, or give the gate the idwarden-auditor policy."
                return known, Finding("unreadable", Severity.MEDIUM, message, fix=fix)
            if not (known.state.values or known.state.kept or is_new):
                return None, unmatched(f"There is no such {noun} as {known.config.resource}.")
        return known, None

    def _covers(self, known: Known) -> bool:
        place, settings = Place.of(known.config.resource), self.runtime.settings
        covered = not self.directory.accounts or place.account in self.directory.covered(settings)
        return covered and place.region in known.kind.scope.regions(settings, place.account)

    def _policy(self, planned: Planned, forecast: Forecast) -> Policy:
        known, kind = forecast.known, planned.kind
        id = known.config.resource if known else planned.sides[0].id or f"{NOT_YET_KNOWN}///"
        account, name = Place.of(id).account, kind.documents.name_of(id, forecast.after)
        first = known.state.name if known else None
        subject = Subject(kind.name, account, first or name, self.directory.account(account).ous, name)
        return resolve(self.runtime.policies(), subject, known.config.main if known else None)

    def _broken_rules(self, planned: Planned, forecast: Forecast, policy: Policy) -> Iterator[Finding]:
        """A rule that is broken already, in values that the plan leaves alone, is only a remark here."""
        if not (policy.rules and forecast.after):
            return
        now, name = (
            self.cloud.clock.now(),
            {"name": path_of(planned.sides[-1].id or "")} if planned.kind.is_role else {},
        )
        standing = (
            {each.identity for each in policy.violations(planned.kind, forecast.live | name, now=now)}
            if forecast.live
            else set()
        )
        edited = [field for field, value in forecast.after.items() if value != forecast.live.get(field)]
        for each in policy.violations(planned.kind, forecast.after | name, now=now):
            if each.identity in standing and not any(_reads(policy, each, field) for field in edited):
                yield replace(each, severity=Severity.INFO, message=f"{each.message} That is so already.")
            else:
                yield with_fix(each)


def _reads(policy: Policy, violation: Finding, field: str) -> bool:
    expressions = (rule.get("violated_when", "") for rule in policy.rules if rule["name"] == violation.rule)
    return field == violation.field or any(field in each for each in expressions)


def unmatched(message: str, fix: str | None = None) -> Finding:
    advice = (
        "Check --account, and that the deployment covers that account and region. Then run: idwarden sweep --wait"
    )
    return Finding(
        UNMATCHED,
        Severity.MEDIUM,
        f"{message} So nothing is known of what the plan would undo there.",
        fix=fix or advice,
    )


def _after(planned: Planned, live: Values) -> Values:
    """A tool sends its own attributes whole. Of a list made of resources, it touches only the members it has."""
    before, after = planned.before, planned.after
    if after is None and before and before.draft.resource.file and before.draft.resource not in before.draft.parts:
        return {}
    old, new = before.values if before else {}, after.values if after else {}
    unsure = after.unknown if after else {}
    result = live | {EXISTS: True}
    for name in old | new:
        if name.partition(".")[0] in unsure:
            continue
        if name in planned.importer.piecemeal:
            result[name] = sorted({*live.get(name, ())} - {*old.get(name, ())} | {*new.get(name, ())})
        elif name in new:
            result[name] = new[name]
        elif before and any(
            each.address not in {part.address for part in (after.resources if after else ())}
            for each in before.draft.parts
        ):
            result[name] = [] if isinstance(old[name], list) else None  # the resource that set it is destroyed
    return result


def _has_moved_on(planned: Planned, known: Known) -> bool:
    seen = planned.before.values if planned.before else {}
    compared = {
        name: value
        for name, value in seen.items()
        if name in known.state.values and name != known.kind.field_in_parts
    }
    found = differences(compared, known.state.values)
    return bool(seen and not known.state.values) or any(
        each.desired or each.field not in planned.importer.piecemeal for each in found
    )


def _undone(planned: Planned, forecast: Forecast, known: Known) -> Iterator[Finding]:
    """Once a deployer has sent an accepted value, the code has it, and to change it is the team's own choice."""
    unknown, after = planned.after.unknown if planned.after else {}, flatten(forecast.after)
    guarded = [each for each in known.state.kept if not (each.sent and each.why == ACCEPTED)]
    by_field: dict[str, list[KeptValue]] = {}
    for kept in guarded:
        stays = value_at(after, kept.atom) == kept.value if forecast.after else not kept.value
        if not stays or field_of(kept.atom).partition(".")[0] in unknown:
            by_field.setdefault(field_of(kept.atom), []).append(kept)
    for name, all_undone in by_field.items():
        if not (undone := [each for each in all_undone if each.why != WAITING]):
            message = (
                "This would undo a change whose event has not arrived, and which may be a responder's: "
                f"{known.change(all_undone[0])}."
            )
            yield Finding(
                "author_unknown", Severity.MEDIUM, message, name, fix="Run the gate again in a few minutes."
            )
            continue
        why, accepted = unknown.get(name.partition(".")[0]), all(each.why == ACCEPTED for each in undone)
        sort = "an accepted" if accepted else "a held"
        lead = f"This may undo {sort} value, since {name} {why}" if why else f"This would undo {sort} value"
        restore = command("idwarden", "restore", known.config.resource)
        way_out = "apply a Waiver for this code" if accepted or not known.kind.restores else f"run: {restore}"
        facts = [kept_json(known, each) for each in undone]
        patch = "\n".join(known.patch(tuple(undone), Tool.TERRAFORM, forecast.address)) if forecast.after else None
        yield Finding(
            "undoes_accepted_value" if accepted else "undoes_held_value",
            Severity.HIGH,
            f"{lead}: {' '.join(map(known.story, undone[:_MOST_STORIES]))}",
            name,
            live=forecast.live.get(name) if name != known.kind.field_in_parts else None,
            fix=(
                f"{'Make this change to' if patch else 'Keep the resource in'} the code. If the value is to go, "
                f"{way_out}"
            ),
            details={
                "by": facts[0]["by"],
                "why": facts[0]["reason"] or facts[0]["why"],
                "values": facts,
                "patch": patch,
            },
            atoms=tuple(each.atom for each in undone),
        )


def _failures(planned: Planned, plan: Plan) -> Iterator[Finding]:
    if planned.after is None:
        return
    fix = "Give each lifetime together with its unit, in token_validity_units."
    for trap in plan.traps.get(planned.after.draft.resource.address, ()):
        yield Finding("unit_trap", Severity.HIGH, trap, fix=fix)
    for error in planned.after.errors:
        yield Finding("invalid_value", Severity.HIGH, f"AWS would refuse {error}", fix="Correct it in the code.")
