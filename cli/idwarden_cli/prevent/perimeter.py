"""The resource control policy: no other tenant of an issuer, and no outside account but those trusted today."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from idwarden.aws.directory import DEPARTED, Directory
from idwarden.aws.issuers import GITHUB, SharedIssuer, claim_tests, issuer_of, shared_issuer
from idwarden.aws.policies import Statement
from idwarden.aws.trust import ANYONE, entrants
from idwarden.config.documents import Document
from idwarden.model import Place
from idwarden.policy.trusted_roles import account_of
from idwarden.primitives.text import series
from idwarden.runtime import Runtime
from idwarden_cli.kinds.role_trust.prevent import WayIn, has_read_roles
from idwarden_cli.prevent.policies import RCP, OrganizationPolicy, arns_of


class Perimeter:
    def __init__(
        self, runtime: Runtime, directory: Directory, ways: Sequence[WayIn], break_glass: set[str]
    ) -> None:
        self._runtime, self._settings, self._directory, self._ways = runtime, runtime.settings, directory, ways
        self.policy = OrganizationPolicy("perimeter", RCP, [])
        self.closed: list[tuple[str, str]] = []  # each live way in that it closes: its role, and whom it lets in
        for url, tenants in sorted(self._tenants(runtime.policies()).items()):
            self._add_issuer(url, tenants)
        self._add_accounts(break_glass)

    def _tenants(self, policies: Sequence[Document]) -> dict[str, set[str]]:
        listed, everywhere = defaultdict[str, set[str]](set), set()
        for rule in (each.body for each in policies if each.body.get("check") == "oidc_tenant"):
            for written, names in rule["tenants"].items():
                listed[url := written.removeprefix("https://").rstrip("/")] |= set(names)
                everywhere |= {url} if rule.get("match", {}).keys() <= {"kinds"} else set()
        for url in sorted(listed.keys() - everywhere):
            self._leave_out(f"Tenants of {url} are not limited, because its rule has a match.")
        return {url: listed[url] for url in everywhere}

    def _add_issuer(self, url: str, tenants: set[str]) -> None:
        """A token is denied if it has none of the allowed values, of any claim."""
        issuer = shared_issuer(url)
        if issuer is None or issuer.claim != "sub":
            return self._leave_out(f"Tenants of {url} are not limited, because its subjects need not name one.")
        allowed, closed = {"sub": {each for name in tenants for each in _subjects(issuer, url, name)}}, []
        for way in (each for each in self._ways if url in map(issuer_of, each.statement.principals("Federated"))):
            is_excused = not (way.is_quarantined or way.breaks_tenant_rule)
            pin = _pin(issuer, url, way.statement, {each.lower() for each in tenants}, any_tenant=is_excused)
            if pin is None and is_excused:
                return self._leave_out(f"Tenants of {url} are not limited, because {way.role} may let in any.")
            if pin is None:
                closed.append(way)
            elif new := {
                each for each in pin[1] if not any(fnmatchcase(each, old) for old in allowed.get(pin[0], ()))
            }:
                # The policy matches case by case, and a repository may have a subject of its own form.
                allowed.setdefault(pin[0], set()).update(new)
        condition = {
            "StringNotLike": {f"{url}:{claim}": sorted(values) for claim, values in sorted(allowed.items())},
            "Null": {f"{url}:sub": "false"},  # or else it would deny every other issuer
        }
        return self._add(f"Tenants of {url}", "sts:AssumeRoleWithWebIdentity", condition, closed)

    def _add_accounts(self, break_glass: set[str]) -> None:
        covered = self._directory.covered(self._settings)
        if unread := [each for each in covered if not has_read_roles(self._runtime, each)]:
            return self._leave_out(
                f"Outside accounts are not limited, until the roles of {series(unread)} have been read."
            )
        ours = {id for id, each in self._directory.accounts.items() if each.state != DEPARTED}
        ours.add(organization := str(self._settings.organization_id))
        parties = [
            (way, each.party) for way in self._ways for each in entrants(way.statement, Place.of(way.role).account)
        ]
        trusted = {party for way, party in parties if not way.is_quarantined} - ours - {ANYONE}
        strangers = {
            "aws:PrincipalOrgID": sorted({organization, *(each for each in trusted if not each.isdigit())})
        }
        strangers |= (
            {"aws:PrincipalAccount": accounts} if (accounts := sorted(filter(str.isdigit, trusted))) else {}
        )
        condition = {"StringNotEqualsIfExists": strangers, "BoolIfExists": {"aws:PrincipalIsAWSService": "false"}}
        if outside := [each for each in break_glass if account_of(each, organization) not in ours]:
            condition["ArnNotLikeIfExists"] = {
                "aws:PrincipalArn": sorted(arns_of(outside, self._settings.partition))
            }
        closed = [way for way, party in parties if party not in ours | trusted]
        return self._add("Outside accounts", "sts:AssumeRole", condition, closed)

    def _add(self, whom: str, action: str, condition: dict[str, Any], closed: list[WayIn]) -> None:
        if excluded := self._settings.excluded_accounts:
            condition |= {"StringNotEquals": {"aws:ResourceAccount": sorted(excluded)}}
        self.policy.statements.append(
            {"Effect": "Deny", "Principal": "*", "Action": action, "Resource": "*", "Condition": condition}
        )
        if self.policy.fits:
            self.closed += [(each.role, each.who) for each in closed]
        else:
            self.policy.statements.pop()
            self._leave_out(f"{whom} are not limited, because those that are trusted do not fit into the policy.")

    def _leave_out(self, sentence: str) -> None:
        self.policy.not_expressed.append(sentence)


def _subjects(issuer: SharedIssuer, url: str, tenant: str) -> list[str]:
    """The issuer's example up to its first placeholder. GitHub's new repositories have an ID after the owner."""
    match = re.match(r"(.*?)[A-Z][A-Z-]+(.?)", issuer.example)
    assert match
    ends = [f"{match[2]}*" if match[2] else "", *["@*"] * (url == GITHUB)]
    return [f"{match[1]}{tenant}{end}" for end in ends]


def _pin(
    issuer: SharedIssuer, url: str, statement: Statement, ours: set[str], *, any_tenant: bool
) -> tuple[str, list[str]] | None:
    """The claim and the values with which a statement keeps to our tenants or, failing that, to some."""
    tests = sorted(claim_tests(statement, url), key=lambda test: test.claim != "sub")
    tenants = [[issuer.tenant(test.claim, value, like=test.like) for value in test.values] for test in tests]
    pinning = [
        (test, {str(each).lower() for each in found})
        for test, found in zip(tests, tenants, strict=True)
        if all(found)
    ]
    chosen = [test for test, found in pinning if found <= ours] + [test for test, _ in pinning if any_tenant]
    return (chosen[0].claim, chosen[0].values) if chosen else None
