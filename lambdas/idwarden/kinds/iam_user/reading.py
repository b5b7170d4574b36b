"""A user's fields, and reading them. Of a key only the ID is read, and of a password only that there is one."""

from functools import partial

from idwarden.aws.calls import Reply
from idwarden.aws.cloud import Cloud
from idwarden.config.shapes import text
from idwarden.kinds.exchange import Live
from idwarden.kinds.iam import policies, shared
from idwarden.kinds.iam.policies import MANAGED, NO_ENTITY
from idwarden.kinds.table import FLAG, Address, Field, FieldTable, SetOf
from idwarden.model import Severity
from idwarden.model.values import digest
from idwarden.primitives.clock import MINUTE, epoch

NAME, SEGMENT = "IamUser", "user"
KEYS, PASSWORD, MFA, GROUPS = "access_keys", "console_password", "mfa_devices", "groups"
# fmt: off
FIELDS = FieldTable(
    Field(KEYS, "ActiveAccessKeyIds", SetOf(text(r"\w{16,128}", "an access key's ID"), 10), [], Severity.HIGH,
          "active access key", "Whoever has its secret can act as this user.", "Whatever uses it now fails."),
    Field(PASSWORD, "HasPassword", FLAG, False, Severity.HIGH, "signing in with a password",
          when={True: "Whoever knows it can sign in to the console."}),
    Field(MFA, "MfaSerialNumbers", SetOf(text(), 10), [], Severity.HIGH, "MFA device",
          "Whoever has it can pass this user's MFA.", when_emptied="A password alone now signs this user in."),
    Field(GROUPS, "Groups", SetOf(text(policies.NAME, "a group's name", 128), 100), [], Severity.HIGH, "group",
          "The user has all of its policies."),
    *policies.FIELDS.values(),
)
# fmt: on


def user_named(cloud: Cloud, account: str, name: str) -> Reply | None:
    reply = cloud.api("iam", account).find("GetUser", NO_ENTITY, UserName=name)
    return reply["User"] if reply else None


def get(address: Address) -> Live[None] | None:
    cloud, account, [name] = address.cloud, address.place.account, address.ids
    if not (user := user_named(cloud, account, name)) or user["UserName"] != name:
        return None
    api = address.api("iam")
    items = partial(api.items, token="Marker", UserName=name)
    groups, keys = [*items("ListGroupsForUser", "Groups")], [*items("ListAccessKeys", "AccessKeyMetadata")]
    own = {
        "ActiveAccessKeyIds": [each["AccessKeyId"] for each in keys if each["Status"] == "Active"],
        "HasPassword": api.find("GetLoginProfile", NO_ENTITY, UserName=name) is not None,
        "MfaSerialNumbers": [each["SerialNumber"] for each in items("ListMFADevices", "MFADevices")],
        "Groups": [each["GroupName"] for each in groups],
    }
    values = FIELDS.from_api(own) | policies.read(api, "User", user)
    # In a sweep, one read of a group serves all of its members.
    age = 0 if any(change.actor for change in address.request.changes) else MINUTE
    through = [cloud.cached(each["Arn"], age, partial(shared.read_group, cloud, account, each)) for each in groups]
    powers = shared.read_policies(cloud, account, (arn for each in (values, *through) for arn in each[MANAGED]))
    memory = {
        "arn": user["Arn"],
        "powers": digest([powers, through]),
        "administrative": shared.administrative(powers),
    }
    reply = {"AccessKeyIds": [each["AccessKeyId"] for each in keys]}
    return Live(values, None, arn=user["Arn"], created=epoch(user["CreateDate"]), memory=memory, reply=reply)
