"""Claims that were written and deleted again before any look could read them. Only their events tell of them."""

from collections.abc import Collection, Iterable, Iterator

from idwarden.kinds.oidc_provider.claims import role_of
from idwarden.model import Change, Finding, Severity
from idwarden.primitives.clock import DAY
from idwarden.primitives.frozen import frozen, replace

_KEPT = 7 * DAY


@frozen
class UnreadClaim:
    """A stored format."""

    time: float
    writer: str | None = None
    deleter: str | None = None


def noted(
    unread: dict[str, UnreadClaim], changes: Iterable[Change], read: Collection[str], now: float
) -> dict[str, UnreadClaim]:
    """`read` names the parameters that exist, or that an earlier look has judged."""
    unread = dict(unread)
    for change in changes:
        if (name := change.details.get("parameter")) and change.actor and not change.refusal:
            claim = replace(unread.get(name, UnreadClaim(0)), time=change.time)
            deleted = change.details["deleted"]
            unread[name] = (
                replace(claim, deleter=change.actor.arn) if deleted else replace(claim, writer=change.actor.arn)
            )
    return {name: claim for name, claim in unread.items() if name not in read and now - claim.time < _KEPT}


def deleted_by_others(unread: dict[str, UnreadClaim]) -> Iterator[Finding]:
    for name, claim in unread.items():
        if claim.writer and claim.deleter and role_of(claim.writer) != role_of(claim.deleter):
            yield Finding(
                "claim_deleted",
                Severity.HIGH,
                f"{claim.deleter} deleted the claim {name} before idwarden could read it, so what {claim.writer} "
                "claimed there was never added.",
                fix="Write the parameter again. Otherwise this finding ends after seven days.",
                details={"parameter": name, "by": [claim.deleter]},
                marks=(f"deleted unread {name}",),
            )
