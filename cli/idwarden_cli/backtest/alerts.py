"""Which calls a config would have alerted on. The decision is the loop's, but logs give fewer facts than reads."""

from fnmatch import fnmatchcase

from idwarden.config.documents import Document, main_document
from idwarden.deployment.settings import EKS_ISSUERS, Timing
from idwarden.kinds.exchange import Effect
from idwarden.model import FieldChange, Finding, Place, Severity, Standing, path_of
from idwarden.model.values import EXISTS, MAIN_PART, by_field, differences, overlay
from idwarden.notices.facts import Call, Edit, Facts, Reason
from idwarden.notices.rules import Notices, Why, what_to_tell
from idwarden.policy.resolution import Policy, Subject, resolve
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen
from idwarden.store.state import Told
from idwarden_cli.backtest.calls import Calls
from idwarden_cli.backtest.history import Step

_WINDOW = Timing().digest


@frozen
class _Memory:
    """Of one resource."""

    told: Told = Told()
    due_at: float | None = None


class Estimate:
    def __init__(
        self, calls: Calls, policies: tuple[Document, ...], documents: dict[str, tuple[Document, ...]]
    ) -> None:
        self._calls, self._policies, self._documents = calls, policies, documents

    def reason(self, step: Step) -> str | None:
        """Why it would have raised an alert. The steps must come in order."""
        main = main_document(self._documents.get(step.resource, ()))
        policy = resolve(self._policies, Subject(step.kind.name, Place.of(step.resource).account, step.name), main)
        facts, key, now = self._facts(step, policy, main), f"told {step.resource}", step.change.time
        stored = decode(_Memory, self._calls.note(key) or {})
        told, due_at = stored.told, stored.due_at
        while due_at and due_at <= now:  # the loop would have woken then
            notices = what_to_tell(Facts(complete=False), policy, told, _WINDOW, due_at)
            told, due_at = notices.told, notices.due_at
        notices = what_to_tell(facts, policy, told, _WINDOW, now)
        if (memory := _Memory(notices.told, notices.due_at)) != stored:
            self._calls.put_note(key, encode(memory))
        return _reason(step, policy, notices, told)

    def _facts(self, step: Step, policy: Policy, main: Document | None) -> Facts:
        call, watched = _call(step, policy, main), main is not None or policy.new_resources != "ignore"
        if call.refused:
            return Facts((call,), complete=False, watched=watched)
        edit = self._edit(step, policy, main, call.standing)
        findings = policy.waive((*_violations(step, policy), *_undeclared(step, policy, main)), step.change.time)
        return Facts((call,), (edit,) if edit and watched else (), findings, watched=watched)

    def _edit(self, step: Step, policy: Policy, main: Document | None, standing: Standing) -> Edit | None:
        change, (undoes_responder, only_goes_back) = step.change, self._follow_authors(step, standing)
        if standing is Standing.DEPLOYER and undoes_responder:
            reason, finding = Reason.REVERTED_FIX, Finding("deployer_reverted_fix", Severity.HIGH, "")
        elif standing in (Standing.DEPLOYER, Standing.GRANTOR) or (
            only_goes_back and not (step.unknown or (undoes_responder and standing is Standing.OUTSIDER))
        ):
            return None
        else:
            reason, finding = Reason.UNTRUSTED, _untrusted(step, policy, main, standing)
        findings, found = policy.waive([finding], change.time), tuple(step.differences)
        return Edit(
            "", change.trigger, change.actor, standing, reason, found, (), findings, single_grant=_is_grant(step)
        )

    def _follow_authors(self, step: Step, standing: Standing) -> tuple[bool, bool]:
        """Whether it overwrote a responder's value, and whether it only put back what untrusted calls had moved."""
        undoes_responder, only_goes_back = False, True
        for each in step.differences:
            key = f"author {step.resource} {each.atom}"
            author, trusted_value = self._calls.note(key) or (None, each.desired)
            goes_back = each.live == trusted_value
            undoes_responder |= author == Standing.BREAK_GLASS
            only_goes_back &= goes_back and step.kind.effect(each) is not Effect.GRANT
            if not (goes_back or standing in (Standing.DEPLOYER, Standing.GRANTOR)):
                self._calls.put_note(key, (standing, trusted_value))
            elif author:
                self._calls.put_note(key, None)
        return undoes_responder, only_goes_back


