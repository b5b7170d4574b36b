"""What a change to a permission set means for the people who use it."""

from collections.abc import Iterator
from typing import Any

from idwarden.aws.administration import allows_administration, what_it_allows
from idwarden.kinds.exchange import Comparison
from idwarden.kinds.permission_set.assignments import by_principal
from idwarden.kinds.permission_set.changes import (
    assignment_changes,
    names_of,
    where,
    who,
)
from idwarden.kinds.permission_set.fields import (
    ASSIGNMENTS,
    BOUNDARY,
    CUSTOMER,
    FIELDS,
    INLINE,
    MANAGED,
    STALE,
    Facts,
)
from idwarden.kinds.permission_set.publishing import unwanted_edits
from idwarden.kinds.permission_set.rules import gives_administrator
from idwarden.kinds.table.meanings import finding_for
from idwarden.model import Finding, Severity
from idwarden.model.values import Difference, by_field, member_atom, missing_and_extra
from idwarden.primitives.durations import compare_lengths, parse_duration
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import count, series

_MOST_PRINCIPALS = 20


def compare(comparison: Comparison[Facts]) -> list[Finding]:
    findings: list[Finding] = []
    for name, found in by_field(comparison.differences).items():
        if name == ASSIGNMENTS:
            findings += _assignments(comparison, found)
        elif name == STALE:
            findings += _stale(comparison, found)
        else:
            findings.append(_edit(comparison, name, found))
    return findings


def describe(comparison: Comparison[Facts]) -> list[Finding]:
    findings: list[Finding] = []
    for name, found in by_field(comparison.differences).items():
        if name == ASSIGNMENTS:
            findings += assignment_changes(comparison, found)
        else:
            findings.append(_edit(comparison, name, found))
    return findings


def _edit(comparison: Comparison[Facts], name: str, found: list[Difference]) -> Finding:
    desired, live = comparison.target[name], comparison.live.values[name]
    severity, message = _meaning(comparison, name, found)
    clearable = name != "description" or desired is not None  # AWS has no way to clear a description
    atoms = tuple(each.atom for each in found)
    return Finding("value_changed", severity, message, name, desired, live, atoms=atoms, restorable=clearable)


def not_provisioned(accounts: list[str]) -> Finding:
    return Finding(
        "not_provisioned",
        Severity.MEDIUM,
        f"The latest version is not provisioned in {count(len(accounts), 'account')}: {series(accounts)}. "
        "People there still have the permissions of an earlier one.",
        fix="Provision the set to all of its accounts.",
        details={"accounts": accounts},
    )


def _meaning(comparison: Comparison[Facts], name: str, found: list[Difference]) -> tuple[Severity, str]:
    desired, live, facts = found[0].desired, found[0].live, comparison.live.facts
    if name in (MANAGED, CUSTOMER):
        return _policies(name, found, facts)
    if name == INLINE:
        return _inline_policy(desired, live)
    if name == "session_duration":
        lengths = compare_lengths(parse_duration(desired or "1h"), parse_duration(live))
        return FIELDS[name].severity, f"Sessions now last {lengths}: {live}, not {desired}."
    if name == BOUNDARY and live is None:
        message = "The permissions boundary was removed, so nothing caps the set's policies."
        if gives_administrator(comparison.live.values, facts.administrative):
            return Severity.CRITICAL, f"{message} Everyone with this set becomes an administrator."
        return Severity.HIGH, message
    return FIELDS[name].severity, finding_for(FIELDS[name], found, desired, live).message


def _inline_policy(desired: Any, live: Any) -> tuple[Severity, str]:
    before, after = ((policy or {}).get("Statement", []) for policy in (desired, live))
    added = [each for each in after if each not in before]
    removed = [each for each in before if each not in after]
    summary = f"The inline policy differs: {count(len(added), 'statement')} added, {len(removed)} removed."
    if allows_administration({"Statement": added}):
        return Severity.CRITICAL, f"{summary} It now allows {what_it_allows({'Statement': added})}."
    return Severity.HIGH, summary


def _policies(name: str, found: list[Difference], facts: Facts) -> tuple[Severity, str]:
    missing, extra = missing_and_extra(found)
    noun = FIELDS[name].noun
    sentences = [
        f"{verb} {count(len(policies), f'{noun} policy', f'{noun} policies')}: {series(policies)}."
        for verb, policies in (("Attached", extra), ("Detached", missing))
        if policies
    ]
    if gives_administrator({name: extra}, facts.administrative):
        return Severity.CRITICAL, " ".join([*sentences, "Everyone with this set becomes an administrator."])
    return Severity.HIGH, " ".join(sentences)


