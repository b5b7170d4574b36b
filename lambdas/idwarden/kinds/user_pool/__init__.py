"""Cognito user pools. A resource ID is `account/region/userpool/pool`."""

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.user_pools import NOT_FOUND, POOL_ARNS, POOL_ID, SERVICE, in_primary_region, pool_ids
from idwarden.config.shapes import text
from idwarden.deployment.settings import GLOBAL_REGIONS
from idwarden.kinds.exchange import Live
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import Address, Call, Calls, Does, Sent, originals, sent_by, table_kind, unlisted_digests
from idwarden.kinds.user_pool.fields import FIELDS, KNOWN, RISKS, SETTINGS, WEB_ACL, reshaped
from idwarden.kinds.user_pool.rules import RULES
from idwarden.kinds.user_pool.writing import FACTORS, SENT_BACK, WRITES
from idwarden.model import Change, Finding, Severity, path_of
from idwarden.model.events import Event, pick, pick_text
from idwarden.model.values import Values
from idwarden.primitives.clock import epoch
from idwarden.primitives.frozen import replace
from idwarden.primitives.redaction import redacted

_WEB_ACL_CALLS = ("AssociateWebACL", "DisassociateWebACL")
_PASSWORDS = "password_policy."
_UPDATE = Call("UpdateUserPool", Does.REPLACE, fields=SETTINGS)
_SET_RISKS = Call("SetRiskConfiguration", Does.REPLACE, fields=RISKS)
_WEB_ACL_READ = "web_acl_read"
_FOR_ONE_CLIENT = "for_one_client"
_SESSIONS = Finding(
    "session_settings_changed",
    Severity.MEDIUM,
    "The pool's tracking of sessions was set. idwarden does not manage it.",
    fix="Check that it was meant.",
)


def _get(address: Address) -> Live[None] | None:
    api, [id], previous = address.api(SERVICE), address.ids, address.request.previous
    # As sent, so that a field which botocore lacks is heard, and stops an update that would reset it.
    if not (reply := api.raw.find("DescribeUserPool", NOT_FOUND, UserPoolId=id)):
        return None
    pool, arn = redacted(reply["UserPool"]), address.arn(SERVICE, f"userpool/{id}")
    # While threat protection is off, its settings cannot be read and do not change.
    protected = FIELDS.from_api(reshaped(pool))["advanced_security_mode"] != "OFF"
    risks = api.find("DescribeRiskConfiguration", NOT_FOUND, UserPoolId=id) if protected else None
    settings = pool | (risks or {}).get("RiskConfiguration", {})
    values = {name: value for name, value in FIELDS.from_api(reshaped(settings)).items() if name != WEB_ACL}
    values |= {} if protected else {name: previous[name] for name in RISKS if name in previous}
    web_acl, findings = _web_acl(address, arn)
    factors, remarks = _factors(address)
    settings |= factors
    digests = unlisted_digests(settings, (*KNOWN, *FACTORS) if remarks else KNOWN)
    was_known = address.request.memory.get(_WEB_ACL_READ, False)
    return Live(
        values | web_acl,
        None,
        arn=arn,
        created=epoch(pool["CreationDate"]),
        findings=(*findings, *remarks),
        memory={_WEB_ACL_READ: was_known or not findings},
        digests=digests,
        reply=settings,
        originals=originals(settings, digests, SENT_BACK),
        needs_no_call=lambda atom, value: atom == WEB_ACL and bool(value) and not was_known,
    )


def _factors(address: Address) -> tuple[Reply, tuple[Finding, ...]]:
    """A member stack that awaits its upgrade may not read which second factors are on."""
    try:
        factors = address.api(SERVICE).call("GetUserPoolMfaConfig", UserPoolId=address.ids[0])
    except AwsError as error:
        if not error.denied:
            raise
        message = f"The pool's second factors could not be read, so a change to them is not heard: {error}"
        return {}, (Finding("factors_unreadable", Severity.INFO, message),)
    return {key: value for key, value in factors.items() if key != "ResponseMetadata"}, ()


def _web_acl(address: Address, arn: str) -> tuple[Values, tuple[Finding, ...]]:
    """WAF answers one such call a second, so it is asked only when the answer may be new."""
    request = address.request
    last = {WEB_ACL: request.previous.get(WEB_ACL)} if request.memory.get(_WEB_ACL_READ) else {}
    called = any(change.trigger.event_name in _WEB_ACL_CALLS for change in request.changes)
    if last and not (called or request.thorough or request.searched):
        return last, ()
    try:
        reply = address.api("wafv2").find("GetWebACLForResource", "WAFNonexistentItemException", ResourceArn=arn)
    except AwsError as error:
        if error.transient:
            raise
        declared = {
            name: value for each in request.documents for name, value in each.values.items() if name == WEB_ACL
        }
        message = f"The pool's web ACL could not be read, so {WEB_ACL} is not checked: {error}"
        # One that was never read is unknown: neither absent, nor different from a document.
        severity = Severity.LOW if declared.get(WEB_ACL) else Severity.INFO
        sent = {name: value for each in request.changes for name, value in each.values.items() if name == WEB_ACL}
        return sent or last or declared, (
            Finding("web_acl_unreadable", severity, message, fix="Run: idwarden doctor"),
        )
    return {WEB_ACL: pick_text(reply, "WebACL", "ARN")}, ()


