"""Compare: from what is desired and what is live to findings. Pure."""

from collections.abc import Iterable, Iterator

from idwarden.clock import iso
from idwarden.config.documents import BASELINE_SOURCE, Config
from idwarden.config.policy import Standing
from idwarden.engine import holds, outsiders, reversals
from idwarden.engine.attribute import Attribution, Verdict, attribute
from idwarden.engine.baseline import with_baseline
from idwarden.engine.case import Case
from idwarden.engine.deadlines import Clocks, Deadline
from idwarden.engine.origins import Terms
from idwarden.engine.state import Intent, Origin, change_id
from idwarden.frozen import frozen, replace
from idwarden.kinds.protocol import Author, Comparison, Effect, Live, Target
from idwarden.model import Cause, Finding, Severity
from idwarden.text import command
from idwarden.values import (
    EXISTS,
    Atoms,
    Difference,
    Values,
    digest,
    field_of,
    flatten,
    is_member,
    overlay,
    value_at,
)


@frozen
class Assessment:
    live: Live
    config: Config  # with a baseline or adoptions, if this look made any
    attribution: Attribution
    drift: tuple[Finding, ...]  # differences, whether or not they may be restored
    waiting: tuple[Finding, ...]  # differences that are not yet anyone's
    others: tuple[Finding, ...]
    outside: list[Difference]  # untrusted values that are no drift, and that only `accept` or their undoing ends
    deadlines: dict[str, Deadline]  # of each atom that `enforce` would restore, now or later
    ready: list[Difference]  # what it would restore now
    undone: Atoms  # the intent's atoms that need no further write
    next_grant_due: float | None

    @property
    def managed(self) -> bool:
        return bool(self.config.documents)

    @property
    def open(self) -> list[Difference]:
        """Every difference that an operator would be shown."""
        atoms = {atom for finding in (*self.drift, *self.waiting) for atom in finding.atoms}
        return [difference for difference, _ in self.attribution.verdicts if difference.atom in atoms]

    def comparison(self, found: list[Difference]) -> Comparison:
        return _comparison(self.config, self.live, self.attribution, found)

    def origin(self, findings: Iterable[Finding]) -> Origin | None:
        """The latest known author of what these findings describe."""
        origins = self.attribution.replayed.origins
        known = [origins[atom] for finding in findings for atom in finding.atoms if atom in origins]
        return max((origin for origin in known if origin.actor), key=lambda origin: origin.time, default=None)


def assess(case: Case, live: Live, now: float) -> Assessment:
    kind, policy, intent = case.kind, case.policy, case.state.intent
    undone = _undone(intent, case, live) if intent else {}
    written = {atom: value for atom, value in undone.items() if intent and atom not in intent.unwritten}

    def attribute_unmanaged() -> Attribution:
        return attribute(case, live, written, _terms(case, live, Target({}), {}), now)

    config = with_baseline(case, live, attribute_unmanaged, now)
    # A baseline is stored before anything is written by it.
    settled = config.documents == case.config.documents
    declared = kind.target(config.documents, live) if config.documents else Target({})
    case = replace(case, config=_without_stale_adoptions(config, declared, live))
    expected = config.main or (config.documents and (case.state.values or case.state.last_known))
    target = overlay(declared.values | ({EXISTS: True} if expected else {}), case.config.adopted)
    attribution = attribute(case, live, written, _terms(case, live, declared, target), now)
    config = _with_adoptions(case.config, declared, live, attribution)

    def described(found: list[Difference]) -> tuple[Finding, ...]:
        return policy.waive(_describe(case, config, live, attribution, found), now)

    restorable = [*attribution.of(Verdict.DRIFT), *attribution.of(Verdict.OWED)]
    broken = holds.rule_breakers(case, config, live, attribution, restorable, now)
    drift = described([each for each in attribution.of(Verdict.DRIFT) if each.atom not in broken])
    drift += policy.waive(reversals.findings(case, live, attribution, broken), now)
    held = [
        *(holds.held_for_its_author(each, case, attribution) for each in described(attribution.of(Verdict.HELD))),
        *(
            holds.held_for_a_rule(each, case, broken)
            for each in described([each for each in attribution.of(Verdict.DRIFT) if each.atom in broken])
        ),
    ]
    waiting = described(attribution.of(Verdict.WAITING))
    covered = {atom for each in (*drift, *held, *waiting, *live.findings) for atom in each.atoms}
    outside = outsiders.standing_changes(case, live, attribution, covered)
    grants = list(_grants(case, live, attribution))
    approved = (accepted := config.accepted.get(EXISTS)) and accepted.value
    others = [
        *(each for each in live.findings if not (approved and each.atoms == (EXISTS,))),
        *outsiders.standing_findings(case, live, attribution, outside),
        *(policy.violations(kind, live.values, live) if live.exists and not live.ephemeral else ()),
        *(_overdue(case, atom, origin, due) for atom, origin, due in grants if due <= now),
    ]
    others = [*policy.waive(others, now)]
    others += policy.waive(_missed_event(attribution, [*drift, *held, *others]), now)
    deadlines = _deadlines(case, live, attribution, restorable, drift)
    return Assessment(
        live=live,
        config=config,
        attribution=attribution,
        drift=(*drift, *held),
        waiting=waiting,
        others=tuple(others),
        outside=outside,
        deadlines=deadlines,
        ready=[
            each
            for each in restorable
            if settled
            and each.atom in deadlines
            and deadlines[each.atom].is_due(now)
            and each.atom not in live.requested
            # The rest of the journal may hold a trusted role's call.
            and not (case.more and attribution.terms.guarded(each.field))
        ],
        undone=undone,
        next_grant_due=min((due for _, _, due in grants if due > now), default=None),
    )


