"""The watch-only kinds, from each tool's spelling. The files are synthetic."""

import json

import pytest

from idwarden_cli.importers.registry import IMPORTERS
from tests.conformance.driver import SECRET
from tests.conformance.drivers.role_trust import policy, way_in
from tests.conformance.drivers.user_pool import TRIGGER, UserPool
from tests.lab import REGION, WEB, cli
from tests.saml import metadata

POOL, IDENTITIES = "eu-west-1_Example", "eu-west-1:0a1b2c3d-0000-4000-8000-000000000000"
GROUP, USER = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
ROLE = f"arn:aws:iam::{WEB}:role/signed-in"
RULE = {"claim": "email", "match_type": "Contains", "value": "@", "role_arn": ROLE}
DETAILS = {"oidc_issuer": "https://login.example.com", "client_secret": SECRET}
JWT = {
    "issuer_url": "https://a.example",
    "claim_attribute_path": "email",
    "identity_store_attribute_path": "emails.value",
}
TERRAFORM = {
    "aws_cognito_user_pool": {
        "id": POOL,
        "mfa_configuration": "ON",
        "admin_create_user_config": [{"allow_admin_create_user_only": True}],
        "password_policy": [{"minimum_length": 14, "require_symbols": True}],
        "lambda_config": [
            {"pre_sign_up": TRIGGER, "custom_message": "", "pre_token_generation_config": [{"lambda_arn": TRIGGER}]}
        ],
        "account_recovery_setting": [{"recovery_mechanism": [{"name": "verified_email", "priority": 1}]}],
    },
    "aws_cognito_identity_provider": {
        "user_pool_id": POOL,
        "provider_name": "company",
        "provider_type": "OIDC",
        "provider_details": DETAILS,
        "attribute_mapping": {"custom:tenant": "org", "username": "sub"},
    },
    "aws_cognito_identity_pool": {"id": IDENTITIES, "allow_unauthenticated_identities": False},
    "aws_cognito_identity_pool_roles_attachment": {
        "identity_pool_id": IDENTITIES,
        "roles": {"authenticated": ROLE},
        "role_mapping": [{"identity_provider": "accounts.google.com", "type": "Rules", "mapping_rule": [RULE]}],
    },
    "aws_iam_saml_provider": {"name": "company", "saml_metadata_document": metadata()},
    "aws_iam_role": {"name": "publish", "assume_role_policy": policy(way_in())},
    "aws_identitystore_group_membership": {"group_id": GROUP, "member_id": USER},
    "aws_ssoadmin_trusted_token_issuer": {
        "name": "company",
        "trusted_token_issuer_configuration": [{"oidc_jwt_configuration": [JWT]}],
    },
    "aws_ssoadmin_instance_access_control_attributes": {
        "attribute": [{"key": "team", "value": [{"source": ["${path:department}"]}]}]
    },
}
EXPECTED = {
    "CognitoUserPool": {
        "mfa_configuration": "ON",
        "allow_admin_create_user_only": True,
        "password_policy": {"minimum_length": 14, "require_symbols": True},
        "lambda_config": {"PreSignUp": TRIGGER, "PreTokenGeneration": TRIGGER},
        "recovery_mechanisms": [{"name": "verified_email", "priority": 1}],
    },
    "CognitoIdentityProvider": {
        "provider_type": "OIDC",
        "issuer": "https://login.example.com",
        "attribute_mapping": {"custom:tenant": "org"},
    },
    "CognitoIdentityPool": {
        "allow_unauthenticated_identities": False,
        "roles": {"authenticated": ROLE},
        "role_mappings": [{"provider": "accounts.google.com", "type": "Rules", "position": 1, **RULE}],
    },
    "RoleTrust": {"trust_policy": json.loads(policy(way_in()))},
    "DirectoryGroup": {"members": [USER]},
    "IdentityCenterInstance": {
        "trusted_token_issuers": [{"name": "company", **JWT}],
        "access_control_attributes": {"team": "${path:department}"},
    },
}
PULUMI = (
    "cognito:UserPool",
    "cognito:IdentityProvider",
    "cognito:IdentityPool",
    "cognito:IdentityPoolRoleAttachment",
    "iam:SamlProvider",
    "iam:Role",
    "identitystore:GroupMembership",
    "ssoadmin:TrustedTokenIssuer",
    "ssoadmin:InstanceAccessControlAttributes",
)


def state(resources=TERRAFORM, mode="managed"):
    entries = [
        {"mode": mode, "type": type, "name": "x", "instances": [{"attributes": each}]}
        for type, each in resources.items()
    ]
    return {"version": 4, "resources": entries}


