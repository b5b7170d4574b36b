"""What goes into every covered account: forwarding rules and roles, as plain CloudFormation.

StackSets take no assets or transforms, so this is written without constructs. The home stack uses the same
resources for its own account and region.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from idwarden.coverage.forwarding import DESCRIPTION, FORWARDER_PREFIX, ROLE_POLICY, forwarding_rules, role_grants
from idwarden.deployment import names
from idwarden.deployment.settings import GLOBAL_REGIONS, MEMBER_ROLE, READER_ROLE, TRUSTED_BY
from idwarden.kinds import KINDS
from idwarden.kinds.protocol import Grant, Where
from idwarden.model.values import digest
from idwarden_cdk.settings import IdwardenSettings

Json = dict[str, Any]

_ACCOUNT, _REGION = {"Ref": "AWS::AccountId"}, {"Ref": "AWS::Region"}
_ALWAYS = None


def member_template(
    settings: IdwardenSettings,
    home_account: str | None = None,
    home_region: str | None = None,
    *,
    members_only: bool = False,
) -> Json:
    """The template for teams that distribute it their own way. The arguments become its parameters' defaults.

    With `members_only`, it makes nothing anywhere in the home account.
    """
    account, region = {"Ref": "HomeAccount"}, {"Ref": "HomeRegion"}
    in_home_account, in_home_region = _equals(_ACCOUNT, account), _equals(_REGION, region)
    # The home stack serves its own account and region, and a second rule there would deliver twice.
    away = {"Fn::Not": [in_home_account if members_only else {"Fn::And": [in_home_account, in_home_region]}]}
    tests = {
        Where.EVERYWHERE: _ALWAYS,
        Where.GLOBAL: _in_global_region(),
        Where.HOME: in_home_region,
        Where.IDENTITY_CENTER: _equals(_REGION, settings.identity_center_region or region),
    }
    conditions = {where: {"Fn::And": [away, test]} if test else away for where, test in tests.items()}
    # Unless another account is named, Identity Center is the home account's, whose roles the home stack makes.
    administers = _equals(_ACCOUNT, settings.identity_center_account) if settings.identity_center_account else False
    return {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": "idwarden: forwards identity events to the home account, and lets it read them here",
        "Parameters": {
            "HomeAccount": {"Type": "String", "AllowedPattern": "[0-9]{12}", **_default(home_account)},
            "HomeRegion": {"Type": "String", "AllowedPattern": "[a-z0-9-]+", **_default(home_region)},
        },
        **_body(settings, "HomeAccount", "HomeRegion", conditions, administers),
    }


def home_resources(settings: IdwardenSettings) -> Json:
    center_region, center_account = settings.identity_center_region, settings.identity_center_account
    conditions = {
        Where.EVERYWHERE: _ALWAYS,
        Where.GLOBAL: _in_global_region(),
        Where.HOME: _ALWAYS,
        Where.IDENTITY_CENTER: _equals(_REGION, center_region) if center_region else _ALWAYS,
    }
    administers = _equals(_ACCOUNT, center_account) if center_account else True
    return _body(settings, "AWS::AccountId", "AWS::Region", conditions, administers)


def member_version(settings: IdwardenSettings) -> str:
    """Changes whenever a member account would need the template again."""
    patterns = [
        [rule.name, rule.where, rule.pattern] for rule in forwarding_rules(KINDS[name] for name in settings.kinds)
    ]
    grants = [[each.actions, each.resources] for each in _grants(settings, writing=True)]
    return digest(
        [patterns, grants, TRUSTED_BY, settings.identity_center_account, settings.identity_center_region], 12
    )


def _body(
    settings: IdwardenSettings,
    account: str,
    region: str,
    conditions: Mapping[Where, Json | None],
    administers: Json | bool,
) -> Json:
    bus = _sub(f"arn:${{AWS::Partition}}:events:${{{region}}}:${{{account}}}:event-bus/{names.BUS}")
    home = {"AWS": _sub(f"arn:${{AWS::Partition}}:iam::${{{account}}}:root")}

    def only_functions(role: str) -> Json:
        """Trusting the account and testing the ARN outlives a function's role being made anew."""
        arns = [_sub(f"arn:${{AWS::Partition}}:iam::${{{account}}}:role/{name}") for name in TRUSTED_BY[role]]
        return {"ArnEquals": {"aws:PrincipalArn": arns}}

    own_account = {"StringEquals": {"aws:SourceAccount": _ACCOUNT}}
    forward = [{"Effect": "Allow", "Action": ["events:PutEvents"], "Resource": [bus]}]
    forwarder = _role(
        _sub(f"{FORWARDER_PREFIX}${{AWS::Region}}"), {"Service": "events.amazonaws.com"}, own_account, forward
    )
    placed = {
        # One for each region, so that no region's stack waits for another's.
        "ForwarderRole": (Where.EVERYWHERE, forwarder),
        "MemberRole": (
            Where.HOME,
            _role(
                MEMBER_ROLE,
                home,
                only_functions(MEMBER_ROLE),
                _statements(_grants(settings, writing=True), administers),
            ),
        ),
        "ReaderRole": (
            Where.HOME,
            _role(
                READER_ROLE,
                home,
                only_functions(READER_ROLE),
                _statements(_grants(settings, writing=False), administers),
            ),
        ),
    }
    for rule in forwarding_rules(KINDS[name] for name in settings.kinds):
        properties = {
            "Name": rule.name,
            "Description": f"{DESCRIPTION} {member_version(settings)}",
            "EventPattern": rule.pattern,
            "State": "ENABLED",
            "Targets": [{"Id": "home", "Arn": bus, "RoleArn": {"Fn::GetAtt": ["ForwarderRole", "Arn"]}}],
        }
        placed[_camel(rule.name.removeprefix("idwarden-")) + "Rule"] = (
            rule.where,
            {"Type": "AWS::Events::Rule", "Properties": properties},
        )
    used = {where for where, _ in placed.values() if conditions[where]}
    named: Json = {f"In{_camel(where)}": conditions[where] for where in sorted(used)}
    if isinstance(administers, dict) and any(
        grant.identity_center_only for grant in _grants(settings, writing=True)
    ):
        named["AdministersIdentityCenter"] = administers
    return {
        "Conditions": named,
        "Resources": {
            id: resource | ({"Condition": f"In{_camel(where)}"} if where in used else {})
            for id, (where, resource) in placed.items()
        },
    }


