"""The identity resources that a plan changes and that no check has looked at. None passes in silence."""

from collections.abc import Iterator, Sequence

from idwarden.model import Finding, Severity
from idwarden.primitives.text import series
from idwarden.runtime import Runtime
from idwarden_cli.gate.checks import unmatched
from idwarden_cli.gate.findings import GateFinding
from idwarden_cli.gate.matching import Planned
from idwarden_cli.gate.plan import Plan
from idwarden_cli.importers.registry import IMPORTERS
from idwarden_cli.importers.resources import Unknown
from idwarden_cli.importers.unread import UNREAD
from idwarden_cli.kinds.oidc_provider.importer import PARAMETER

_KINDS = {type: importer.kind for importer in IMPORTERS for type in importer.types}


def leftovers(runtime: Runtime, plan: Plan, planned: Sequence[Planned]) -> Iterator[GateFinding]:
    joined = {each.address for one in planned for each in one.resources}
    changed = {each.address: each for each in (*plan.before, *plan.after) if plan.changes(each)}
    rest = {address: each for address, each in changed.items() if address not in joined}
    if unwatched := [address for address, each in rest.items() if each.type.context and each.type is not PARAMETER]:
        lead = "These touch no role that idwarden watches. It leaves out those that only AWS's services can assume"
        message = f"{lead}: {series(unwatched, len(unwatched))}."
        yield GateFinding("", None, _remark(message))
    for address, each in rest.items():
        if each.type.context:
            continue
        if each.type is UNREAD:
            finding = _remark(f"idwarden does not read the type {each.get('type')}.")
            if each.get("assigns") or each.get("attaches"):
                finding = unmatched(finding.message, "Review it by hand, and compare it with: idwarden patch")
        elif (kind := _KINDS.get(each.type)) not in runtime.kinds:
            finding = _remark(f"The deployment does not guard {kind}.")
        elif plan.actions[address] == ["create"] and any(
            isinstance(value, Unknown) and value.pending and not value.quiet for value in each.properties.values()
        ):
            finding = _remark("What it belongs to is known only after apply.")
        else:
            finding = unmatched("It belongs to a resource that the gate could not find.")
        yield GateFinding(address, None, finding)
    if not plan.whole:
        yield GateFinding(
            "", None, _remark("The plan is partial, as with -target. What it leaves out is not checked.")
        )


def _remark(message: str) -> Finding:
    return Finding("not_checked", Severity.INFO, message)
