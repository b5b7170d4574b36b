"""Compare: from what is desired and what is live to findings. Pure."""

from collections.abc import Iterable, Iterator
from functools import partial

from idwarden.config.documents import BASELINE_SOURCE, Config
from idwarden.engine.authorship.origins import ReplayContext
from idwarden.engine.authorship.verdicts import Authorship, Hold, Verdict, judge_authorship
from idwarden.engine.compare import holds, outsiders, reversals, suspect_periods
from idwarden.engine.compare.baseline import with_baseline
from idwarden.engine.compare.deadlines import Deadline, Deadlines
from idwarden.engine.compare.grants import next_grant_due, overdue_grants
from idwarden.engine.inputs import Inputs
from idwarden.engine.restore_progress import Restore, restore_of
from idwarden.kinds.exchange import Author, Comparison, Effect, Live, Target
from idwarden.model import Cause, Finding, Severity, worst
from idwarden.model.values import EXISTS, Atoms, Difference, Values, digest, field_of, flatten, overlay, value_at
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import command
from idwarden.store.state import Origin

MISSED_EVENT = "missed_event"


@frozen
class Assessment:
    live: Live
    config: Config  # with a baseline or adoptions, if this look made any
    authorship: Authorship
    drift: tuple[Finding, ...]  # differences, whether or not they may be restored
    waiting: tuple[Finding, ...]  # differences whose author is not known yet
    others: tuple[Finding, ...]
    outside: list[Difference]  # untrusted values that are no drift, and that only `accept` or their undoing ends
    deadlines: dict[str, Deadline]  # of each atom that `enforce` would restore, now or later
    ready: list[Difference]  # what it would restore now
    restore: Restore | None  # that has begun
    next_grant_due: float | None

    @property
    def managed(self) -> bool:
        return bool(self.config.documents)

    @property
    def open(self) -> list[Difference]:
        """Every difference that an operator would be shown."""
        atoms = _atoms((*self.drift, *self.waiting))
        return [difference for difference, _ in self.authorship.verdicts if difference.atom in atoms]

    def comparison(self, found: list[Difference]) -> Comparison:
        return _comparison(self.config, self.live, self.authorship, found)

    def origin(self, findings: Iterable[Finding]) -> Origin | None:
        """The latest known author of what these findings describe."""
        origins = self.authorship.replayed.origins
        known = [origins[atom] for finding in findings for atom in finding.atoms if atom in origins]
        return max((origin for origin in known if origin.actor), key=lambda origin: origin.time, default=None)


def compare(inputs: Inputs, live: Live, now: float) -> Assessment:
    policy, restore = inputs.policy, restore_of(inputs, live)
    config, authorship, settled = _desired_and_authors(inputs, live, restore.written if restore else {}, now)
    config = replace(config, suspect=suspect_periods.periods_after(inputs, authorship, now))
    inputs = replace(inputs, config=config)

    def described(found: Iterable[Difference]) -> tuple[Finding, ...]:
        return policy.waive(_describe(inputs, config, live, authorship, [*found]), now)

    # A broken rule is the stronger reason for a hold, because it binds an operator too.
    forbidden = holds.rule_breakers(inputs, live, authorship.of(Hold.ADMINISTRATOR), now)
    verdicts = [(each, Verdict.DRIFT if each.atom in forbidden else given) for each, given in authorship.verdicts]
    authorship = replace(authorship, verdicts=verdicts)
    drifted, on_hold = authorship.of(Verdict.DRIFT), authorship.holds
    restorable = [*drifted, *authorship.of(Verdict.OWED)]
    broken = holds.rule_breakers(inputs, live, restorable, now) | holds.team_breakers(
        inputs, authorship, restorable
    )
    drift = described(each for each in drifted if each.atom not in broken)
    drift += policy.waive(reversals.findings(inputs, live, authorship, broken), now)
    for_author = described(each for each, _ in authorship.verdicts if each.atom in on_hold)
    for_rule = described(each for each in drifted if each.atom in broken)
    held = [holds.held_for_its_author(each, inputs, on_hold) for each in for_author]
    held += [holds.held_for_a_rule(each, inputs, broken) for each in for_rule]
    waiting = described(authorship.of(Verdict.WAITING))

    outside = outsiders.lasting_changes(inputs, live, authorship, _atoms((*drift, *held, *waiting, *live.findings)))
    others = [*policy.waive(_other_findings(inputs, live, authorship, outside, now), now)]
    others += policy.waive(_missed_event(authorship, [*drift, *held, *others]), now)
    deadlines = _deadlines(inputs, live, authorship, restorable, drift)
    return Assessment(
        live=live,
        config=config,
        authorship=authorship,
        drift=(*drift, *held),
        waiting=waiting,
        others=tuple(others),
        outside=outside,
        deadlines=deadlines,
        ready=_ready(inputs, live, authorship, restorable, deadlines, now) if settled else [],
        restore=restore,
        next_grant_due=next_grant_due(inputs, live, authorship, now),
    )


