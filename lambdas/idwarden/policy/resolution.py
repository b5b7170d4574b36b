"""What the `Defaults`, `Waiver` and `Rule` documents come to for one resource."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import field
from fnmatch import fnmatchcase
from typing import Any

from idwarden.config.documents import Body, Document
from idwarden.kinds import KINDS
from idwarden.kinds.exchange import Live
from idwarden.kinds.protocol import Kind
from idwarden.model import Actor, Finding, Mode, Severity, Standing, actors
from idwarden.model.periods import Period, is_suspect
from idwarden.model.values import Values, digest, is_member
from idwarden.policy import expressions
from idwarden.policy.rule_inputs import kinds_of
from idwarden.primitives.clock import iso
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import clip


@frozen
class Subject:
    """What a `match` is tested against."""

    kind: str
    account: str
    name: str | None  # as declared or first seen, so that renaming a resource cannot slip it out of a policy
    ous: tuple[str, ...] = ()
    current_name: str | None = None


@frozen
class Policy:
    account: str
    owner: str | None = None
    mode: Mode = Mode.ALERT
    trusted_deployers: tuple[str, ...] = ()
    break_glass_roles: tuple[str, ...] = ()
    temporary_grantors: tuple[Body, ...] = ()
    new_resources: str = "record"
    waivers: tuple[Body, ...] = ()
    rules: tuple[Body, ...] = ()
    outsider_changes: str = "alert"
    contain_after: int | None = None
    trusted_services: tuple[str, ...] = ()
    run_links: tuple[Body, ...] = ()
    periods: Mapping[tuple[str, str], tuple[Period, ...]] = field(default_factory=dict)  # by account and role
    is_trusted_role: bool = False  # the resource itself is a role that some policy trusts
    # For such a role: a deployer may make or open it only if it is in each of these lists, or is a role creator.
    peers: tuple[tuple[str, ...], ...] = ()
    role_creators: tuple[str, ...] = ()
    beyond_team: tuple[str, ...] = ()  # accounts that it reaches, and that the team behind its document may not

    @property
    def trusts_anyone(self) -> bool:
        return bool(self.trusted_deployers or self.break_glass_roles or self.temporary_grantors)

    def standing(self, actor: Actor | None) -> Standing:
        for standing, patterns in (
            (Standing.BREAK_GLASS, self.break_glass_roles),
            (Standing.GRANTOR, [grantor["role"] for grantor in self.temporary_grantors]),
            (Standing.DEPLOYER, self.trusted_deployers),
        ):
            if patterns and actors.matches(patterns, actor, self.account):
                if standing is Standing.DEPLOYER and self._would_mint_trust(actor):
                    return Standing.OUTSIDER
                return Standing.SUSPECT if self.is_suspect(actor) else standing
        trusted = self.trusted_services and actors.service_of(actor) in self.trusted_services
        return Standing.DEPLOYER if trusted else Standing.OUTSIDER

    def is_suspect(self, actor: Actor | None) -> bool:
        role = actors.role_of(actor) if self.periods else None
        return bool(actor and role and is_suspect(self.periods.get(role, ()), actor))

    def _would_mint_trust(self, actor: Actor | None) -> bool:
        """Whether the resource is a role that is trusted somewhere that this deployer is not."""
        is_peer = all(actors.matches(each, actor, self.account) for each in self.peers)
        return not (is_peer or actors.matches(self.role_creators, actor, self.account))

    def published_standing(self, actor: Actor) -> str:
        standing = self.standing(actor)
        return str(Standing.OUTSIDER if standing is Standing.SUSPECT else standing)

    def longest_grant(self, actor: Actor | None) -> int:
        grantors = [each for each in self.temporary_grantors if actors.matches([each["role"]], actor, self.account)]
        return max((parse_duration(grantor["max_duration"]) for grantor in grantors), default=0)

    def waive(self, findings: Iterable[Finding], now: float) -> tuple[Finding, ...]:
        """A waived finding stays in the record as a remark, and is never restored."""
        return tuple(self._waive(finding, now) for finding in findings)

    def _waive(self, finding: Finding, now: float) -> Finding:
        for waiver in self.waivers:
            current = finding.code in waiver["codes"] and iso(now)[:10] <= waiver.get("expires", "9999")
            if current and ("subjects" not in waiver or _is_only_about(finding, set(waiver["subjects"]))):
                details = finding.details | {"waived_by": waiver["name"]}
                return replace(finding, severity=Severity.INFO, restorable=False, details=details)
        return finding

    def has_rule_for(self, kind: Kind) -> bool:
        return any(rule.get("check") == each.code for rule in self.rules for each in kind.rules)

    def has_rule_on(self, field: str | None) -> bool:
        return field is not None and any(field in rule.get("violated_when", "") for rule in self.rules)

    def violations(self, kind: Kind, values: Values, live: Live | None = None, now: float = 0) -> list[Finding]:
        """Rules report and never restore. `values` may be partial, as a desired config is."""
        spec, findings = None, []
        for rule in self.rules:
            try:
                if "check" in rule:
                    found = _built_in(rule, kind, values | live.rule_inputs if live else values, now)
                else:
                    found = _custom(rule, spec := spec or _rule_input(kind.documents.spec_of(values, live)))
                findings += [_as_the_rule_says(finding, rule) for finding in found]
            except Exception as error:  # one bad rule must not stop the others, or the look
                findings.append(_failed(rule, error))
        return findings


def needs_ous(policies: Iterable[Document]) -> bool:
    return any("ous" in document.body.get("match", {}) for document in policies)


def resolve(policies: Iterable[Document], subject: Subject, main: Document | None) -> Policy:
    """A resource's own document wins, then the narrowest `Defaults`, then the first by name."""
    renamed = replace(subject, name=subject.current_name)
    matching: dict[str, list[Body]] = {"Defaults": [], "Waiver": [], "Rule": [], "Team": []}
    for document in policies:
        match = document.body.get("match", {})
        if "violated_when" in document.body:
            match = match | {"kinds": kinds_of(document.body)}
        if matches(match, subject) or (document.kind == "Rule" and renamed.name and matches(match, renamed)):
            matching[document.kind].append(document.body)
    layers = [main.body if main else {}, *sorted(matching["Defaults"], key=lambda body: _breadth(body, subject))]

    def setting(key: str, default: Any) -> Any:
        return next((layer[key] for layer in layers if key in layer), default)

    kind = KINDS[subject.kind]
    creators = setting("trusted_role_creators", ()) if kind.is_role else ()
    return Policy(
        account=subject.account,
        owner=setting("owner", None),
        mode=Mode(setting("mode", Mode.ALERT)),
        trusted_deployers=(*setting("trusted_deployers", ()), *creators),
        role_creators=tuple(creators),
        trusted_services=kind.events.trusted_services,
        break_glass_roles=tuple(setting("break_glass_roles", ())),
        temporary_grantors=tuple(setting("temporary_grantors", ())),
        new_resources=setting("new_resources", "record"),
        run_links=tuple(setting("run_links", ())),
        waivers=tuple(matching["Waiver"]),
        rules=tuple(matching["Rule"]),
        outsider_changes=setting("outsider_changes", "alert"),
        contain_after=parse_duration(length) if (length := setting("contain_after", None)) else None,
    )


