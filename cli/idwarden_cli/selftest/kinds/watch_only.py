"""One resource of each watch-only kind, which lets nobody in, and what the deployment should read of it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import NOT_FOUND, find_principal, required_instance
from idwarden.aws.user_pools import SERVICE
from idwarden.config.documents import Body
from idwarden.model import GLOBAL, Outcome, Place
from idwarden.model.values import Values
from idwarden.policy.parsing import parse_document
from idwarden.primitives.text import show
from idwarden.store.sweeps import SweepScope, progress_of
from idwarden_cli.selftest.kinds.saml_metadata import ENTITY, METADATA
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Made, Scratch

_INSTANCE = "IdentityCenterInstance"


@dataclass(frozen=True)
class Specimen:
    identity: Body
    operation: str  # that made it
    expected: Values


def _user_pool(scratch: Scratch) -> Specimen:
    expected = {
        "advanced_security_mode": "OFF",
        "allow_admin_create_user_only": True,
        "password_policy.temporary_password_validity_days": 7,
        "web_acl_arn": None,
    }
    return Specimen(scratch.regional | {"user_pool_id": scratch.user_pool}, "CreateUserPool", expected)


def _identity_provider(scratch: Scratch) -> Specimen:
    """It goes with its pool."""
    issuer, pool = f"https://{scratch.name}.invalid", scratch.user_pool
    # With every endpoint given, Cognito does not try to reach the issuer.
    details = dict.fromkeys(("oidc_issuer", "authorize_url", "token_url", "attributes_url", "jwks_uri"), issuer)
    details |= {"client_id": scratch.name, "authorize_scopes": "openid", "attributes_request_method": "GET"}
    scratch.api(SERVICE).once(
        "CreateIdentityProvider",
        UserPoolId=pool,
        ProviderName="selftest",
        ProviderType="OIDC",
        ProviderDetails=details,
    )
    identity = scratch.regional | {"user_pool_id": pool, "provider_name": "selftest"}
    return Specimen(identity, "CreateIdentityProvider", {"issuer": issuer, "attribute_mapping": []})


def _identity_pool(scratch: Scratch) -> Specimen:
    api = scratch.api("cognito-identity")

    def remove() -> None:
        for each in [*api.items("ListIdentityPools", "IdentityPools", MaxResults=60)]:
            if each["IdentityPoolName"] == scratch.name:
                api.call("DeleteIdentityPool", IdentityPoolId=each["IdentityPoolId"])

    with scratch.creating(f"the identity pool {scratch.name}", remove):
        made = api.once("CreateIdentityPool", IdentityPoolName=scratch.name, AllowUnauthenticatedIdentities=False)
    identity = scratch.regional | {"identity_pool_id": made["IdentityPoolId"]}
    return Specimen(identity, "CreateIdentityPool", {"allow_classic_flow": False, "roles": []})


def _saml_provider(scratch: Scratch) -> Specimen:
    api = scratch.api("iam", GLOBAL)
    arn = f"arn:{scratch.runtime.settings.partition}:iam::{scratch.account}:saml-provider/{scratch.name}"
    remove = partial(api.find, "DeleteSAMLProvider", "NoSuchEntity", SAMLProviderArn=arn)
    with scratch.creating(f"the SAML provider {scratch.name}", remove):
        api.once("CreateSAMLProvider", Name=scratch.name, SAMLMetadataDocument=METADATA)
    return Specimen({"account": scratch.account, "name": scratch.name}, "CreateSAMLProvider", {"entity_id": ENTITY})


def _role(scratch: Scratch) -> Specimen:
    """It has no rights, and trusts an issuer that nobody can host."""
    api, host = scratch.api("iam", GLOBAL), f"{scratch.name}.invalid"
    way_in = {
        "Effect": "Allow",
        "Principal": {
            "Federated": f"arn:{scratch.runtime.settings.partition}:iam::{scratch.account}:oidc-provider/{host}"
        },
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": {f"{host}:sub": "nobody"}},
    }
    policy = {"Version": "2012-10-17", "Statement": [way_in]}
    remove = partial(api.find, "DeleteRole", "NoSuchEntity", RoleName=scratch.name)
    with scratch.creating(f"the role {scratch.name}", remove):
        api.once("CreateRole", RoleName=scratch.name, AssumeRolePolicyDocument=json.dumps(policy))
    identity = {"account": scratch.account, "name": scratch.name}
    document, _ = parse_document({"kind": "RoleTrust", **identity, "spec": {"trust_policy": policy}})
    assert document
    return Specimen(identity, "CreateRole", document.values)


def _group(cloud: Cloud, scratch: Scratch) -> Specimen:
    account, region = scratch.runtime.settings.identity_center
    instance = required_instance(cloud, Place(account, region, ""))

    def remove() -> None:
        if found := find_principal(instance, "GROUP", scratch.name):
            instance.directory.find("DeleteGroup", NOT_FOUND, IdentityStoreId=instance.store, GroupId=found[6:])

    with scratch.creating(f"the group {scratch.name}", remove):
        made = instance.directory.once("CreateGroup", IdentityStoreId=instance.store, DisplayName=scratch.name)
    return Specimen({"account": account, "region": region, "group_id": made["GroupId"]}, "", {"members": []})


SPECIMENS: dict[str, tuple[str, Callable[[Scratch], Specimen]]] = {
    "user_pool_read": ("CognitoUserPool", _user_pool),
    "identity_provider_read": ("CognitoIdentityProvider", _identity_provider),
    "identity_pool_read": ("CognitoIdentityPool", _identity_pool),
    "saml_provider_read": ("SamlProvider", _saml_provider),
    "role_read": ("RoleTrust", _role),
}


def check_kinds(scratch: Scratch, results: Results, identity_center: Cloud | None) -> None:
    makers = SPECIMENS | (
        {"group_read": ("DirectoryGroup", partial(_group, identity_center))} if identity_center else {}
    )
    calls = []
    for name, (kind, make) in makers.items():
        if kind not in scratch.runtime.kinds:
            results.skip(f"The deployment does not guard {kind}.", name)
            continue
        with results.trying(name):
            specimen = make(scratch)
            resource = scratch.declare({"kind": kind, **specimen.identity}, {})
            _check_read(scratch, results, name, resource, specimen.expected)
            calls += [Made(resource, specimen.operation, scratch.region, scratch.started)] * bool(
                specimen.operation
            )
    _check_events(scratch, results, calls)
    _check_instance(scratch, results)
    if any(each.operation == "CreateRole" for each in calls):
        with results.trying("history_by_name"):
            _check_history(scratch, results)


def _check_read(scratch: Scratch, results: Results, name: str, resource: str, expected: Values) -> None:
    scratch.wait(
        "a read", lambda: (status := scratch.state(resource).shown.status) and status.owner == scratch.name
    )
    state = scratch.state(resource)
    findings, values = state.shown.status.findings if state.shown.status else (), state.read.values
    problems = [each.message for each in findings if each.code.endswith("unreadable")] or [
        f"{field} is {show(values[field]) if field in values else 'unknown'}, not {show(value)}."
        for field, value in expected.items()
        if values.get(field, ...) != value
    ]
    results.judge(name, not problems, "The deployment read what was made.", " ".join(problems))


def _check_events(scratch: Scratch, results: Results, calls: list[Made]) -> None:
    if not calls or results.any_broken("cognito_events", "iam_events", "member_role_reads"):
        results.skip("There is nothing whose events could arrive.", "watch_only_events")
        return
    missing = [each.operation for each in calls if not scratch.record_of_event(each)]
    results.judge("watch_only_events", not missing, "Each was recorded.", f"None arrived of {', '.join(missing)}.")


def _check_instance(scratch: Scratch, results: Results) -> None:
    """There is only the real one, so it is read by a sweep, and never written to."""
    runtime = scratch.runtime
    if _INSTANCE not in runtime.kinds:
        results.skip(f"The deployment does not guard {_INSTANCE}.", "instance_read")
        return
    scope = SweepScope(*runtime.settings.identity_center, _INSTANCE)
    started = scratch.connection.control("sweep", kinds=[_INSTANCE], accounts=[scope.account])["started"]
    swept = scratch.wait("a sweep", lambda: progress_of(runtime.table, scope).value.finished >= started)
    place = Place(scope.account, scope.region, runtime.kinds[_INSTANCE].segment)
    error, status = (
        progress_of(runtime.table, scope).value.error,
        scratch.state(place.resource("instance")).shown.status,
    )
    statuses = [status] if status else []
    problems = [each.message for status in statuses if status.outcome is Outcome.ERROR for each in status.findings]
    if swept and not (error or statuses):
        results.skip("There is no instance.", "instance_read")
    else:
        said = " ".join(problems) or f"The sweep ended with {error or 'no result in time'}. Run: idwarden doctor"
        results.judge("instance_read", swept and not (error or problems), "A sweep read it.", said)


def _check_history(scratch: Scratch, results: Results) -> None:
    def probe() -> bool:
        by_name = [{"AttributeKey": "ResourceName", "AttributeValue": scratch.name}]
        found = scratch.api("cloudtrail", GLOBAL).items("LookupEvents", "Events", LookupAttributes=by_name)
        return any(each["EventName"] == "CreateRole" for each in found)

    if results.any_broken("history_lag"):
        results.skip("CloudTrail's history is late.", "history_by_name")
        return
    found = scratch.wait("CloudTrail's history", probe, scratch.runtime.settings.timing.settle)
    results.judge("history_by_name", found, "It had CreateRole.", "It had no CreateRole under that name.")
