"""From what each check found to what is reported: open choices, waivers and sensitive values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from idwarden.model import Finding
from idwarden.primitives.frozen import replace
from idwarden_cli.gate.checks import Checked
from idwarden_cli.gate.findings import GateFinding, not_known
from idwarden_cli.gate.plan import Plan


def reported(plan: Plan, checked: Sequence[Checked], now: float) -> Iterator[GateFinding]:
    sharing: dict[str, list[Checked]] = defaultdict(list)
    for one in checked:
        for address in plan.foreseen.certain.keys() & {each.address for each in one.planned.resources}:
            sharing[address].append(one)
    codes = {id(one): {each.code for each in (*one.findings, *one.possible) if each.matters} for one in checked}
    # By the address of a resource that may belong to several: the codes that each of those would have.
    whichever = {
        address: set.intersection(*(codes[id(one)] for one in each))
        for address, each in sharing.items()
        if each[1:]
    }
    for one in checked:
        addresses = {each.address for each in one.planned.resources}
        certain = set[str]().union(*(whichever.get(each, ()) for each in addresses))
        found = [*one.findings, *(_possible(each, is_certain=each.code in certain) for each in one.possible)]
        resource = one.resource if one.forecast.known else None
        for finding in one.policy.waive(found, now):
            yield printable(
                GateFinding(one.forecast.address, resource, finding), hide=bool(addresses & plan.sensitive)
            )


def _possible(finding: Finding, *, is_certain: bool) -> Finding:
    if is_certain:
        doubt = "The plan does not say which instance gets that value, and it breaks the rule in any of them."
        return replace(finding, message=f"{finding.message} {doubt}")
    name = finding.rule or finding.code
    message = f"The plan does not say enough, such as its account, to tell if this breaks {name}. At worst: "
    return not_known(message + finding.message, name, finding.field)


def printable(found: GateFinding, *, hide: bool) -> GateFinding:
    """Any part of a finding may quote a value, so only its code, its rule and its field are kept."""
    if not hide:
        return found
    finding = found.finding
    about = " ".join(
        filter(None, (finding.rule and f"the rule {finding.rule}", finding.field and f"in {finding.field}"))
    )
    message = (
        f"The gate finds {finding.code}{f' ({about})' * bool(about)}. It has sensitive values, so no more is said."
    )
    fix = (
        "To see more, gate a plan that does not mark them, where its output is private."
        if finding.matters
        else None
    )
    return GateFinding(
        found.address, None, Finding(finding.code, finding.severity, message, finding.field, fix=fix)
    )