def _terms(case: Case, live: Live, declared: Target, target: Values) -> Terms:
    kind, config = case.kind, case.config
    values = overlay(live.values, live.requested)
    return Terms(
        policy=case.policy,
        target=target,
        live=flatten({name: value for name, value in values.items() if name not in kind.derived}),
        applied_at=config.applied_at,
        accepted=config.accepted,
        fixed=declared.fixed,
        grants=kind.partitioned,
        part_of=kind.part_of,
        is_grant=lambda difference: kind.effect(difference) is Effect.GRANT,
        settle=case.settings.timing.settle,
        watched=case.watched and not (live.ephemeral or live.expected),
        declared_at=max(config.applied_at.values(), default=0) if config.declared else 0,
        baselined_at=config.baselined_at if config.baseline else 0,
        trusting=case.searched is None or case.searched.whole,
    )


def _deadlines(
    case: Case, live: Live, attribution: Attribution, found: list[Difference], drift: tuple[Finding, ...]
) -> dict[str, Deadline]:
    severities = {atom: finding.severity for finding in drift if finding.restorable for atom in finding.atoms}
    if not severities:
        return {}
    clocks = Clocks(case, live, attribution)
    return {each.atom: clocks.deadline(each, severities[each.atom]) for each in found if each.atom in severities}


def _with_adoptions(config: Config, declared: Target, live: Live, attribution: Attribution) -> Config:
    if attribution.final:
        adopted = config.adopted | {atom: value for atom, (value, _) in attribution.final.items()}
        config = _without_stale_adoptions(replace(config, adopted=adopted), declared, live)
    ledger, wanted = attribution.ledger, flatten(attribution.target) if config.accepted else {}
    # An approval ends once its value has been replaced for good.
    accepted = {
        atom: each
        for atom, each in config.accepted.items()
        if each.time >= ledger.through
        or each.value == value_at(ledger.base, atom)
        or (field_of(atom) in attribution.target and each.value == value_at(wanted, atom))
    }
    return replace(config, accepted=accepted)


def _without_stale_adoptions(config: Config, declared: Target, live: Live) -> Config:
    """Drops what the documents have caught up with, and a retirement once the resource is back."""
    if not config.adopted:
        return config
    atoms = flatten(declared.values)
    if live.exists:
        adopted = {
            atom: value
            for atom, value in config.adopted.items()
            if field_of(atom) in declared.values and value != value_at(atoms, atom) and atom not in declared.renewed
        }
        return replace(config, adopted=adopted)
    if config.retired and all(document.source == BASELINE_SOURCE for document in config.documents):
        return replace(config, documents=(), adopted={}, accepted={})  # previews leave nothing behind
    return config