def _reason(step: Step, policy: Policy, notices: Notices, earlier: Told) -> str | None:
    """One call is one alert. A gathered alert is counted with its first call, and an incident's end is not."""
    if notices.incident.why in (Why.NEW_FINDING, Why.GRAVER):
        return "undeclared" if step.kind.must_be_declared and step.change.creates else "rule"
    starts_gathering = _waiting(notices.told) > _waiting(earlier)
    whys = [
        each.why for each in notices.calls if each.why.alerts or (each.why is Why.GATHERED and starts_gathering)
    ]
    if not whys:
        return None
    if step.change.refusal:
        return "refused"
    if whys[0] not in (Why.OUTSIDER, Why.CALL_FINDING, Why.GATHERED):
        return whys[0].code
    if policy.standing(step.change.actor) is Standing.BREAK_GLASS:
        return Why.BREAK_GLASS.code
    return Why.OUTSIDER.code if policy.outsider_changes == "alert" else "drift"


def _waiting(told: Told) -> int:
    return sum(each.calls > 0 for each in told.gatherings.values())


def _call(step: Step, policy: Policy, main: Document | None) -> Call:
    change, events, standing = step.change, step.kind.events, policy.standing(step.change.actor)
    guarded = main or policy.new_resources == "baseline" or policy.outsider_changes == "alert"
    counts = change.refusal or (guarded and standing is not Standing.DEPLOYER)
    remarks = policy.waive(events.notices(change, {}, {}), change.time) if counts else ()
    names = by_field(step.differences).keys() & step.before.keys()
    changes = tuple(FieldChange(name, step.before[name], step.after.get(name)) for name in sorted(names))
    lost = tuple(events.lost_protections(change.omitted, changes))
    return Call(change.trigger, change.actor, standing, change.refusal is not None, changes, remarks, lost)


def _untrusted(step: Step, policy: Policy, main: Document | None, standing: Standing) -> Finding:
    if _drifts(step, policy, main):
        return Finding("value_changed", Severity.HIGH, "")
    code = "outsider_created" if step.change.creates else "outsider_changed"
    severity = Severity.HIGH if policy.outsider_changes == "alert" else Severity.INFO
    return Finding("break_glass_changed" if standing is Standing.BREAK_GLASS else code, severity, "")


def _is_grant(step: Step) -> bool:
    if len(step.differences) != 1 or step.change.creates:
        return False
    [only] = step.differences
    return step.kind.effect(only) in (Effect.GRANT, Effect.MAY_DENY) or only.field == step.kind.field_in_parts


def _undeclared(step: Step, policy: Policy, main: Document | None) -> list[Finding]:
    if main or not (step.kind.must_be_declared and step.change.creates):
        return []
    expected = any(fnmatchcase(path_of(step.resource), each) for each in EKS_ISSUERS)
    allowed = policy.has_rule_for(step.kind) and policy.standing(step.change.actor) is Standing.DEPLOYER
    return [] if expected or allowed else [Finding("undeclared_provider", Severity.HIGH, "")]


def _drifts(step: Step, policy: Policy, main: Document | None) -> bool:
    sent = step.change.perhaps | step.change.values
    if main is None:
        in_baseline = step.change.vague or any(step.kind.part_of(atom) == MAIN_PART for atom in sent)
        return policy.new_resources == "baseline" and in_baseline and not step.change.creates
    declared = {name: value for name, value in main.values.items() if name != step.kind.field_in_parts}
    in_parts = step.kind.field_in_parts in main.values and any(
        step.kind.part_of(atom) != MAIN_PART for atom in sent
    )
    return in_parts or sent.get(EXISTS) is False or bool(differences(declared, overlay(declared, sent)))


def _violations(step: Step, policy: Policy) -> list[Finding]:
    exists = step.after.get(EXISTS, bool(step.after))
    return policy.violations(step.kind, step.after, now=step.change.time) if exists else []
