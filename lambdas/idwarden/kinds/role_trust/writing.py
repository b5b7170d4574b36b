"""Writing a role's values back."""

import json
from typing import Any

from idwarden.aws.policies import parsed
from idwarden.kinds.exchange import Comparison
from idwarden.kinds.iam import policies
from idwarden.kinds.role_trust.reading import FIELDS
from idwarden.kinds.role_trust.statements import TRUST, TrustPolicy, names_deleted, statement_in
from idwarden.kinds.table import ReplaceAll, writes
from idwarden.model import path_of
from idwarden.model.values import Difference, Values

# IAM takes no policy without a statement.
_CLOSED = TrustPolicy().from_api(
    {"Statement": [{"Effect": "Deny", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}]}
)


def _trust(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    """A statement that keeps all of its ways in is sent as it was written. IAM refuses a deleted principal."""
    policy = parsed(comparison.live.reply["AssumeRolePolicyDocument"])
    wanted = {way for way in values[TRUST] if not names_deleted(statement_in(way))} or {*_CLOSED}
    statements, missing = [], set(wanted)
    for statement in given if isinstance(given := policy["Statement"], list) else [given]:
        if wanted.issuperset(ways := TrustPolicy().from_api({"Statement": [statement]})):
            statements.append(statement)
            missing.difference_update(ways)
    document = policy | {"Statement": [*statements, *map(json.loads, sorted(missing))]}
    text = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
    return {"RoleName": path_of(comparison.resource), "PolicyDocument": text}


def _refuses(comparison: Comparison[None], difference: Difference) -> str | None:
    if difference.field == TRUST and difference.desired and names_deleted(statement_in(difference.member)):
        return "That principal has been deleted, so it let nobody in. Name its successor, if there is one."
    return None


def _shut(values: Values) -> Values:
    return {TRUST: [way for way in values.get(TRUST, ()) if statement_in(way).effect != "Allow"] or _CLOSED}


WRITES = writes(
    ReplaceAll("iam", "UpdateAssumeRolePolicy", _trust, (TRUST,)),
    *policies.ways("Role"),
    fields=FIELDS,
    refuses=_refuses,
    shut=_shut,
)