def matches(match: Body, subject: Subject) -> bool:
    def named(key: str) -> bool:
        return subject.name is not None and any(
            fnmatchcase(subject.name, pattern) for pattern in match.get(key, ())
        )

    return (
        subject.kind in match.get("kinds", [subject.kind])
        and matches_account(match, subject.account, subject.ous)
        and ("names" not in match or named("names"))
        and not named("except_names")
    )


def matches_account(match: Body, account: str, ous: tuple[str, ...]) -> bool:
    return (
        account in match.get("accounts", [account])
        and account not in match.get("except_accounts", ())
        and ("ous" not in match or not set(match["ous"]).isdisjoint(ous))
    )


def _breadth(body: Body, subject: Subject) -> tuple[bool, bool, int, bool, str]:
    match = body.get("match", {})
    depth = max((index + 1 for index, ou in enumerate(subject.ous) if ou in match.get("ous", ())), default=0)
    return "names" not in match, "accounts" not in match, -depth, "kinds" not in match, body["name"]


def _built_in(rule: Body, kind: Kind, values: Values, now: float) -> list[Finding]:
    return [
        finding for each in kind.rules if each.code == rule["check"] for finding in each.check(rule, values, now)
    ]


def _as_the_rule_says(finding: Finding, rule: Body) -> Finding:
    return replace(
        finding,
        severity=Severity(rule.get("severity", finding.severity)),
        message=rule.get("message", finding.message),
        fix=rule.get("fix", finding.fix),
        details=finding.details | {"rule": rule["name"]},
        rule=rule["name"],
        marks=(f"rule {rule['name']} {finding.code} {finding.field} {digest(finding.live)}",),
    )


def _failed(rule: Body, error: Exception) -> Finding:
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else clip(str(error), 300)
    return Finding(
        "rule_failed",
        Severity(rule.get("severity", Severity.LOW)),
        f"Rule {rule['name']} could not be evaluated: {cause}",
        fix="Simplify it, or guard it against null, as in (field || `[]`).",
        details={"rule": rule["name"]},
        rule=rule["name"],
        marks=(f"rule {rule['name']} rule_failed None {digest(None)}",),
    )


def _custom(rule: Body, spec: Values) -> list[Finding]:
    result = expressions.evaluate(rule["violated_when"], spec)
    if result is None or result is False or result in ("", [], {}):
        return []
    return [Finding(rule["name"], Severity.MEDIUM, f"Breaks the rule {rule['name']}.", live=result)]


def _rule_input(values: Values) -> Values:
    """The spec as a document would have it, and each duration again in seconds."""
    data: Values = {}
    for name, value in values.items():
        outer, _, inner = name.partition(".")
        if inner:
            data.setdefault(outer, {})[inner] = value
        else:
            data[name] = value
        if isinstance(value, str) and re.fullmatch("[0-9]{1,12}[smhd]", value):
            data[f"{name}_seconds"] = parse_duration(value)
    return data


def _is_only_about(finding: Finding, names: set[str]) -> bool:
    """A finding that is also about something else stands, so that waiving one thing never hides another."""
    values = finding.live if isinstance(finding.live, list) else [finding.live]
    texts = [atom.partition(":")[2] for atom in finding.atoms if is_member(atom)] or values
    subjects = finding.subjects or [_names_of(each) if isinstance(each, str) else () for each in texts]
    return bool(subjects) and not any(map(names.isdisjoint, subjects))


def _names_of(text: str) -> tuple[str, ...]:
    """A policy also goes by the last part of its ARN or path."""
    return (text, text.rpartition("/")[2]) if text.startswith(("arn:", "/")) else (text,)
