"""Findings for untrusted changes that leave no drift: to unmanaged values, and to whole resources. Pure."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from idwarden.engine.authorship.origins import EndedValue
from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.compare.baseline import wants_baseline
from idwarden.engine.compare.holds import KEEP_OR_UNDO, patch_advice
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Comparison, Live
from idwarden.model import Actor, Finding, Severity, Standing
from idwarden.model.values import EXISTS, MAIN_PART, UNLISTED, Difference, field_of, is_unlisted, overlay, value_at
from idwarden.primitives.durations import spell_duration
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series
from idwarden.store.state import Origin

CREATED, CHANGED, BREAK_GLASS = "outsider_created", "outsider_changed", "break_glass_changed"
CODES = (CREATED, CHANGED, BREAK_GLASS)


def lasting_changes(
    inputs: Inputs, live: Live, authorship: Authorship, described: Collection[str]
) -> list[Difference]:
    """The untrusted values that are still live, apart from those that a more exact finding has `described`."""
    if not authorship.context.watched:
        return []
    # A baseline also answers for the calls from when the resource was not watched.
    baselining = wants_baseline(inputs) or bool(inputs.config.baseline and inputs.config.baselined_at)
    differing = {difference.atom for difference, _ in authorship.verdicts}
    found = []
    for atom, origin in sorted(authorship.replayed.origins.items()):
        value = value_at(authorship.context.live, atom)
        if atom in described or value != value_at(authorship.replayed.atoms, atom):
            continue
        is_managed = field_of(atom) in authorship.target and (atom, value) != (EXISTS, True)
        if (is_managed and atom not in differing) or not (live.exists or _is_untrusted_deletion(atom, origin)):
            continue
        if (origin.watched or baselining) and _is_untrusted(inputs, origin, authorship.ledger.through):
            found.append(Difference(atom, origin.former[0].value, value))
    return found


def _is_untrusted_deletion(atom: str, origin: Origin) -> bool:
    """A deployer's deletion stays one when the document that trusted it is forgotten."""
    return atom == EXISTS and not (origin.actor and origin.actor.standing == Standing.DEPLOYER)


def _is_untrusted(inputs: Inputs, origin: Origin, through: float) -> bool:
    if not origin.former or origin.owed_to or origin.standing in (Standing.GRANTOR, Standing.FOUND):
        return False
    if origin.actor is None:
        return origin.time < through  # CloudTrail's history has been searched, and names nobody
    return inputs.policy.standing(origin.actor) is not Standing.DEPLOYER


def lasting_findings(
    inputs: Inputs, live: Live, authorship: Authorship, found: list[Difference]
) -> Iterator[Finding]:
    origins = authorship.replayed.origins
    by_author: dict[str, list[Difference]] = {}
    for difference in found:
        actor = origins[difference.atom].actor
        by_author.setdefault(actor.identity if actor else "", []).append(difference)
    for author, differences in by_author.items():
        actor = max((origins[each.atom] for each in differences), key=lambda origin: origin.time).actor
        unknown = {each.atom for each in differences if not origins[each.atom].former[0].known}
        repeats: Counter[str] = Counter()  # a set may have one finding for what was added, and one for the rest
        for finding in describe(inputs, live, differences, actor, unknown):
            mark = f"{finding.code} {finding.field} {author}"
            repeats[mark] += 1
            patch = f" {patch_advice(inputs)}" * (finding.code == BREAK_GLASS and finding.atoms != (EXISTS,))
            yield replace(
                finding,
                fix=f"{finding.fix or KEEP_OR_UNDO}{patch}",
                marks=(f"{mark} {repeats[mark]}" if repeats[mark] > 1 else mark,),
            )


def describe(
    inputs: Inputs, live: Live, differences: list[Difference], actor: Actor | None, unknown: Collection[str] = ()
) -> Iterator[Finding]:
    """What one author's changes mean. For the `unknown` atoms, nothing is known of the earlier value."""
    known = [each for each in differences if each.atom not in unknown and each.atom != EXISTS]
    findings = [
        *(_existence(inputs, live, each) for each in differences if each.atom == EXISTS),
        *(meanings(inputs, live, known) if known else ()),
        *([_unread(inputs, live, sorted(unknown))] if unknown else ()),
    ]
    return (attributed(inputs, finding, actor) for finding in findings)


