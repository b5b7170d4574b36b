"""Each assumption, what follows if it is broken, and how its check came out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from idwarden.aws.calls import AwsError

HELD, BROKEN, SKIPPED = "held", "broken", "skipped"
_LATE = "Changes wait for the next sweep. Run `idwarden doctor`, and check the trail and the bus's policy."
_UNEXPLAINED = "A change waits for settle_period, and a deployer's is held and not adopted."
_NOT_RESTORED = "`enforce` can only alert. Each failure is an alert of its own."
_MISREAD = "Resources of this kind are in error, or raise false findings."
# By name: the assumption, and the consequence of its being broken.
ASSUMPTIONS = {
    "member_role_reads": (
        "The member role can read app clients and OIDC providers",
        "This account is not guarded.",
    ),
    "client_defaults": (
        "A new app client has the documented defaults",
        "A field that is left at its default may be reported as drift, and restored.",
    ),
    "client_fields": (
        "An app client has no field that idwarden does not know",
        "App clients are not restored, because an update would wipe that field. Upgrade idwarden.",
    ),
    "cognito_events": ("Cognito's events arrive through the bus", _LATE),
    "iam_events": ("IAM's events arrive through the bus", _LATE),
    "caller_named": ("An event names the caller's role", "Trusted roles would be taken for outsiders."),
    "alert_arrives": ("Drift raises an alert that reaches a subscriber", "Nobody hears of a change."),
    "client_restore": ("The member role can restore an app client", _NOT_RESTORED),
    "restore_keeps_fields": (
        "A restore leaves an app client's other fields as they were",
        "A restore does damage. Do not use `enforce` on app clients.",
    ),
    "provider_restore": ("The member role can restore an OIDC provider's audiences", _NOT_RESTORED),
    "update_resets": (
        "An update of an app client resets the fields that it leaves out",
        "Restores are safe, since they send every field. An alert may blame an update for a field that it kept.",
    ),
    "history_lag": (
        "CloudTrail's history has a call within settle_period",
        "A value whose event is lost may be held, or wrongly adopted. Raise settle_period.",
    ),
    "cognito_event_shape": ("A Cognito event says which client was changed, and to what", _UNEXPLAINED),
    "iam_event_shape": ("An IAM event says which audience was added to which provider", _UNEXPLAINED),
    "aws_source_refused": (
        "Nobody but AWS can put an event whose source starts with aws.",
        "A forged event could claim a trusted role, within its own account.",
    ),
    "parameter_writer": ("A parameter's history names who wrote it", "Claims by parameter are refused."),
    "user_pool_read": (
        "A pool without threat protection or a web ACL can be read, and 0 days for a password are stored as 7",
        _MISREAD,
    ),
    "identity_provider_read": ("A pool's identity provider is read as it was made", _MISREAD),
    "identity_pool_read": ("An identity pool without roles can be read", _MISREAD),
    "saml_provider_read": ("A SAML provider's metadata can be read", _MISREAD),
    "role_read": ("IAM gives a role's policies back as they were sent", _MISREAD),
    "iam_user_read": ("An IAM user without a password can be read", _MISREAD),
    "group_read": ("A group and its members can be read", _MISREAD),
    "instance_read": ("Identity Center's instance can be read", _MISREAD),
    "watch_only_events": ("The other kinds' events arrive, and name their resources", _LATE),
    "history_by_name": (
        "CloudTrail's history finds a role's calls by its name",
        "If the event of a change to a role is lost, its author is found only by the next sweep.",
    ),
    "identity_center_events": ("Identity Center's events arrive through the bus", _LATE),
    "relay_state_cleared": (
        "An update of a permission set clears a relay state that it leaves out",
        "A deployer's update may be held. Restores are safe, since they send it.",
    ),
}


@dataclass(frozen=True)
class Result:
    name: str
    assumption: str
    result: str
    detail: str
    consequence: str | None  # of one that is broken or skipped


class Results:
    def __init__(self, listener: Callable[[Result], None]) -> None:
        self._listener = listener
        self._by_name: dict[str, Result] = {}

    def __iter__(self) -> Iterator[Result]:
        return (self._by_name[name] for name in ASSUMPTIONS if name in self._by_name)

    def judge(self, name: str, holds: object, if_held: str, if_broken: str) -> bool:
        self._add(name, *((HELD, if_held) if holds else (BROKEN, if_broken)))
        return bool(holds)

    def any_broken(self, *names: str) -> bool:
        return any(each.result == BROKEN for each in self if each.name in names)

    def skip(self, why: str, *names: str) -> None:
        for name in names:
            if name not in self._by_name:
                self._add(name, SKIPPED, why)

    @contextmanager
    def trying(self, *names: str) -> Iterator[None]:
        """A call that the test itself may not make says nothing of the assumption."""
        try:
            yield
        except AwsError as error:
            self.skip(f"The test's own call failed: {error}", *names)

    def _add(self, name: str, result: str, detail: str) -> None:
        assumption, consequence = ASSUMPTIONS[name]
        self._by_name[name] = Result(name, assumption, result, detail, None if result == HELD else consequence)
        self._listener(self._by_name[name])
