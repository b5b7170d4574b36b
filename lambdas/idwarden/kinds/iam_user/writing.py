"""Writing a user's values back. A key is only switched off or on, so that nothing is lost."""

from collections.abc import Callable
from typing import Any

from idwarden.kinds.exchange import Comparison
from idwarden.kinds.iam import policies
from idwarden.kinds.iam_user.reading import FIELDS, GROUPS, KEYS, MFA, PASSWORD
from idwarden.kinds.table import PerMember, writes
from idwarden.model import path_of
from idwarden.model.values import Difference
from idwarden.primitives.frozen import replace


def _call(key: str | None) -> Callable[[Comparison[None], Difference], dict[str, Any]]:
    return lambda comparison, each: {"UserName": path_of(comparison.resource)} | ({key: each.member} if key else {})


def _key(comparison: Comparison[None], difference: Difference) -> dict[str, Any]:
    return _call("AccessKeyId")(comparison, difference) | {"Status": "Active" if difference.desired else "Inactive"}


def _refuses(comparison: Comparison[None], difference: Difference) -> str | None:
    if not difference.desired:
        return None
    if difference.field == KEYS and difference.member not in comparison.live.reply["AccessKeyIds"]:
        return "A deleted key cannot come back. Make a new one for whatever used it."
    return {PASSWORD: "Set a new password.", MFA: "Have its owner enroll the device again."}.get(difference.field)


_WRITES = writes(
    PerMember("iam", KEYS, "active key", "UpdateAccessKey", "UpdateAccessKey", _key),
    PerMember("iam", PASSWORD, "the password", "CreateLoginProfile", "DeleteLoginProfile", _call(None)),
    PerMember("iam", MFA, "MFA device", "EnableMFADevice", "DeactivateMFADevice", _call("SerialNumber")),
    PerMember("iam", GROUPS, "group", "AddUserToGroup", "RemoveUserFromGroup", _call("GroupName")),
    *policies.ways("User"),
    fields=FIELDS,
    refuses=_refuses,
    shut=lambda values: {KEYS: [], PASSWORD: False},
)
WRITES = replace(_WRITES, credentials=(PASSWORD, MFA))
