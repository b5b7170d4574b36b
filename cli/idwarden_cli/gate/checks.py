"""Holds each planned resource against what the deployment knows of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import Directory
from idwarden.config.documents import NOT_YET_KNOWN, Document
from idwarden.model import Finding, Place, Severity
from idwarden.model.values import differences
from idwarden.policy.resolution import Policy, Subject, resolve
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series
from idwarden.runtime import Runtime
from idwarden_cli.gate.findings import Forecast
from idwarden_cli.gate.matching import Planned, values_after, values_at_least
from idwarden_cli.gate.plan import Plan
from idwarden_cli.gate.registry import CHECKS
from idwarden_cli.gate.rules import Rules
from idwarden_cli.gate.undoing import undone_values
from idwarden_cli.importers.resources import PENDING
from idwarden_cli.patches.kept import Known

UNMATCHED = "unmatched"


@dataclass(frozen=True)
class Checked:
    planned: Planned
    forecast: Forecast
    policy: Policy
    findings: list[Finding]
    possible: list[Finding]  # these hold if a choice that the plan leaves open goes one way

    @property
    def resource(self) -> str:
        return _resource(self.planned, self.forecast.known)


@dataclass(frozen=True)
class Gate:
    runtime: Runtime
    cloud: Cloud
    directory: Directory
    plan: Plan

    def check(self, planned: Planned) -> Checked:
        changing = [each.address for each in planned.resources if each.address in self.plan.actions]
        main = planned.sides[-1].draft.resource
        address = main.address if main.file or not changing else changing[0]
        known, problem = self._known(planned)
        live = known.state.read.values if known else {}
        after, unknown = values_after(planned, live), planned.after.unknown if planned.after else {}
        after = {name: each for name, each in after.items() if live or self._is_complete(planned, name)}
        forecast = Forecast(
            self.plan, self.cloud, self.directory, known, address, bool(changing), live, after, unknown
        )
        policy, checks = self._policy(planned, forecast, self.runtime.policies()), CHECKS.get(planned.kind.name)
        rules = Rules(planned.kind, _resource(planned, known), policy, now := self.cloud.clock.now())
        broken, possible = [*rules.broken(forecast)], list[Finding]()
        if any(each.address in self.plan.foreseen.certain for each in planned.resources):
            least = values_at_least(planned, live)
            broken, possible = _agreed(broken, [*rules.broken(replace(forecast, after=least))])
            open_choice = {name: PENDING.why for name, each in after.items() if each != least.get(name)}
            forecast = replace(forecast, unknown=open_choice | unknown)
        unsure = Rules(planned.kind, _resource(planned, known), self._unsure_rules(planned, forecast, policy), now)
        possible += [each for each in unsure.broken(forecast) if each.rule and each.matters and changing]
        id = planned.sides[-1].id or NOT_YET_KNOWN
        found = [
            *([problem] if problem else ()),
            *(undone_values(forecast, known) if known else ()),
            *(_failures(planned, self.plan) if changing else ()),
            *(checks.findings(forecast) if checks else ()),
            *(
                checks.undeclared(id, forecast)
                if checks and self._is_undeclared(id, planned, forecast, policy)
                else ()
            ),
            *broken,
        ]
        return Checked(planned, replace(forecast, unknown=unknown), policy, found, possible)

    def _unsure_rules(self, planned: Planned, forecast: Forecast, sure: Policy) -> Policy:
        """Those whose `match` asks about an account or a name that is not known yet."""
        id = _resource(planned, forecast.known)
        name = planned.kind.documents.name_of(id, forecast.after)
        open_keys = [
            *("accounts", "ous") * id.startswith(NOT_YET_KNOWN),
            *["names"] * (not name or NOT_YET_KNOWN in name),
        ]

        def widened(rule: Document) -> Document:
            match = {key: each for key, each in rule.body["match"].items() if key not in open_keys}
            return replace(rule, body=rule.body | {"match": match})

        applied = {each["name"] for each in sure.rules}
        others = (
            each for each in self.runtime.policies() if each.kind == "Rule" and each.body["name"] not in applied
        )
        return self._policy(
            planned, forecast, [widened(each) for each in others if open_keys and "match" in each.body]
        )

    def _is_complete(self, planned: Planned, name: str) -> bool:
        """False for a field that a resource which the gate does not read may set."""
        checks = CHECKS.get(planned.kind.name)
        return not (checks and checks.set_by.get(name) in self.plan.types)

    def _is_undeclared(self, id: str, planned: Planned, forecast: Forecast, policy: Policy) -> bool:
        """Of a new resource that needs a document or a rule, and has neither."""
        kind = planned.kind
        if not kind.must_be_declared or planned.before or forecast.live or policy.has_rule_for(kind):
            return False
        stored = None if NOT_YET_KNOWN in id else self.runtime.configs.get([id]).get(id)
        return not (stored and stored.declared)

    def _known(self, planned: Planned) -> tuple[Known | None, Finding | None]:
        """AWS is read only where the deployment has yet to see what the plan's refresh saw."""
        id, noun, matches = planned.sides[0].id, planned.kind.noun, planned.matches
        actions = {
            action for each in planned.resources for action in self.plan.actions.get(each.address, ["no-op"])
        }
        is_new = planned.before is None and "create" in actions and planned.sides[0].draft.resource.file
        if is_new and (len(matches) != 1 or NOT_YET_KNOWN in (id or "")):
            return None, None
        if planned.sides[0].draft.resource.address in self.plan.vanished and not matches:
            return None, None
        if len(matches) > 1:
            accounts = series([Place.of(each).account for each in matches])
            return None, unmatched(f"This {noun} could be the one in any of {accounts}.", "Pass --account.")
        if not matches and (id is None or NOT_YET_KNOWN in id):
            return None, unmatched(f"The deployment knows no such {noun}.")
        known = Known.load(self.runtime, matches[0] if matches else str(id))
        if not matches and not self._covers(known):
            return None, unmatched(f"The deployment does not cover this {noun}, which would be {id}.")
        if not matches and planned.kind.scope.selective:
            return None, Finding("not_checked", Severity.INFO, f"The deployment does not watch this {noun} yet.")
        vanished = planned.sides[0].draft.resource.address in self.plan.vanished
        if known.behind or (bool(known.state.read.values) if vanished else _has_moved_on(planned, known)):
            if problem := known.read_live(self.cloud):
                message = (
                    f"The deployment has not seen this {noun} as the plan did, and it could not be read. {problem}"
                )
                fix = "Make the plan again in a minute, or give the gate the idwarden-auditor policy."
                return known, Finding("unreadable", Severity.MEDIUM, message, fix=fix)
            if not (known.state.read.values or known.state.shown.kept or is_new or vanished):
                return None, unmatched(f"There is no such {noun} as {known.config.resource}.")
        return known, None

    def _covers(self, known: Known) -> bool:
        place, settings = Place.of(known.config.resource), self.runtime.settings
        covered = not self.directory.accounts or place.account in self.directory.covered(settings)
        return covered and place.region in known.kind.scope.regions(settings, place.account)

    def _policy(self, planned: Planned, forecast: Forecast, policies: Iterable[Document]) -> Policy:
        known, kind = forecast.known, planned.kind
        id = _resource(planned, known)
        account, name = Place.of(id).account, kind.documents.name_of(id, forecast.after)
        first = known.state.read.name if known else None
        subject = Subject(kind.name, account, first or name, self.directory.account(account).ous, name)
        return resolve(policies, subject, known.config.main if known else None)


