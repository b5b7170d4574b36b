"""What every finding tells its reader: whose value it is, whether it is new, and what to do about it. Pure."""

from collections.abc import Iterable

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.holds import KEEP_OR_UNDO
from idwarden.engine.inputs import HINTS, Inputs
from idwarden.model import Actor, Finding, Standing
from idwarden.model.actors import principal_of, shared_role_warning
from idwarden.model.values import EXISTS, MAIN_PART, field_of, member_atom
from idwarden.policy.resolution import Policy
from idwarden.primitives.frozen import replace
from idwarden.store.state import Entry


def with_notes(inputs: Inputs, assessment: Assessment) -> Assessment:
    if not (assessment.drift or assessment.waiting or assessment.others):
        return assessment
    authors = _Authors(inputs, assessment)

    def noted(findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(replace(each, actor=each.actor or authors.of(each)) for each in marked_new(inputs, findings))

    return replace(
        assessment,
        drift=noted(map(_with_way_back, assessment.drift)),
        waiting=tuple(replace(each, new=False) for each in noted(map(_with_way_back, assessment.waiting))),
        others=noted(assessment.others),
    )


def marked_new(inputs: Inputs, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    told = set(inputs.state.told.marks)
    return tuple(replace(each, new=each.matters and not told.issuperset(each.identity)) for each in findings)


def with_fix(finding: Finding, *, restored: bool = False) -> Finding:
    """For a finding whose kind has nothing more exact to say."""
    if finding.fix or not finding.matters:
        return finding
    if "rule" in finding.details:
        fix = f"Change the resource so that it keeps the rule {finding.details['rule']}, or apply a Waiver."
    elif "restoring" in finding.details:
        fix = "Wait for the alert that says how the restore ended."
    elif restored and finding.field:
        fix = "Nothing is left to undo. If it was meant, put it into the desired config first."
    elif "live_seconds" in finding.details:
        fix = "It is undone. Ask its author why, and check what was done while it was live."
    else:
        fix = "Check with its author that it was meant."
    return replace(finding, fix=fix)


def with_trust_advice(policy: Policy, actor: Actor | None, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """It goes with the finding that the alert leads with."""
    told = [each for each in findings if each.matters]
    if not (told and actor and policy.standing(actor) is Standing.OUTSIDER):
        return findings
    arn = actor.role or actor.arn
    if principal_of(arn) is None or ":federated-user/" in actor.arn or shared_role_warning(arn):
        advice = "Nobody is trusted yet. Name your pipelines' own roles in the trusted_deployers of a Defaults."
    else:
        advice = f"Nobody is trusted yet. If this is a pipeline, add {arn} to the trusted_deployers of a Defaults."
    first = min(told, key=lambda each: (not each.new, -each.severity.rank))
    advised = replace(first, fix="  ".join(filter(None, (first.fix, advice))))
    return tuple(advised if each is first else each for each in findings)


def _with_way_back(finding: Finding) -> Finding:
    if finding.fix or not finding.matters:
        return finding
    fix = "It waits for somebody to carry it out." if finding.routine else KEEP_OR_UNDO
    return replace(finding, fix=fix, fix_undoes=True)


class _Authors:
    def __init__(self, inputs: Inputs, assessment: Assessment) -> None:
        self._inputs = inputs
        self._assessment = assessment
        replaced, entries = assessment.authorship.replayed.replaced, assessment.authorship.entries
        self._setters: dict[str, Entry] = {
            atom: entry
            for entry in sorted(entries, key=lambda each: each.time)
            for atom in replaced.get(entry.id, ())
        }

    def of(self, finding: Finding) -> Actor | None:
        atoms = self._atoms_behind(finding)
        if origin := self._assessment.origin([replace(finding, atoms=atoms)]):
            return origin.actor
        if setters := [self._setters[atom] for atom in atoms if atom in self._setters]:
            return max(setters, key=lambda entry: entry.time).actor
        results = self._assessment.live.requests.results
        if failed := [end for end in results if end.failure and end.failure.identity == finding.identity]:
            return failed[-1].actor
        return self._earlier_author(finding) or (self._only_caller() if finding.new and not atoms else None)

    def _atoms_behind(self, finding: Finding) -> tuple[str, ...]:
        kind = self._inputs.kind
        if finding.atoms and field_of(finding.atoms[0]) in kind.derived:  # it follows from whatever was edited
            edited = (*self._assessment.authorship.replayed.origins, *self._setters)
            return tuple(atom for atom in edited if kind.part_of(atom) == MAIN_PART and atom != EXISTS)
        if finding.atoms or not finding.field:
            return finding.atoms
        members = finding.live if isinstance(finding.live, list) else [finding.live]
        return (finding.field, *(member_atom(finding.field, each) for each in members if isinstance(each, str)))

    def _earlier_author(self, finding: Finding) -> Actor | None:
        """The ledger forgets a deployer's call, and a rule that it broke stays broken."""
        status = self._inputs.state.shown.status
        same = (
            each.actor
            for each in (status.findings if status else ())
            if (each.code, each.field, each.live) == (finding.code, finding.field, finding.live)
            and (finding.field or each.message == finding.message or finding.atoms)
        )
        return next(same, None)

    def _only_caller(self) -> Actor | None:
        changes = [each for each in self._inputs.foreign if not each.refusal]
        alone = len(changes) == 1 and changes[0].trigger.type not in HINTS and not changes[0].rescan
        return changes[0].actor if alone and changes[0] in self._inputs.calls else None
