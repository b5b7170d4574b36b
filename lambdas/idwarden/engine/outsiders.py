"""Findings for untrusted changes that leave no drift: to unmanaged values, and to whole resources. Pure."""

from collections.abc import Collection, Iterable, Iterator

from idwarden.config.policy import Standing
from idwarden.engine.attribute import Attribution
from idwarden.engine.baseline import wants_baseline
from idwarden.engine.case import Case
from idwarden.engine.state import Origin
from idwarden.frozen import replace
from idwarden.kinds.protocol import Comparison, Live
from idwarden.model import Actor, Finding, Severity
from idwarden.text import command, series
from idwarden.values import EXISTS, MAIN_PART, Difference, field_of, overlay, value_at

CREATED, CHANGED, BREAK_GLASS = "outsider_created", "outsider_changed", "break_glass_changed"
CODES = (CREATED, CHANGED, BREAK_GLASS)


def standing_changes(
    case: Case, live: Live, attribution: Attribution, described: Collection[str]
) -> list[Difference]:
    """The untrusted values that are still live, apart from those that a more exact finding has `described`."""
    if not attribution.terms.watched:
        return []
    # A baseline also answers for the calls from before any deployer was trusted.
    baselining = wants_baseline(case) or bool(case.config.baseline and case.config.baselined_at)
    differing = {difference.atom for difference, _ in attribution.verdicts}
    found = []
    for atom, origin in sorted(attribution.replayed.origins.items()):
        value = value_at(attribution.terms.live, atom)
        as_desired = (
            field_of(atom) in attribution.target and atom not in differing and (atom, value) != (EXISTS, True)
        )
        if (
            atom not in described
            and (origin.watched or baselining)
            and (live.exists or atom == EXISTS)
            and value == value_at(attribution.replayed.atoms, atom)
            and not as_desired
            and _is_untrusted(case, origin, attribution.ledger.through)
        ):
            found.append(Difference(atom, origin.former[0].value, value))
    return found


def _is_untrusted(case: Case, origin: Origin, through: float) -> bool:
    if not origin.former or origin.owed_to or origin.standing in (Standing.GRANTOR, Standing.FOUND):
        return False
    if origin.actor is None:
        return origin.time < through  # CloudTrail's history has been searched, and names nobody
    return case.policy.standing(origin.actor) is not Standing.DEPLOYER


def standing_findings(
    case: Case, live: Live, attribution: Attribution, found: list[Difference]
) -> Iterator[Finding]:
    origins, accept = attribution.replayed.origins, command("idwarden", "accept", case.resource)
    by_author: dict[str, list[Difference]] = {}
    for difference in found:
        actor = origins[difference.atom].actor
        by_author.setdefault(actor.identity if actor else "", []).append(difference)
    for author, differences in by_author.items():
        actor = max((origins[each.atom] for each in differences), key=lambda origin: origin.time).actor
        unknown = {each.atom for each in differences if not origins[each.atom].former[0].known}
        for finding in describe(case, live, differences, actor, unknown):
            undo = finding.fix or "Otherwise undo it with the tool that manages it."
            yield replace(
                finding,
                fix=f"To keep it, run: {accept}  {undo}",
                marks=(f"{finding.code} {finding.field} {author}",),
            )


def describe(
    case: Case, live: Live, differences: list[Difference], actor: Actor | None, unknown: Collection[str] = ()
) -> Iterator[Finding]:
    """What one author's changes mean. For the `unknown` atoms, nothing is known of the earlier value."""
    known = [each for each in differences if each.atom not in unknown and each.atom != EXISTS]
    findings = [
        *(_existence(case, live, each) for each in differences if each.atom == EXISTS),
        *(meanings(case, live, known) if known else ()),
        *([_unread(case, sorted(unknown))] if unknown else ()),
    ]
    return (attributed(case, finding, actor) for finding in findings)


def meanings(case: Case, live: Live, differences: list[Difference]) -> list[Finding]:
    """The kind's own words for these changes, whether or not they are still live."""
    values = live.values if live.exists else case.state.values or case.state.last_known
    main = [each for each in differences if case.kind.part_of(each.atom) == MAIN_PART]
    before = overlay(values, {each.atom: each.desired for each in main})
    after = replace(live, values=overlay(values, {each.atom: each.live for each in main}))
    return case.kind.describe(Comparison(case.resource, case.config.documents, before, after, differences))


def attributed(case: Case, finding: Finding, actor: Actor | None) -> Finding:
    code = CREATED if finding.code == CREATED else CHANGED
    if actor is None:
        author = "No event says who did this."
    elif case.policy.standing(actor) is Standing.BREAK_GLASS:
        code, author = BREAK_GLASS, f"The break-glass role {actor.arn} did this."
    else:
        author = f"{actor.arn} did this{', and is not a trusted deployer' * bool(case.policy.trusted_deployers)}."
    return replace(
        finding,
        code=code,
        severity=Severity.INFO if case.policy.outsider_changes == "record" else finding.severity,
        message=f"{finding.message} {author}",
        details=finding.details | ({"by": [actor.arn]} if actor else {}),
        restorable=False,
    )


def _existence(case: Case, live: Live, difference: Difference) -> Finding:
    noun, name = case.kind.noun, live.name or case.state.name
    subject = f"The {noun} {name}" if name else f"The {noun}"
    if difference.live:
        return Finding(
            CREATED, Severity.HIGH, f"{subject} was created.", fix="Otherwise delete it.", atoms=(EXISTS,)
        )
    last = case.state.values or case.state.last_known
    return Finding(
        CHANGED,
        Severity.HIGH,
        f"{subject} was deleted. Whatever signs in with it now fails.",
        desired={field: value for field, value in last.items() if field != EXISTS} or None,
        fix="Otherwise recreate it from its last known config, shown here as desired." if last else None,
        atoms=(EXISTS,),
    )


def _unread(case: Case, atoms: Iterable[str]) -> Finding:
    atoms = tuple(atoms)
    fields = list(dict.fromkeys(map(field_of, atoms)))
    message = (
        f"A call set {series(fields)} before idwarden first read this {case.kind.noun}, so the earlier values "
        "are not known."
    )
    return Finding(CHANGED, Severity.HIGH, message, atoms=atoms)