def _resource(planned: Planned, known: Known | None) -> str:
    return known.config.resource if known else planned.sides[0].id or f"{NOT_YET_KNOWN}///"


def _agreed(at_most: list[Finding], at_least: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """What holds either way, and what does not."""
    most, least = ({(each.code, each.rule, each.matters) for each in found} for found in (at_most, at_least))
    certain = [each for each in at_least if (each.code, each.rule, each.matters) in most]
    certain += [each for each in at_most if each.code == "not_known" and each not in certain]
    rest = (each for each in (*at_most, *at_least) if (each.code, each.rule, each.matters) not in most & least)
    return certain, [each for each in rest if each.matters and each.code != "not_known"]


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


def _has_moved_on(planned: Planned, known: Known) -> bool:
    seen = planned.before.values if planned.before else {}
    compared = {
        name: value
        for name, value in seen.items()
        if name in known.state.read.values and name != known.kind.field_in_parts
    }
    found = differences(compared, known.state.read.values)
    return bool(seen and not known.state.read.values) or any(
        each.desired or each.field not in planned.importer.piecemeal for each in found
    )


def _failures(planned: Planned, plan: Plan) -> Iterator[Finding]:
    if planned.after is None:
        return
    fix = "Give each lifetime together with its unit, in token_validity_units."
    for trap in plan.traps.get(planned.after.draft.resource.address, ()):
        yield Finding("unit_trap", Severity.HIGH, trap, fix=fix)
    for error in planned.after.errors:
        yield Finding("invalid_value", Severity.HIGH, f"AWS would refuse {error}", fix="Correct it in the code.")
