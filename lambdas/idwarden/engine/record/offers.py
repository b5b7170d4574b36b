"""The commands that a finding offers: one to keep the change, and one to undo it. Pure."""

from collections.abc import Iterator

from idwarden.engine.compare.suspect_periods import ATOM
from idwarden.engine.inputs import Inputs
from idwarden.engine.record.draft import Draft
from idwarden.model import Actor, Finding, Offer, Outcome, Standing
from idwarden.model.actors import principal_of, role_of
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command

_NO_CHANGE = ("not_found", "role_distrusted")
# These leave no open difference if a deployer made the change, so they are undone as their caller's.
_EFFECTS = (
    "deployer_reverted_fix", "new_administrator", "new_external_party", "protection_reset",
    "referenced_policy_changed", "trust_too_wide",
)  # fmt: skip


def with_commands(inputs: Inputs, draft: Draft) -> Iterator[Finding]:
    authors = {_name(each.actor) for each in draft.findings if each.actor and each.matters and each.atoms}
    for finding in draft.findings:
        is_over = "live_seconds" in finding.details or (draft.outcome is Outcome.RESTORED and finding.restorable)
        if is_over or not finding.matters or finding.code in _NO_CHANGE or draft.outcome is Outcome.REJECTED:
            yield finding
        elif finding.atoms and finding.code not in _EFFECTS:
            yield replace(finding, commands=_for_difference(inputs, finding, shared=len(authors) > 1))
        elif finding.code in _EFFECTS or finding.about_call or finding.details.keys() & {"rule", "vague"}:
            yield replace(finding, commands=_for_call(inputs, finding))
        else:
            yield finding


def _for_difference(inputs: Inputs, finding: Finding, *, shared: bool) -> tuple[Offer, ...]:
    """`shared` says that the incident has others' values too, which these commands must leave alone."""
    resource, actor = inputs.resource, finding.actor
    is_untrusted = inputs.policy.standing(actor) is not Standing.DEPLOYER
    only = ("--actor", _name(actor)) if actor and shared and is_untrusted else ()
    more = ("--with-changes",) if finding.atoms == (ATOM,) else ()
    words = ("forget", resource) if finding.code == "deleted" else ("accept", resource, *only, *more)
    keep = Offer("keep", command("idwarden", *words))
    if finding.restorable and inputs.kind.name in inputs.settings.restorable and not only:
        return keep, Offer("undo", command("idwarden", "restore", resource))
    return keep, Offer("undo", command("idwarden", "undo", resource, *only, *_role(inputs)))


def _for_call(inputs: Inputs, finding: Finding) -> tuple[Offer, ...]:
    if not ((actor := finding.actor) and actor.time):
        return ()
    name, window = _name(actor), ("--since", iso(actor.time), "--until", iso(actor.time))
    keep = Offer("keep", command("idwarden", "accept", inputs.resource))
    undo = Offer("undo", command("idwarden", "undo", "--actor", name, *window, *_role(inputs)))
    if inputs.policy.standing(actor) is not Standing.DEPLOYER:
        return keep, undo
    if role_of(actor) is None:
        return (keep,)  # such as SCIM, whose change is undone at its source
    distrust = command("idwarden", "distrust", name, *window, "--reason", f"To undo {finding.code}")
    return keep, Offer("distrust", distrust), undo


def _name(actor: Actor) -> str:
    return actor.role or actor.arn


def _role(inputs: Inputs) -> tuple[str, ...]:
    """`undo` writes as the responder, so it names the first break-glass role of that account."""
    for account, sort, name in filter(None, map(principal_of, inputs.policy.break_glass_roles)):
        if account in ("*", inputs.place.account) and sort == "role" and "*" not in name:
            return "--role", name
    return () if inputs.place.account == inputs.settings.account else ("--role", "YOUR_ROLE")