def _desired_and_authors(inputs: Inputs, live: Live, written: Atoms, now: float) -> tuple[Config, Authorship, bool]:
    """Also says whether the documents are the stored ones: no restore may rely on a baseline that is not."""

    def authorship_if_unmanaged() -> Authorship:
        return judge_authorship(inputs, live, written, _replay_context(inputs, live, Target({}), {}), now)

    config = with_baseline(inputs, live, authorship_if_unmanaged, now)
    settled = config.documents == inputs.config.documents
    declared = inputs.kind.documents.target(config.documents, live) if config.documents else Target({})
    inputs = replace(inputs, config=_without_stale_adoptions(config, declared, live))
    expected = config.main or (config.documents and inputs.state.read.latest)
    target = overlay(declared.values | ({EXISTS: True} if expected else {}), inputs.config.adopted)
    authorship = judge_authorship(inputs, live, written, _replay_context(inputs, live, declared, target), now)
    return _with_adoptions(inputs.config, declared, live, authorship), authorship, settled


def _other_findings(
    inputs: Inputs, live: Live, authorship: Authorship, outside: list[Difference], now: float
) -> Iterator[Finding]:
    kind, policy, accepted = inputs.kind, inputs.policy, inputs.config.accepted.get(EXISTS)
    violations = policy.violations(kind, live.values, live, now) if live.exists and not live.ephemeral else []
    # A deployer's new resource is routine only where a rule says which ones are allowed.
    is_allowed = policy.has_rule_for(kind) and worst(policy.waive(violations, now)) is Severity.INFO
    yield from suspect_periods.findings(inputs, inputs.config.suspect)
    for finding in live.findings:
        if accepted and accepted.value and finding.atoms == (EXISTS,):
            continue
        in_order = finding.routine and is_allowed and EXISTS not in authorship.replayed.origins
        yield replace(finding, severity=Severity.INFO, fix=None) if in_order else finding
    yield from outsiders.lasting_findings(inputs, live, authorship, outside)
    yield from violations
    yield from overdue_grants(inputs, live, authorship, now)


def _ready(
    inputs: Inputs,
    live: Live,
    authorship: Authorship,
    found: list[Difference],
    deadlines: dict[str, Deadline],
    now: float,
) -> list[Difference]:
    due = {atom for atom, deadline in deadlines.items() if deadline.is_due(now)}.difference(live.requests.will_set)
    # The rest of the journal may hold a trusted role's call.
    return [
        each for each in found if each.atom in due and not (inputs.more and authorship.context.guarded(each.field))
    ]


def _atoms(findings: Iterable[Finding]) -> set[str]:
    return {atom for finding in findings for atom in finding.atoms}


def _replay_context(inputs: Inputs, live: Live, declared: Target, target: Values) -> ReplayContext:
    kind, config = inputs.kind, inputs.config
    values = overlay(live.values, live.requests.will_set)
    return ReplayContext(
        policy=inputs.policy,
        target=target,
        live=flatten({name: value for name, value in values.items() if name not in kind.derived}) | live.digests,
        applied_at=config.applied_at,
        accepted=config.accepted,
        fixed=declared.fixed,
        field_in_parts=kind.field_in_parts,
        temporary_grants=kind.temporary_grants,
        part_of=kind.part_of,
        is_grant=lambda difference: kind.effect(difference) is Effect.GRANT,
        shuts=partial(_shuts, inputs),
        undos=inputs.undos,
        is_shut=any(each.values.get(EXISTS) for each in inputs.undos) and kind.writes.is_shut(live.values),
        ownership=kind.ownership,
        settle=inputs.settings.timing.settle,
        watched=inputs.watched and not live.ephemeral,
        declared_at=max(config.applied_at.values(), default=0) if config.declared else 0,
        baselined_at=config.baselined_at if config.baseline else 0,
        watch_only=kind.restores is None,
        trusting=inputs.searched is None or inputs.searched.whole,
    )