def _identify(event: Event) -> list[str | None]:
    protected = (pick_text(event.request, "resourceArn") or "").partition(":userpool/")[2]
    return [pick_text(event.request, "userPoolId") or pick_text(event.response, "userPool", "id") or protected]


def _update_sent(event: Event) -> Sent:
    """A password policy that is sent replaces the old one whole. One that is not sent stays as it is."""
    sent = sent_by(_UPDATE, FIELDS, reshaped(event.request))
    left_out = {name: default for name, default in sent.may_reset.items() if name.startswith(_PASSWORDS)}
    others = {name: default for name, default in sent.may_reset.items() if name not in left_out}
    has_policy = any(name.startswith(_PASSWORDS) for name in sent.values)
    return replace(sent, values=left_out | sent.values if has_policy else sent.values, may_reset=others)


def _risks_sent(event: Event) -> Sent:
    if pick(event.request, "clientId"):
        return Sent(details={_FOR_ONE_CLIENT: True})
    return sent_by(_SET_RISKS, FIELDS, event.request)


def _notices(change: Change, before: Values, target: Values) -> list[Finding]:
    if change.details.get(_FOR_ONE_CLIENT) and not change.refusal:
        message = "Threat protection was set for one app client, which overrides the pool's settings there."
        return [Finding("client_risk_changed", Severity.HIGH, message, fix="Check that it was meant.")]
    return _TABLE.events.notices(change, before, target)


_TABLE = table_kind(
    name="CognitoUserPool",
    noun="user pool",
    segment="userpool",
    scope=Scope(Where.EVERYWHERE, (SERVICE, "wafv2")),
    identity={"user_pool_id": text(POOL_ID, "a user pool ID, such as eu-west-1_Ab12Cd34E", 55)},
    named_by="name",
    fields=FIELDS,
    reads=(
        Grant(("cognito-idp:ListUserPools", "wafv2:GetWebACLForResource"), ("*",)),
        Grant(("wafv2:GetWebACL",), ("arn:{partition}:wafv2:*:{account}:regional/webacl/*",)),
        Grant(
            tuple(
                f"cognito-idp:{each}"
                for each in (
                    "DescribeRiskConfiguration",
                    "DescribeUserPool",
                    "GetUserPoolMfaConfig",
                    "GetWebACLForResource",
                )
            ),
            POOL_ARNS,
        ),
    ),
    get=_get,
    list=lambda region: pool_ids(region.cloud, region.place),
    events=(
        Calls(
            "user-pools",
            SERVICE,
            _identify,
            (
                Call("CreateUserPool", Does.CREATE, fields=SETTINGS),
                replace(_UPDATE, sent=_update_sent),
                Call("SetUserPoolMfaConfig", Does.REPLACE, fields=["mfa_configuration"]),
                replace(_SET_RISKS, sent=_risks_sent, may_evade_reads=True),
                Call("SetUserPoolSessionConfiguration", Does.OTHER, notice=_SESSIONS),
                Call("DeleteUserPool", Does.DELETE),
            ),
            reshaped,
        ),
        Calls(
            "user-pool-firewalls",
            "wafv2",
            _identify,
            (
                Call("AssociateWebACL", Does.UPDATE, fields=[WEB_ACL]),
                Call("DisassociateWebACL", Does.UPDATE, lambda event: Sent({WEB_ACL: None})),
            ),
            request={"resourceArn": [{"prefix": f"arn:{partition}:cognito-idp:"} for partition in GLOBAL_REGIONS]},
        ),
    ),
    writes=WRITES,
    rules=RULES,
    console_url=lambda record: (
        f"/cognito/v2/idp/user-pools/{path_of(record.resource)}/overview?region={record.region}"
    ),
)


def _changes(event: Event) -> list[Change]:
    """CloudTrail's history also has the web ACLs of load balancers and APIs."""
    return [] if event.name in _WEB_ACL_CALLS and not _identify(event)[0] else _TABLE.events.changes(event)


KIND = replace(
    _TABLE,
    veils={"GetWebACLForResource": lambda reply: {"WebACL": {"ARN": pick_text(reply, "WebACL", "ARN")}}},
    events=replace(
        _TABLE.events, changes=_changes, locate=in_primary_region(_TABLE.events.locate), notices=_notices
    ),
)