def _undone(intent: Intent, case: Case, live: Live) -> Atoms:
    """An atom is done if it is as wanted, or if AWS took the write and somebody has changed it again since."""
    atoms = flatten(live.values)
    since = [each for each in case.foreign if each.time >= int(intent.time) and change_id(each) not in intent.known]
    again = {atom for change in since for atom in flatten(change.values)}
    # If the worker died, the write may have been made. A call that names the value since then suggests so.
    reclaimed = {
        atom
        for change in since
        if not intent.rejected
        for atom, value in (change.values | change.perhaps).items()
        if is_member(atom) and value == intent.before.get(atom)
    }
    return {
        atom: wanted
        for atom, wanted in intent.wanted.items()
        if live.exists
        and (
            (now := value_at(atoms, atom)) == wanted
            or (intent.sent and atom not in intent.unwritten and (now != intent.before[atom] or atom in again))
            or (atom in reclaimed and atom not in intent.unwritten)
        )
    }


def _comparison(config: Config, live: Live, attribution: Attribution, found: list[Difference]) -> Comparison:
    origins, terms = attribution.replayed.origins, attribution.terms

    def author(atom: str) -> Author:
        if atom in config.accepted and config.accepted[atom].value == value_at(terms.live, atom):
            return Author.OPERATOR
        if not terms.watched:
            return Author.UNKNOWN
        return Author.OUTSIDER if atom in origins or EXISTS in origins else Author.DEPLOYER

    actors = {each.atom: origin.actor for each in found if (origin := origins.get(each.atom)) and origin.actor}
    return Comparison(config.resource, config.documents, attribution.target, live, found, actors, author)


def _describe(
    case: Case, config: Config, live: Live, attribution: Attribution, found: list[Difference]
) -> list[Finding]:
    if not found:
        return []
    if not live.exists:
        return [_absence(case)]
    comparison, values = _comparison(config, live, attribution, found), {each.atom: each.live for each in found}
    findings = []
    for finding in case.kind.compare(comparison):
        marks = finding.marks or tuple(digest([atom, values[atom]], 10) for atom in finding.atoms)
        authors = sorted({comparison.actors[atom].arn for atom in finding.atoms if atom in comparison.actors})
        findings.append(
            replace(finding, marks=marks, details=finding.details | ({"by": authors} if authors else {}))
        )
    return findings


def _absence(case: Case) -> Finding:
    noun, forget = case.kind.noun, command("idwarden", "forget", case.resource)
    if not (last := case.state.values or case.state.last_known):
        message = f"The desired config names a resource that does not exist: there is no such {noun}."
        return Finding("not_found", Severity.HIGH, message, fix=f"Check its ID, or run: {forget}", atoms=(EXISTS,))
    return Finding(
        "deleted",
        Severity.CRITICAL,
        f"The {noun} was deleted. Whatever signs in with it now fails. idwarden never recreates it.",
        desired={name: value for name, value in last.items() if name != EXISTS},
        fix=f"Recreate it from its last known config, shown here as desired. If it was meant, run: {forget}",
        atoms=(EXISTS,),
    )


def _missed_event(attribution: Attribution, findings: list[Finding]) -> Iterator[Finding]:
    origins = attribution.replayed.origins
    changed = (atom for each in findings if each.matters and each.code != "not_found" for atom in each.atoms)
    for origin in (origins[atom] for atom in changed if atom in origins):
        if origin.trigger.type is Cause.HISTORY if origin.trigger else origin.unexplained:
            message = "No event arrived for this change, so the account's events may not be reaching idwarden."
            yield Finding("missed_event", Severity.MEDIUM, message, fix="Run: idwarden doctor")
            return


def _grants(case: Case, live: Live, attribution: Attribution) -> Iterator[tuple[str, Origin, float]]:
    for atom, origin in attribution.replayed.origins.items():
        if origin.standing is Standing.GRANTOR and live.exists and attribution.terms.live.get(atom):
            yield atom, origin, origin.time + case.policy.longest_grant(origin.actor)


def _overdue(case: Case, atom: str, origin: Origin, due: float) -> Finding:
    name, _, member = atom.partition(":")
    return Finding(
        "grant_overdue",
        Severity.HIGH,
        f"Temporary access {member} was granted at {iso(origin.time)} and should have ended by {iso(due)}.",
        name,
        live=member,
        fix="Revoke it, and find out why the tool that granted it did not.",
        details={"by": [origin.actor.arn]} if origin.actor else {},
        marks=(f"overdue {atom}",),
        atoms=(atom,),
    )