def _assignments(comparison: Comparison[Facts], found: list[Difference]) -> Iterator[Finding]:
    spec, facts = comparison.documents[0].spec, comparison.live.facts
    in_scope = [
        each
        for each in found
        if each.member[:12] not in facts.inactive
        and (spec.get("assignment_scope") != "groups" or "/GROUP/" in each.member)
    ]
    missing, extra = missing_and_extra(in_scope)
    for members, adding in ((missing, True), (extra, False)):
        findings = [
            _assignment(comparison, principal, accounts, adding=adding, in_words=index < _MOST_PRINCIPALS)
            for index, (principal, accounts) in enumerate(by_principal(members).items())
        ]
        yield from findings[:_MOST_PRINCIPALS]
        for restorable in (True, False):
            if rest := [each for each in findings[_MOST_PRINCIPALS:] if each.restorable is restorable]:
                yield _as_one(rest, adding=adding)


def _assignment(
    comparison: Comparison[Facts], principal: str, accounts: list[str], *, adding: bool, in_words: bool
) -> Finding:
    facts = comparison.live.facts
    (code, remedy) = ("assignment_missing", "add") if adding else ("assignment_added", "remove")
    opted_in = remedy in comparison.documents[0].spec.get("restore_assignments", ())
    hopeless = adding and (
        facts.names.get(principal, "") is None or set(accounts) <= facts.explained | facts.obstructed
    )
    administrator = not adding and gives_administrator(comparison.live.values, facts.administrative, accounts)
    members = [f"{account}/{principal}" for account in accounts]
    assignment = {"principal": principal, "accounts": accounts}
    message = ""
    if in_words:
        message = (
            f"{who(principal, facts)} {'lacks' if adding else 'has'} this permission set in "
            f"{where(accounts, facts)}, against the desired config."
        ) + " That is administrator access." * administrator
    return Finding(
        code,
        Severity.CRITICAL if administrator else Severity.HIGH,
        message,
        ASSIGNMENTS,
        assignment if adding else None,
        None if adding else assignment,
        None if opted_in else f"idwarden corrects this by itself only with restore_assignments: [{remedy}].",
        details=assignment,
        marks=(f"{code} {principal}",),  # more accounts are not a new finding
        atoms=tuple(member_atom(ASSIGNMENTS, member) for member in members),
        restorable=opted_in and not hopeless,
        subjects=(names_of(principal, facts),),
    )


def _as_one(findings: list[Finding], *, adding: bool) -> Finding:
    """A finding for each of thousands of people would help nobody, and fit in no record."""
    accounts = sorted({account for each in findings for account in each.details["accounts"]})
    more = count(len(findings), "more user or group", "more users and groups")
    return replace(
        findings[0],
        message=f"The same holds for {more}, who {'lack' if adding else 'have'} it in {series(accounts)}.",
        desired=None,
        live=None,
        details={"accounts": accounts, "principals": len(findings)},
        marks=tuple(mark for each in findings for mark in each.marks),
        atoms=tuple(atom for each in findings for atom in each.atoms),
        subjects=tuple(names for each in findings for names in each.subjects),
    )


def _stale(comparison: Comparison[Facts], found: list[Difference]) -> Iterator[Finding]:
    facts = comparison.live.facts
    behind = [each for each in found if each.member not in facts.explained]
    if not behind or comparison.live.busy:
        return
    finding = not_provisioned([each.member for each in behind])
    others = [each for each in comparison.differences if each.field not in (STALE, ASSIGNMENTS)]
    if facts.published_administrator and not gives_administrator(comparison.live.values, facts.administrative):
        message = f"{finding.message} That gives administrator access, which has since been taken out of the set."
        finding = replace(finding, severity=Severity.CRITICAL, message=message)
    if unwanted := unwanted_edits(comparison, others):
        why = f"idwarden does not provision it, because that would also publish changes to {series(unwanted)}."
        finding = replace(
            finding, message=f"{finding.message} {why}", details=finding.details | {"unpublished": unwanted}
        )
    if undecided := unwanted_edits(comparison, []):
        fix = f"First undo or accept the changes to {series(undecided)}, which provisioning would publish."
        finding = replace(finding, fix=fix)
    safe = not unwanted and facts.obstructed.isdisjoint(facts.provisioned) and not facts.explained
    yield replace(finding, marks=("not provisioned",), atoms=tuple(each.atom for each in behind), restorable=safe)
