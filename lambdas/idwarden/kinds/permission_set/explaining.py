"""The cause of a failure, from its message as a user pasted it."""

import re

from idwarden.kinds.permission_set import catalogue
from idwarden.model import Finding
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NO_REASON = r"%!s\(<nil>\)|last error: *(<nil>)?$|unexpected state 'FAILED', wanted target '\w+'\.?( with |$)|^$"
_FETCH = {
    "provision": "describe-permission-set-provisioning-status --provision-permission-set-request-id",
    "create": "describe-account-assignment-creation-status --account-assignment-creation-request-id",
    "delete": "describe-account-assignment-deletion-status --account-assignment-deletion-request-id",
}


def explained(pasted: str) -> Finding:
    # Terraform colours its errors, draws a box around them, and wraps their lines.
    plain = re.sub(r"\x1b\[[0-9;]*m|[\u2500-\u257f]|^\s*\|", " ", pasted, flags=re.MULTILINE)
    text = " ".join(plain.replace("\\n", " ").replace('\\"', '"').split())
    code, facts = catalogue.classify(text)
    if code != catalogue.UNKNOWN:
        return catalogue.explain(code, facts)
    request = re.search(rf"request ?id\W{{1,3}}({_UUID})", text, re.IGNORECASE)
    facts = {"request_id": request[1]} if request else {}
    if not re.search(_NO_REASON, text):
        return catalogue.explain(code, facts | {"reason": clip(text, 2000)})
    what = (
        "provision"
        if "assignment" not in text.lower()
        else "delete"
        if re.search("delet", text, re.IGNORECASE)
        else "create"
    )
    listing = _FETCH[what].split()[0].replace("describe", "list")
    return replace(
        catalogue.explain(code, facts),
        message="The reason is missing from this text. AWS gives it only in reply to a second call.",
        fix="If idwarden is deployed, run: idwarden audit --outcome provisioning_failed  Otherwise find the "
        f"request with: aws sso-admin {listing} --instance-arn INSTANCE_ARN --filter Status=FAILED  and read "
        f"its FailureReason with: aws sso-admin {_FETCH[what]} REQUEST_ID --instance-arn INSTANCE_ARN",
    )
