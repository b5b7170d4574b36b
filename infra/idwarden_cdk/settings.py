"""What a platform team chooses about a deployment. Every mistake is reported at synth, all at once."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from idwarden.config.documents import ACCOUNT, OU, OWNER, REGION, ROLE_PATTERN
from idwarden.config.shapes import BOOLEAN, At, choice, duration, integer, listing, mapping, text
from idwarden.coverage.forwarding import COVERAGE
from idwarden.deployment.settings import EKS_ISSUERS, partition_of
from idwarden.kinds import KINDS
from idwarden.model import Severity
from idwarden.runtime.deployment_records import DEPLOYMENT

CHANNELS = ("email", "chat", "pagerduty_secret", "security_hub", "sqs", "https")


class SettingsError(ValueError):
    pass


@dataclass(frozen=True, kw_only=True)
class Subscriber:
    """One channel, and the alerts that it gets. An empty filter lets everything pass."""

    email: str | None = None
    chat: str | None = None  # names a topic, to which you attach a channel in Amazon Q Developer
    pagerduty_secret: str | None = None  # the name of a secret that holds the routing key
    sqs: str | None = None
    https: str | None = None
    min_severity: str = "info"
    owners: Sequence[str] = ()
    kinds: Sequence[str] = ()
    accounts: Sequence[str] = ()
    pagerduty_region: str | None = None  # us or eu
    security_hub: bool | None = None


@dataclass(frozen=True, kw_only=True)
class IdwardenSettings:
    """docs/deploy.md describes each field."""

    home_region: str | None = None
    regions: Sequence[str] = ()
    kinds: Sequence[str] = tuple(sorted(KINDS))
    restorable_kinds: Sequence[str] = ()
    organization_id: str | None = None
    ous: Sequence[str] = ()
    excluded_accounts: Sequence[str] = ()
    stack_set: str = "delegated_admin"
    include_management_account: bool | None = None
    directory_account: str | None = None
    identity_center_account: str | None = None
    identity_center_region: str | None = None
    expected_issuers: Sequence[str] = EKS_ISSUERS
    subscribers: Sequence[Subscriber] = ()
    alarm_emails: Sequence[str] = ()
    sweep_interval: str = "6h"
    settle_period: str = "15m"
    restore_limit: int = 25
    retention_days: int = 400
    archive: bool = False
    archive_object_lock: bool = False
    unguarded_regions: Sequence[str] = ()
    operators: Sequence[str] = ()

    def __post_init__(self) -> None:
        given = json.loads(json.dumps(dataclasses.asdict(self), default=str))
        for name, value in _checked(given).items():
            object.__setattr__(self, name, value)

    @staticmethod
    def from_context(context: Any) -> "IdwardenSettings":
        """From cdk.json, or from `-c idwarden='{...}'`, which arrives as text."""
        try:
            given = json.loads(context) if isinstance(context, str) else context or {}
        except ValueError as error:
            raise SettingsError(f"The idwarden context is not JSON: {error}") from None
        return IdwardenSettings(**_checked(given))


EMAIL_PATTERN = r"[^@\s]+@[^@\s]+\.[^@\s]+"
_EMAIL = text(EMAIL_PATTERN, "an email address", 254)
_ALL = "all"
RESTORABLE_KINDS = [name for name, kind in KINDS.items() if kind.restores]
_SUBSCRIBER = mapping(
    {
        "email": _EMAIL,
        "chat": text(r"[a-z0-9-]+", "a name of lower-case letters, digits and dashes", 40),
        "pagerduty_secret": text(r"[\w/+=.@-]+", "the name of a secret (not its ARN, and not the key)", 256),
        "pagerduty_region": choice("us", "eu"),
        "security_hub": BOOLEAN,
        "sqs": text(r"arn:aws[a-z-]*:sqs:[a-z0-9-]+:[0-9]{12}:[\w-]+", "a standard queue's ARN"),
        "https": text(r"https://[^\s@]+", "an https URL without a password"),
        "min_severity": choice(*map(str, Severity)),
        "owners": listing(OWNER),
        "kinds": listing(choice(*KINDS, COVERAGE, DEPLOYMENT)),
        "accounts": listing(ACCOUNT),
    }
)
_SHAPE = mapping(
    {
        "home_region": REGION,
        "regions": listing(REGION),
        "unguarded_regions": listing(REGION),
        "kinds": listing(choice(*KINDS, _ALL)).then(lambda names: sorted(KINDS) if _ALL in names else names),
        "restorable_kinds": listing(choice(*KINDS)),
        "organization_id": text(r"o-[a-z0-9]{10,32}", "an organization's ID, such as o-a1b2c3d4e5"),
        "ous": listing(OU, 50),
        "excluded_accounts": listing(ACCOUNT),
        "stack_set": choice("delegated_admin", "management_account", "none"),
        "include_management_account": BOOLEAN,
        "directory_account": ACCOUNT,
        "identity_center_account": ACCOUNT,
        "identity_center_region": REGION,
        "expected_issuers": listing(text()),
        "subscribers": listing(_SUBSCRIBER),
        "alarm_emails": listing(_EMAIL),
        "operators": listing(ROLE_PATTERN, 20),
        "sweep_interval": duration("1h", "24h", "hours"),
        "settle_period": duration("5m", "2h"),
        "restore_limit": integer(1, 2000),
        "retention_days": integer(1, 3650),
        "archive": BOOLEAN,
        "archive_object_lock": BOOLEAN,
    }
)


def _checked(given: Any) -> dict[str, Any]:
    at = At(("idwarden",))
    values = _SHAPE.check(_without_nulls(given), at)
    if not at.problems:
        _check_together(values, at)
    if at.problems:
        lines = [f"  {'.'.join(map(str, problem.path))}: {problem.message}" for problem in at.problems]
        raise SettingsError("\n".join(["The settings are not valid:", *lines]))
    values["subscribers"] = [Subscriber(**each) for each in values.get("subscribers", ())]
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def _check_together(values: dict[str, Any], at: At) -> None:
    if values.get("organization_id") and not values.get("ous"):
        (at / "ous").fail("name the OUs to cover, or the root (r-...) for the whole organization.")
    for name in ("ous", "excluded_accounts", "include_management_account", "directory_account"):
        if values.get(name) and not values.get("organization_id"):
            (at / name).fail("this needs organization_id.")
    if values.get("kinds") == []:
        (at / "kinds").fail("name at least one kind, or leave the setting out.")
    for kind in values.get("restorable_kinds", ()):
        if kind not in RESTORABLE_KINDS:
            (at / "restorable_kinds").fail(f"idwarden only watches {kind}, and never writes to it.")
        elif kind not in values.get("kinds", KINDS):
            (at / "restorable_kinds").fail(f"{kind} is not among kinds.")
    if values.get("identity_center_account") in values.get("excluded_accounts", ()):
        (at / "identity_center_account").fail("this account is also excluded.")
    if values.get("archive_object_lock") and not values.get("archive"):
        (at / "archive_object_lock").fail("this needs archive.")
    regions = [*values.get("regions", ()), values.get("home_region"), values.get("identity_center_region")]
    if len({partition_of(region) for region in regions if region}) > 1:
        (at / "regions").fail("the regions are in different partitions. Deploy once in each.")
    guarded = {*values.get("regions", ()), values.get("home_region", "")}
    for region in sorted(guarded.intersection(values.get("unguarded_regions", ()))):
        (at / "unguarded_regions").fail(f"{region} is the home region, or among regions.")
    seen = []
    for index, subscriber in enumerate(values.get("subscribers", ())):
        channels = [(name, subscriber[name]) for name in CHANNELS if subscriber.get(name)]
        if "pagerduty_region" in subscriber and "pagerduty_secret" not in subscriber:
            (at / "subscribers" / index / "pagerduty_region").fail("this needs pagerduty_secret.")
        if len(channels) != 1:
            (at / "subscribers" / index).fail(f"give exactly one of {', '.join(CHANNELS)}.")
        elif ("security_hub", True) in seen and subscriber.get("security_hub"):
            (at / "subscribers" / index).fail("Security Hub is subscribed twice. An incident is one finding.")
        elif channels[0] in seen:
            (at / "subscribers" / index).fail(
                f"{channels[0][1]} is subscribed twice. SNS keeps one filter for each."
            )
        seen += channels
