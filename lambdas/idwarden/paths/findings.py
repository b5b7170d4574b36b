"""The findings of a new administrator and of a new outside party."""

from collections.abc import Iterable, Sequence

from idwarden.aws.directory import Directory
from idwarden.config.documents import Body
from idwarden.model import NEW_ADMINISTRATOR, Finding, Severity
from idwarden.model.access import LinkType
from idwarden.model.timeline import Grant
from idwarden.paths import wording
from idwarden.paths.graph import Route
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip, command, count, series

_MOST_NAMES = 100


def head_of(route: Route) -> str:
    """Of whom one finding tells: a whole group, unless it is one member who has joined."""
    if route.hops[0].type == "group" and route.completed_by.made.type is not LinkType.MEMBERSHIP:
        return route.hops[1].completed_by.key
    return str(route.entrance.principal.id)


def to_waive(route: Route) -> Finding:
    """A waiver's subject may be the principal, or anything that the route passes."""
    principal, hops = route.entrance.principal, [hop.name for hop in route.hops if hop.type != "policy"]
    party = principal.id.partition(" ")[0] if principal.id and principal.type == "account" else None
    names = filter(None, (principal.id, principal.name, party, route.target.account, *hops))
    return Finding(NEW_ADMINISTRATOR, Severity.HIGH, "", subjects=(tuple(names),))


def new_administrator(routes: Sequence[Route], directory: Directory, waiver: str | None) -> Finding:
    first, accounts = routes[0], sorted({route.target.account for route in routes})
    people = sorted({clip(wording.who(route), 300) for route in routes})
    where = series([f"{name} ({id})" if (name := directory.account(id).name) else id for id in accounts], 3)
    path, ended = wording.line(first, directory), max(route.span.end for route in routes)
    completion = _completion(first.completed_by)
    over = f" That ended at {iso(ended)}." if ended < float("inf") else ""
    listing = command("idwarden", "access", "--admin", "--account", accounts[0], "--since", iso(first.span.start))
    return Finding(
        NEW_ADMINISTRATOR,
        Severity.INFO if waiver else Severity.HIGH,
        f"New administrator of {where}: {series(people, 5)}. The path: {path}. {completion}{over}",
        fix=f"To see each hop and its author, run: {listing}",
        details={"accounts": accounts, "principals": people[:_MOST_NAMES], "path": path}
        | ({"waived_by": waiver} if waiver else {}),
    )


def new_external_party(party: str, role: str, grant: Grant) -> Finding:
    issuer, _, tenant = party.partition(" ")
    whom = (
        f"{tenant} of {issuer}"
        if tenant
        else f"the outside {'account' if party.isdigit() else 'organization'} {party}"
    )
    return Finding(
        "new_external_party",
        Severity.HIGH,
        f"The role {role} trusts {whom}, which no role in the organization trusted before. {_completion(grant)}",
        fix="Check that you know who that is. If not, take it out of the trust policy.",
        details={"party": party, "role": role},
        subjects=((tenant or party, role),),
    )


def listed_tenants(rules: Iterable[Body]) -> set[str]:
    return {
        f"{url.removeprefix('https://').rstrip('/')} {name.lower()}"
        for rule in rules
        for url, names in rule.get("tenants", {}).items()
        for name in names
    }


def at_most(findings: list[Finding], most: int) -> tuple[Finding, ...]:
    """Those that matter come first. The last one counts the rest, and keeps their accounts."""
    findings = sorted(findings, key=lambda each: not each.matters)
    if rest := findings[most:]:
        accounts = sorted({id for each in rest for id in each.details.get("accounts", ())})
        message = f"And {count(len(rest), 'more finding')} of this sort."
        return (*findings[:most], replace(rest[0], message=message, details={"accounts": accounts}))
    return tuple(findings)


def _completion(grant: Grant) -> str:
    made = grant.made
    return f"{made.by} completed it at {iso(made.time)}." if made.by else "No event says who completed it."
