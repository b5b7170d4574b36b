"""Which calls a config would have alerted on. An estimate: the logs have calls, and the loop also has reads."""

from fnmatch import fnmatchcase

from idwarden.config.documents import Document, main_document
from idwarden.deployment.settings import EKS_ISSUERS, Timing
from idwarden.kinds.exchange import Effect
from idwarden.model import Mode, Place, Standing, path_of
from idwarden.model.values import EXISTS, MAIN_PART, Difference, Values, differences, is_member, overlay
from idwarden.policy.resolution import Policy, Subject, resolve
from idwarden_cli.backtest.calls import Calls
from idwarden_cli.backtest.history import Step


class Estimate:
    def __init__(
        self, calls: Calls, policies: tuple[Document, ...], documents: dict[str, tuple[Document, ...]]
    ) -> None:
        self._calls, self._policies, self._documents = calls, policies, documents

    def reason(self, step: Step) -> str | None:
        """Why it would have raised an alert. The steps must come in order."""
        main = main_document(self._documents.get(step.resource, ()))
        policy = resolve(self._policies, Subject(step.kind.name, Place.of(step.resource).account, step.name), main)
        if policy.mode is Mode.AUDIT or (main is None and policy.new_resources == "ignore"):
            return None
        if step.change.refusal:
            notices = policy.waive(step.kind.events.notices(step.change, {}, {}), step.change.time)
            return "refused" if any(each.matters for each in notices) else None
        if _violations(step, policy, step.after) - _violations(step, policy, step.before):
            return "rule"
        standing = policy.standing(step.change.actor)
        expected = main is None and any(fnmatchcase(path_of(step.resource), each) for each in EKS_ISSUERS)
        if step.kind.must_be_declared and step.change.creates and not (main or expected):
            judged = any(rule.get("check") == each.code for rule in policy.rules for each in step.kind.rules)
            return None if judged and standing is Standing.DEPLOYER else "undeclared"
        if not step.changed or standing in (Standing.DEPLOYER, Standing.GRANTOR):
            return None
        watched = policy.outsider_changes == "alert"
        if not (watched or _drifts(step, policy, main)) or self._is_gathered(step):
            return None
        return "break_glass" if standing is Standing.BREAK_GLASS else "outsider" if watched else "drift"

    def _is_gathered(self, step: Step) -> bool:
        """One actor's further grants on a resource make one more alert in each window."""
        sent = step.change.perhaps | step.change.values
        if len(sent) != 1 or not is_member(atom := next(iter(sent))) or not step.change.actor:
            return False
        effect = step.kind.effect(Difference(atom, not sent[atom], sent[atom]))
        if effect not in (Effect.GRANT, Effect.MAY_DENY) and step.kind.part_of(atom) == MAIN_PART:
            return False
        key, time = f"gathering {step.resource} {step.change.actor.identity} {sent[atom]}", step.change.time
        told_at = self._calls.note(key) or 0  # in the future, if an alert is still to come
        if time < told_at:
            return True
        window = Timing().digest
        self._calls.put_note(key, told_at + window if time < told_at + window else time)
        return False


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


def _violations(step: Step, policy: Policy, values: Values) -> set[tuple[str, ...]]:
    if not (policy.rules and values.get(EXISTS, bool(values))):
        return set()
    found = policy.waive(policy.violations(step.kind, values, now=step.change.time), step.change.time)
    return {each.identity for each in found if each.matters}