def meanings(inputs: Inputs, live: Live, differences: list[Difference]) -> list[Finding]:
    """The kind's own words for these changes, whether or not they are still live."""
    listed = [each for each in differences if not is_unlisted(each.atom)]
    unlisted = [each.atom for each in differences if is_unlisted(each.atom)]
    return [*(_listed_meanings(inputs, live, listed) if listed else ()), *_unlisted_meanings(unlisted)]


def _unlisted_meanings(atoms: list[str]) -> Iterator[Finding]:
    by_field: dict[str, list[str]] = {}
    for atom in atoms:
        by_field.setdefault(atom.split(".")[1], []).append(atom)
    for field, group in by_field.items():
        paths = series([atom.removeprefix(UNLISTED) for atom in group])
        message = f"Changed {paths}. idwarden keeps only a digest of that, and CloudTrail has what the call sent."
        yield Finding(CHANGED, Severity.HIGH, message, field, atoms=tuple(group))


def _listed_meanings(inputs: Inputs, live: Live, differences: list[Difference]) -> list[Finding]:
    values = live.values if live.exists else inputs.state.read.latest
    main = [each for each in differences if inputs.kind.part_of(each.atom) == MAIN_PART]
    before = overlay(values, {each.atom: each.desired for each in main})
    after = replace(live, values=overlay(values, {each.atom: each.live for each in main}))
    return (inputs.kind.describe or inputs.kind.compare)(
        Comparison(inputs.resource, inputs.config.documents, before, after, differences)
    )


def attributed(inputs: Inputs, finding: Finding, actor: Actor | None) -> Finding:
    code = CREATED if finding.code == CREATED else CHANGED
    if actor is None:
        author = "No event says who did this."
    elif inputs.policy.standing(actor) is Standing.BREAK_GLASS:
        code, author = BREAK_GLASS, f"The break-glass role {actor.arn} did this."
    elif inputs.policy.standing(actor) is Standing.SUSPECT:
        author = f"{actor.arn} did this. Its name is trusted, but the role was suspect at the time."
    else:
        author = f"{actor.arn} did this, and is not a trusted deployer."
    return replace(
        finding,
        code=code,
        severity=Severity.INFO if inputs.policy.outsider_changes == "record" else finding.severity,
        message=f"{finding.message} {author}",
        details=finding.details | ({"by": [actor.arn]} if actor else {}),
        actor=actor,
        restorable=False,
    )


def with_lifetime(finding: Finding, ended: EndedValue) -> Finding:
    seconds = round(ended.entry.time - ended.origin.time)
    ender = f", until {ended.entry.actor.arn} changed it" if ended.entry.actor else ""
    return replace(
        finding,
        message=f"{finding.message} It is no longer so: it was live for {spell_duration(seconds)}{ender}.",
        details=finding.details | {"live_seconds": seconds},
    )


def _existence(inputs: Inputs, live: Live, difference: Difference) -> Finding:
    noun, name = inputs.kind.noun, live.name or inputs.state.read.name
    subject = f"The {noun} {name}" if name else f"The {noun}"
    if difference.live:
        return Finding(
            CREATED,
            Severity.HIGH,
            f"{subject} was created. {live.meaning}".strip(),
            atoms=(EXISTS,),
        )
    last = inputs.state.read.latest
    return Finding(
        CHANGED,
        Severity.HIGH,
        f"{subject} was deleted. Whatever signs in with it now fails.",
        desired={field: value for field, value in last.items() if field != EXISTS} or None,
        fix="Unless that was meant, recreate it from its last known config, shown here as desired."
        if last
        else None,
        atoms=(EXISTS,),
    )


def _unread(inputs: Inputs, live: Live, atoms: Iterable[str]) -> Finding:
    atoms = tuple(atoms)
    fields = list(dict.fromkeys(map(field_of, atoms)))
    message = (
        f"A call set {series(fields)} before idwarden first read this {inputs.kind.noun}, so the earlier values "
        "are not known."
    )
    return Finding(CHANGED, Severity.HIGH, f"{message} {live.meaning}".strip(), atoms=atoms)