def pulumi_export():
    entries = [
        {"urn": "x", "type": f"aws:{type}", "id": each.get("id", "x"), "outputs": each}
        for type, each in zip(PULUMI, TERRAFORM.values(), strict=True)
    ]
    return {"deployment": {"resources": entries}}


def imported(content, *flags):
    result = cli("import", "-", "--output", "json", *flags, stdin=json.dumps(content))
    assert result.status == 0 and SECRET not in result.out + result.err
    return {each["kind"]: each.get("spec") for each in result.json}, result


@pytest.mark.parametrize("content", [state(), pulumi_export()])
def test_state_gives_a_valid_document_of_each_kind(content):
    specs, result = imported(content, "--account", WEB, "--region", REGION)
    assert specs.pop("SamlProvider")["entity_id"] == "https://idp.example.com"
    assert specs == EXPECTED
    assert cli("validate", "-", stdin=result.out).status == 0


def test_a_template_gives_the_same():
    rules = {"Rules": [{"Claim": "email", "MatchType": "Contains", "Value": "@", "RoleARN": ROLE}]}
    resources = {
        "Cognito::UserPool": {
            "MfaConfiguration": True,  # as YAML reads ON
            "AdminCreateUserConfig": {"AllowAdminCreateUserOnly": "true"},
            "Policies": {"PasswordPolicy": {"MinimumLength": "14", "RequireSymbols": True}},
            "LambdaConfig": {"PreSignUp": TRIGGER, "PreTokenGenerationConfig": {"LambdaArn": TRIGGER}},
            "AccountRecoverySetting": {"RecoveryMechanisms": [{"Name": "verified_email", "Priority": 1}]},
        },
        "Cognito::UserPoolIdentityProvider": {
            "UserPoolId": POOL,
            "ProviderName": "company",
            "ProviderType": "OIDC",
            "ProviderDetails": DETAILS,
            "AttributeMapping": {"custom:tenant": "org"},
        },
        "Cognito::IdentityPool": {"AllowUnauthenticatedIdentities": False},
        "Cognito::IdentityPoolRoleAttachment": {
            "IdentityPoolId": {"Ref": "R2"},
            "Roles": {"authenticated": ROLE},
            "RoleMappings": {
                "google": {"IdentityProvider": "accounts.google.com", "Type": "Rules", "RulesConfiguration": rules}
            },
        },
        "IAM::Role": {"RoleName": "publish", "AssumeRolePolicyDocument": json.loads(policy(way_in()))},
        "IdentityStore::GroupMembership": {"GroupId": GROUP, "MemberId": {"UserId": USER}},
    }
    template = {
        f"R{number}": {"Type": f"AWS::{type}", "Properties": each}
        for number, (type, each) in enumerate(resources.items())
    }
    specs, result = imported({"Resources": template}, "--account", WEB, "--region", REGION)
    expected = {kind: spec for kind, spec in EXPECTED.items() if kind != "IdentityCenterInstance"}
    # Without --stack, the file cannot show that the attachment is that pool's.
    assert specs == expected | {"CognitoIdentityPool": {"allow_unauthenticated_identities": False}}
    assert "roles is in doubt" in result.err


def test_what_cannot_be_placed_is_left_out_with_a_warning_and_data_sources_are_not_imported():
    unplaced = {"aws_iam_role": TERRAFORM["aws_iam_role"]}
    alone = cli("import", "-", stdin=json.dumps(state(unplaced)))
    assert (alone.status, alone.out, "pass --account" in alone.err) == (1, "", True)
    specs, result = imported(
        state(unplaced | {"aws_cognito_user_pool": {"arn": "", "id": "no ID"}}), "--account", WEB
    )
    assert (specs.keys(), "is left out" in result.err) == ({"RoleTrust"}, True)
    assert imported(state(mode="data"), "--account", WEB)[0] == {}
    assert imported(state(), "--account", WEB, "--kind", "RoleTrust")[0].keys() == {"RoleTrust"}


def test_a_described_pool_imports_in_sync(lab):
    pool = UserPool(lab)
    pool.create("deploy-web")
    _, result = imported(lab.role(WEB, "dev")("cognito-idp", "DescribeUserPool", REGION, UserPoolId=pool.id))
    assert lab.cli("check", "-", stdin=result.out).status == 0


def test_no_two_importers_read_one_type():
    names = [
        name
        for type in {type for each in IMPORTERS for type in each.types}  # roles and users share some
        for name in (*type.terraform, *type.pulumi, *type.cloudformation)
    ]
    assert len(names) == len(set(names))
