"""A resource that cannot be imported is named with its cause, and stops no other."""

import json

import pytest

from tests.conformance.drivers.role_trust import way_in
from tests.lab import WEB, cli

PROVIDER = {"Type": "AWS::IAM::OIDCProvider", "Properties": {"Url": "https://a.example", "ClientIdList": ["a"]}}


def role(trust):
    return {"Type": "AWS::IAM::Role", "Properties": {"RoleName": "publisher", "AssumeRolePolicyDocument": trust}}


def imported(odd):
    parameters = {"Unset": {"Type": "String"}, "Malformed": "text"}
    template = {"Parameters": parameters, "Resources": {"Odd": odd, "Sound": PROVIDER}}
    return cli("import", "-", "--account", WEB, "--region", "eu-west-1", stdin=json.dumps(template))


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (role({"Statement": [way_in({"Ref": "Unset"})]}), "the parameter Unset, which has no default"),
        (role({"Statement": [way_in({"Ref": "Malformed"})]}), "Malformed is not an object"),
        (role({"Statement": [way_in() | {"Principal": {"Ref": "Unset"}}]}), "the parameter Unset"),
        (role({"Ref": "Unset"}), "the parameter Unset"),
        (PROVIDER | {"Properties": {"Fn::Transform": {}}}, "Fn::Transform"),
        (PROVIDER | {"Properties": ["a"]}, "Properties is not an object"),
    ],
)
def test_it_is_named_and_the_rest_is_imported(odd, cause):
    result = imported(odd)
    assert (result.status, "a.example" in result.out) == (0, True), result.err
    assert [line for line in result.err.splitlines() if "Odd" in line and cause in line]


def test_a_role_for_a_service_is_no_identity_config_whatever_is_unknown_in_it():
    statement = {"Effect": "Allow", "Principal": {"Service": {"Ref": "Unset"}}, "Action": "sts:AssumeRole"}
    assert imported(role({"Statement": [statement]})).err == ""