def _grants(settings: IdwardenSettings, *, writing: bool) -> list[Grant]:
    return role_grants([KINDS[name] for name in settings.kinds], settings.restorable_kinds if writing else ())


def _statements(grants: Iterable[Grant], administers: Json | bool) -> list[Json]:
    statements = []
    for grant in grants:
        if grant.identity_center_only and administers is False:
            continue
        arns = [each.format(partition="${AWS::Partition}", account="${AWS::AccountId}") for each in grant.resources]
        statement: Json = {"Effect": "Allow", "Action": list(grant.actions), "Resource": [*map(_sub, arns)]}
        if grant.identity_center_only and isinstance(administers, dict):
            statement = {"Fn::If": ["AdministersIdentityCenter", statement, {"Ref": "AWS::NoValue"}]}
        statements.append(statement)
    return statements


def _role(name: Any, principal: Json, condition: Json, statements: list[Json]) -> Json:
    trust = {
        "Effect": "Allow",
        "Principal": principal,
        "Action": "sts:AssumeRole",
        "Condition": condition,
    }
    properties = {
        "RoleName": name,
        "AssumeRolePolicyDocument": {"Version": "2012-10-17", "Statement": [trust]},
        "Policies": [
            {"PolicyName": ROLE_POLICY, "PolicyDocument": {"Version": "2012-10-17", "Statement": statements}}
        ],
    }
    return {"Type": "AWS::IAM::Role", "Properties": properties}


def _in_global_region() -> Json:
    return {"Fn::Or": [_equals(_REGION, region) for region in GLOBAL_REGIONS.values()]}


def _equals(left: Any, right: Any) -> Json:
    return {"Fn::Equals": [left, right]}


def _sub(text: str) -> Any:
    return {"Fn::Sub": text} if "${" in text else text


def _default(value: str | None) -> Json:
    return {"Default": value} if value else {}


def _camel(words: str) -> str:
    return "".join(word.capitalize() for word in words.replace("_", "-").split("-"))