def _shuts(inputs: Inputs, moved: Difference) -> bool:
    shut, name = inputs.kind.writes.shut, moved.field
    if shut is None or moved.atom == EXISTS:
        return False
    closed = shut(overlay({}, {moved.atom: moved.desired}))
    return name in closed and moved.live == value_at(flatten(closed), moved.atom)


def _deadlines(
    inputs: Inputs, live: Live, authorship: Authorship, found: list[Difference], drift: tuple[Finding, ...]
) -> dict[str, Deadline]:
    severities = {atom: finding.severity for finding in drift if finding.restorable for atom in finding.atoms}
    if not severities:
        return {}
    clocks = Deadlines(inputs, live, authorship)
    return {each.atom: clocks.deadline(each, severities[each.atom]) for each in found if each.atom in severities}


def _with_adoptions(config: Config, declared: Target, live: Live, authorship: Authorship) -> Config:
    if authorship.final:
        adopted = config.adopted | {atom: value for atom, (value, _) in authorship.final.items()}
        config = _without_stale_adoptions(replace(config, adopted=adopted), declared, live)
    ledger, wanted = authorship.ledger, flatten(authorship.target) if config.accepted else {}
    # An approval ends once its value has been replaced for good.
    accepted = {
        atom: each
        for atom, each in config.accepted.items()
        if each.time >= ledger.through
        or each.value == value_at(ledger.base, atom)
        or (field_of(atom) in authorship.target and each.value == value_at(wanted, atom))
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
        return replace(config, documents=(), adopted={}, accepted={})  # so short-lived ones do not pile up
    return config


def _comparison(config: Config, live: Live, authorship: Authorship, found: list[Difference]) -> Comparison:
    origins, context = authorship.replayed.origins, authorship.context

    def author(atom: str) -> Author:
        if atom in config.accepted and config.accepted[atom].value == value_at(context.live, atom):
            return Author.OPERATOR
        if not context.policy.trusted_deployers:
            return Author.UNKNOWN
        return Author.OUTSIDER if atom in origins or EXISTS in origins else Author.DEPLOYER

    actors = {each.atom: origin.actor for each in found if (origin := origins.get(each.atom)) and origin.actor}
    return Comparison(config.resource, config.documents, authorship.target, live, found, actors, author)


def _describe(
    inputs: Inputs, config: Config, live: Live, authorship: Authorship, found: list[Difference]
) -> list[Finding]:
    if not found:
        return []
    if not live.exists:
        return [_absence(inputs)]
    comparison, values = _comparison(config, live, authorship, found), {each.atom: each.live for each in found}
    findings = []
    for finding in inputs.kind.compare(comparison):
        marks = finding.marks or tuple(digest([atom, values[atom]], 10) for atom in finding.atoms)
        authors = sorted({comparison.actors[atom].arn for atom in finding.atoms if atom in comparison.actors})
        findings.append(
            replace(finding, marks=marks, details=finding.details | ({"by": authors} if authors else {}))
        )
    return findings


def _absence(inputs: Inputs) -> Finding:
    noun, forget = inputs.kind.noun, command("idwarden", "forget", inputs.resource)
    if not (last := inputs.state.read.latest):
        message = f"The desired config names a resource that does not exist: there is no such {noun}."
        return Finding("not_found", Severity.HIGH, message, fix=f"Check its ID, or run: {forget}", atoms=(EXISTS,))
    named = f"{noun} {inputs.state.read.name}" if inputs.state.read.name else noun
    return Finding(
        "deleted",
        Severity.CRITICAL,
        f"The {named} was deleted. Whatever signs in with it now fails. idwarden never recreates it.",
        desired={name: value for name, value in last.items() if name != EXISTS},
        fix=f"Recreate it from its last known config, shown here as desired. If it was meant, run: {forget}",
        atoms=(EXISTS,),
    )


def _missed_event(authorship: Authorship, findings: list[Finding]) -> Iterator[Finding]:
    origins = authorship.replayed.origins
    changed = (atom for each in findings if each.matters and each.code != "not_found" for atom in each.atoms)
    for origin in (origins[atom] for atom in changed if atom in origins):
        if origin.trigger.type is Cause.HISTORY if origin.trigger else origin.unexplained:
            message = "No event arrived for this change, so the account's events may not be reaching idwarden."
            yield Finding(MISSED_EVENT, Severity.MEDIUM, message, fix="Run: idwarden doctor")
            return
